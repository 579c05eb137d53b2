package lifecycle_test

import (
	"flag"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// checkSeeded checks a property on inputs that are the same in every run. A failure is shrunk as
// usual. To search further, pass -rapid.seed and -rapid.checks.
func checkSeeded(t *testing.T, checks string, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": checks} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value) // both are numbers
			defer func() { _ = f.Value.Set(f.DefValue) }()
		}
	}
	rapid.Check(t, property)
}

// planPurely plans twice, and fails if the inputs change or their order matters.
func planPurely(t rapid.TB, m moment, seed uint64) plan.Plan {
	other := m.clone()
	p := m.plan()
	everything := cmp.Exporter(func(reflect.Type) bool { return true })
	if !reflect.DeepEqual(other.want, m.want) || !reflect.DeepEqual(other.got, m.got) {
		t.Fatalf("the inputs have changed:\n%s", cmp.Diff([]any{other.want, other.got}, []any{m.want, m.got}, everything))
	}
	list := other.got.Objects
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	if again := other.plan(); !reflect.DeepEqual(p, again) {
		t.Fatalf("in another order, the plan differs:\n%s", cmp.Diff(p, again, everything))
	}
	return p
}

func TestPlanIsPureAtEveryMomentOfALife(t *testing.T) {
	reasons := map[plan.Reason]bool{}
	for i, m := range moments(t) {
		for _, a := range planPurely(t, m.clone(), uint64(i)).Actions {
			reasons[a.Reason] = true
		}
	}
	for _, reason := range []plan.Reason{plan.StopPrimary, plan.StartPrimary, plan.UpdateObject, plan.GrowVolume, plan.NodeCordoned, plan.RemoveData} {
		if !reasons[reason] {
			t.Errorf("the life has no %s; it has %v", reason, slices.Sorted(maps.Keys(reasons)))
		}
	}
}

func TestPlanTakesAnySpec(t *testing.T) {
	checkDamaged(t, func(t *rapid.T, m *moment) {
		spec := &m.want.Spec
		for i := range spec.Components { // more fields, so that there is more to damage
			c := &spec.Components[i]
			if rapid.Bool().Draw(t, "more") {
				c.Env, c.Command = []corev1.EnvVar{{Name: "A", Value: "1"}}, []string{"run"}
				c.Volumes = []topology.Volume{{Name: "wal", Size: resource.MustParse("1Gi"), MountPath: "/wal"}}
				c.Template = &runtime.RawExtension{Raw: []byte(`{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"side","image":"side:1"}]}}`)}
			}
		}
		damage(t, spec)
	})
}

func TestPlanTakesAnyAnnotations(t *testing.T) {
	key := rapid.SampledFrom([]string{
		topology.PausedAnnotation, topology.StartFromAnnotation, topology.ReinitializeAnnotation,
		topology.RebuildAnnotation, topology.RestartAnnotation, topology.SwitchoverAnnotation, objects.ManagedAs,
	})
	checkDamaged(t, func(t *rapid.T, m *moment) {
		suffixes := []string{"", "@", "@other", "@@"}
		for _, c := range m.plan().Status.Components {
			suffixes = append(suffixes, c.Identity, "@"+c.Identity)
		}
		value := rapid.Custom(func(t *rapid.T) string {
			return oddText.Draw(t, "name") + rapid.SampledFrom(suffixes).Draw(t, "suffix")
		})
		m.got.Owner.Annotations = objects.Merged(m.got.Owner.Annotations, rapid.MapOfN(key, value, 1, 2).Draw(t, "annotations"))
	})
}

func TestPlanTakesDamagedObjects(t *testing.T) {
	checkDamaged(t, func(t *rapid.T, m *moment) {
		for range min(rapid.IntRange(1, 4).Draw(t, "objects"), len(m.got.Objects)) {
			i := evenly(t, "object", len(m.got.Objects))
			if t.Log(objects.RefOf(m.got.Objects[i])); evenly(t, "loss", 5) == 0 {
				m.got.Objects = slices.Delete(m.got.Objects, i, i+1)
				continue
			}
			// The server keeps an object's name, whatever is done to the rest.
			o := m.got.Objects[i]
			namespace, name := o.GetNamespace(), o.GetName()
			damage(t, o)
			o.SetNamespace(namespace)
			o.SetName(name)
		}
	})
}

func TestPlanTakesADamagedRecord(t *testing.T) {
	checkDamaged(t, func(t *rapid.T, m *moment) {
		for _, o := range m.got.Objects {
			if stored, ok := o.(*corev1.ConfigMap); ok && stored.Name == record.Name("shop", "") {
				damage(t, &stored.Data)
			}
		}
	})
}

// checkDamaged harms a captured moment. Whatever comes of that, the planner must stay pure, come
// to a decision, explain it, and write no record that it could not read again.
func checkDamaged(t *testing.T, harm func(*rapid.T, *moment)) {
	all, unsimulated := moments(t), []ha.Engine{patroni.Engine(patroni.Options{})}
	checkSeeded(t, "150", func(t *rapid.T) {
		m := all[evenly(t, "moment", len(all))].clone()
		t.Log(m.about)
		if evenly(t, "engine", 4) == 0 { // it finds the model's state foreign, which is more damage
			m.planner.Engines = unsimulated
		}
		m.got.Now = m.got.Now.Add(rapid.SampledFrom([]time.Duration{0, time.Hour, -time.Hour}).Draw(t, "skew"))
		harm(t, &m)
		meetNeeds(t, &m)

		p := planPurely(t, m, 1)
		for _, w := range slices.Concat(p.Waits, p.Warnings) {
			if w.Reason == "" || w.Message == "" {
				t.Errorf("a wait is not explained: %+v", w)
			}
		}
		for _, a := range p.Actions {
			if a.Reason == "" || a.Message == "" || a.Target.Name == "" {
				t.Errorf("an action is not explained: %+v", a)
			}
			if stored, ok := a.Object.(*corev1.ConfigMap); ok && stored.Name == record.Name("shop", "") {
				if _, err := record.Decode(stored); err != nil {
					t.Errorf("it writes a record that it cannot read: %v\n%v", err, stored.Data)
				}
			}
		}
	})
}

// meetNeeds says that nothing more was found.
func meetNeeds(t rapid.TB, m *moment) {
	if m.got.Reports == nil {
		m.got.Reports = map[string]ha.Report{}
	}
	if m.got.Events == nil {
		m.got.Events = map[plan.Ref][]corev1.Event{}
	}
	for range 20 {
		needs := m.plan().Needs
		if len(needs) == 0 {
			return
		}
		for _, n := range needs {
			switch n.From {
			case plan.Probe:
				m.got.Reports[n.Ref.Name] = ha.Report{Err: "no answer"}
			case plan.Events:
				m.got.Events[n.Ref] = nil
			default:
				m.got.Read[n.Ref] = plan.Live
			}
		}
	}
	t.Fatalf("its needs have no end:\n%s", m.plan())
}
