package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// oversized returns the components of Clusters whose short specs would take gigabytes, by the Clusters' names.
func oversized() map[string]string {
	large := func(name, more string) string {
		return fmt.Sprintf(`{"name":%q,"image":"a:1","replicas":1000%s}`, name, more)
	}
	var chain, names []string
	for i := range 64 {
		chain = append(chain, large(fmt.Sprint("c", i), `,"dependsOn":[`+strings.Join(names, ",")+`]`))
		names = append(names, fmt.Sprintf(`"c%d"`, i))
	}
	nested := strings.Repeat(`{"a":`, 3000) + `"` + strings.Repeat("x", 200_000) + `"` + strings.Repeat("}", 3000)
	return map[string]string{
		"nested":  `{"name":"db","engine":"patroni","image":"a:1","parameters":` + nested + `}`,
		"files":   large("db", `,"ports":[{"name":"db","port":1}],"files":[{"path":"/a","content":"`+strings.Repeat("$(BALLAST_ADDRESSES)", 5000)+`"}]`),
		"chained": strings.Join(chain, ","),
	}
}

func createCluster(e *harness.Env, name, components string) *harness.Cluster {
	e.Helper()
	c := &harness.Cluster{Env: e, Name: name}
	object := c.Object()
	var spec map[string]any
	e.Must(json.Unmarshal([]byte(`{"stopped":true,"components":[`+components+`]}`), &spec))
	object.Object["spec"] = spec
	e.Must(e.Client.Create(e.Context(), object))
	return c
}

// refuseOversized returns the Clusters once the operator has refused each.
func refuseOversized(e *harness.Env) []*harness.Cluster {
	e.Helper()
	all := lo.MapToSlice(oversized(), func(name, components string) *harness.Cluster { return createCluster(e, name, components) })
	for _, c := range all {
		c.Wait("Blocked", "InvalidSpec")
	}
	return all
}

func TestLabOversizedSpecsAreRefusedAlone(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	o := e.StartOperator()
	refuseOversized(e)
	createCluster(e, "neighbour", `{"name":"web","image":"a:1"}`).Wait("Stopped", "")
	if t.Logf("the operator's peak is %.0f MiB", o.PeakMiB()); o.PeakMiB() > 150 {
		t.Error("that is more than 150")
	}
}

// BenchmarkBesideOversizedSpecs times how long an edit of a small cluster takes to reach its status, alone and just
// after each oversized Cluster has been edited too. The API server shares the processor, and large objects are dear
// to it. So the edit is also timed while the benchmark writes the status of twins that no operator sees.
func BenchmarkBesideOversizedSpecs(b *testing.B) {
	e := harness.New(b)
	o := e.StartOperator()
	hostile, neighbour := refuseOversized(e), createCluster(e, "neighbour", `{"name":"web","image":"a:1"}`)
	neighbour.Wait("Stopped", "")
	elsewhere := harness.New(b)
	twins := lo.MapToSlice(oversized(), func(name, components string) *harness.Cluster { return createCluster(elsewhere, name, components) })
	edits := 0
	edit := func(c *harness.Cluster) {
		edits++
		e.Must(e.Client.Patch(e.Context(), c.Object(), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"progressDeadline":"%dm"}}`, 10+edits))))
	}
	answer := func() time.Duration {
		began := time.Now()
		for edit(neighbour); neighbour.Is("Stopped", "") != nil && time.Since(began) < e.Patience; {
			time.Sleep(2 * time.Millisecond)
		}
		return time.Since(began)
	}
	var alone, beside, besideTwins time.Duration
	for b.Loop() {
		alone += answer()
		for _, c := range hostile {
			edit(c)
		}
		beside += answer()
		for _, c := range hostile {
			e.Eventually("the refusal", func() error { return c.Is("Blocked", "InvalidSpec") })
		}
		var writes errgroup.Group
		status := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"observedGeneration":%d}}`, edits))
		for _, c := range twins {
			writes.Go(func() error { return c.Client.Status().Patch(e.Context(), c.Object(), status) })
		}
		besideTwins += answer()
		e.Must(writes.Wait())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(alone.Milliseconds())/float64(b.N), "ms-alone")
	b.ReportMetric(beside.Seconds()/alone.Seconds(), "beside-ratio")
	b.ReportMetric(besideTwins.Seconds()/alone.Seconds(), "twins-ratio")
	b.ReportMetric(o.PeakMiB(), "MiB-peak")
}
