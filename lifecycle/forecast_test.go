package lifecycle_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/topology"
)

func TestForecastNamesEachStep(t *testing.T) {
	all := moments(t)
	first := func(phase string) moment {
		return all[slices.IndexFunc(all, func(m moment) bool { return m.about == "default/shop: "+phase+"\n" })].clone()
	}
	for name, tc := range map[string]struct {
		from string
		edit func(*topology.Spec)
		want string
	}{
		"no change":  {"running", func(*topology.Spec) {}, ""},
		"a bad spec": {"running", func(s *topology.Spec) { s.Stopped, s.TerminationPolicy = true, "Shred" }, ""},
		"a stop":     {"running", func(s *topology.Spec) { s.Stopped = true }, "Delete web-0, Delete web-1, Delete pg-1, Delete pg-2, Delete pg-0"},
		"a start":    {"stopped", func(s *topology.Spec) { s.Stopped = false }, "Create pg-0, Create pg-1, Create pg-2, Create web-0, Create web-1"},
		"an image":   {"running", func(s *topology.Spec) { s.Components[0].Image = "patroni:9" }, "Evict pg-2, Evict pg-1, Switchover pg-0, Evict pg-0"},
		"a scale-in": {"running", func(s *topology.Spec) { s.Components[0].Replicas = new(int32(1)) }, "Delete pg-2, Delete pg-1"},
		"a removal":  {"running", func(s *topology.Spec) { s.Components = s.Components[:1] }, "Delete web-0, Delete web-1"},
	} {
		m := first(tc.from)
		tc.edit(&m.want.Spec)
		meetNeeds(t, &m)
		var steps []string
		for _, a := range m.planner.Forecast(m.want, m.got).Steps {
			steps = append(steps, string(a.Verb)+" "+strings.TrimPrefix(a.Target.Name, "shop-"))
		}
		if got := strings.Join(steps, ", "); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestRenderAndValidateNeedNoCluster(t *testing.T) {
	var planner lifecycle.Planner
	spec := topology.Spec{Components: []topology.Component{{Name: "web", Image: "web:1", Hooks: []topology.Hook{{Event: topology.AfterCreate, Command: []string{"seed"}}}}}}
	rendered, errs := planner.Render("prod", "shop", lifecycle.Desired{Spec: spec})
	var kinds []objects.Kind
	for _, o := range rendered {
		kinds = append(kinds, objects.KindOf(o))
	}
	if want := []objects.Kind{objects.Service, objects.ConfigMap, objects.Budget, objects.StatefulSet, objects.Job}; len(errs) > 0 || !slices.Equal(kinds, want) {
		t.Errorf("got %v and %v, want %v", kinds, errs, want)
	}
	spec.Components[0].Image = ""
	if errs := planner.Validate("shop", spec, field.NewPath("mine")); len(errs) != 1 || errs[0].Field != "mine.components[0].image" {
		t.Errorf("got %v", errs)
	}
}
