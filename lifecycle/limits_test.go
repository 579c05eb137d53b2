package lifecycle_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/topology"
)

// TestLimitsHoldAfterExpansion counts what a refusal allocates, which does not depend on the machine's speed.
func TestLimitsHoldAfterExpansion(t *testing.T) {
	large := func(name, more string) string {
		return fmt.Sprintf(`{"name":%q,"image":"a:1","replicas":1000%s}`, name, more)
	}
	var chain, names []string
	for i := range 64 {
		chain = append(chain, large(fmt.Sprint("c", i), `,"dependsOn":[`+strings.Join(names, ",")+`]`))
		names = append(names, fmt.Sprintf(`"c%d"`, i))
	}
	nested := strings.Repeat(`{"a":`, 3000) + `"` + strings.Repeat("x", 200_000) + `"` + strings.Repeat("}", 3000)
	for want, components := range map[string]string{
		"spec.components[0].parameters[a]: Too long": `{"name":"db","engine":"patroni","image":"a:1","parameters":` + nested + `}`,
		"spec.components[0].files: Invalid":          large("db", `,"ports":[{"name":"db","port":1}],"files":[{"path":"/a","content":"`+strings.Repeat("$(BALLAST_ADDRESSES)", 5000)+`"}]`),
		"spec.components: Too long":                  strings.Join(chain, ","),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		var spec topology.Spec
		if err := json.Unmarshal([]byte(`{"components":[`+components+`]}`), &spec); err != nil {
			t.Fatalf("%s: it does not decode, and would stall the informer: %v", want, err)
		}
		errs := lifecycle.Planner{Engines: []ha.Engine{patroni.Engine(patroni.Options{})}}.Validate("shop", spec, field.NewPath("spec"))
		runtime.ReadMemStats(&after)
		if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; len(errs) == 0 || !strings.HasPrefix(errs[0].Error(), want) || spent > 48 {
			t.Errorf("%s: after %d MiB, got %.300v", want, spent, errs.ToAggregate())
		}
	}
}
