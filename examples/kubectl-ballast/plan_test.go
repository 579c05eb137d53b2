package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func withoutWeb() string {
	text, _, _ := strings.Cut(shop(), "  - name: web")
	return text
}

// saved is the Cluster as kubectl get -o yaml prints it.
func (w *world) saved() string {
	c := w.owner()
	c.SetGroupVersionKind(clusterKind)
	return string(lo.Must(yaml.Marshal(c)))
}

func TestPlan(t *testing.T) {
	w := newWorld(t, "")
	w.run(0, "plan -f -", shop())
	w.apply(shop())
	w.env.Settle()
	w.unchanged(func() {
		w.run(0, "plan -f - --fail-on change", shop("512Mi", "0.5Gi"))
		w.run(0, "plan -f - --fail-on change", w.saved())
		w.run(0, "plan -f - --fail-on data-loss", shop("patroni:1", "patroni:2", "workers 2", "workers 8"))
		w.run(exitFailOn, "plan -f - --fail-on data-loss", withoutWeb())
		w.run(exitFailOn, "plan -f - --fail-on disruption", shop("storage: 1Gi", "storage: 1Gi\n    parameters: {postgresql: {max_connections: 200}}"))
		w.run(0, "plan -f - --fail-on disruption", shop("1Gi", "2Gi", "replicas: 2", "replicas: 3"))
		w.run(0, "plan -f -", shop("web:1", "web:2", "spec:", "spec:\n  maintenanceWindows: [{days: [Sat], start: '02:00', duration: 1h}]"))
		w.run(exitBlocked, "plan -f -", shop("512Mi", "256Mi"))
		w.run(exitFailed, "plan -f -", shop("    engine: patroni\n", ""))
		w.run(exitFailed, "plan -f -", shop("Delete", "Delte", "[postgres]", "[postgress]"))
		w.run(0, "plan -f - -o json", shop("web:1", "web:2"))
	})
	w.golden()
}

func TestPlanKeepsWhatApplyKeeps(t *testing.T) {
	w := newWorld(t, shop())
	w.run(0, "stop shop", "")
	w.env.Settle()
	w.run(0, "plan -f - --fail-on change", shop())
	w.run(exitFailOn, "plan -f - --fail-on change", shop("spec:", "spec:\n  stopped: false", "  progressDeadline: 2m\n", ""))
	w.golden()
}

func TestPlanNoticesThatTheOperatorDiffers(t *testing.T) {
	w := newWorld(t, "")
	w.startOperator("docker.io=mirror.example.com")
	w.apply(withoutWeb())
	w.env.Settle()
	w.run(0, "plan -f -", withoutWeb())
	w.run(0, "plan -f - --mirror docker.io=mirror.example.com --fail-on change", withoutWeb())
	w.golden()
}

// course is what befalls each component: the pods that go, and those that come, in waves.
type course struct {
	Gone, Come map[string][][]string
	Claims     []string
	Primary    string
}

// Replaced pods count only where they go.
func predicted(steps []lifecycle.ForecastStep, primary string) course {
	c := course{Gone: map[string][][]string{}, Come: map[string][][]string{}, Primary: primary}
	for i, s := range steps {
		waves := lo.Ternary(s.Verb == plan.Create, c.Come, c.Gone)
		switch {
		case s.Verb == plan.Switchover:
			c.Primary = s.Call.Successor
		case s.Target.Kind == "PersistentVolumeClaim" && s.Risk == plan.DestroysData:
			c.Claims = append(c.Claims, s.Target.Name)
		case s.Target.Kind == "Pod":
			addTo(waves, s.Component, s.Target.Name, i > 0 && steps[i-1].Component == s.Component && steps[i-1].Stage == s.Stage)
		}
	}
	slices.Sort(c.Claims)
	return c
}

func addTo(waves map[string][][]string, component, pod string, sameWave bool) {
	if !sameWave {
		waves[component] = append(waves[component], nil)
	}
	wave := &waves[component][len(waves[component])-1]
	*wave = append(*wave, pod)
	slices.Sort(*wave)
}

// watch looks at the pods after every simulated second.
func (w *world) watch() course {
	c := course{Gone: map[string][][]string{}, Come: map[string][][]string{}}
	running := func() map[types.UID]corev1.Pod {
		return lo.FilterSliceToMap(w.pods(), func(p corev1.Pod) (types.UID, corev1.Pod, bool) { return p.UID, p, p.DeletionTimestamp == nil })
	}
	claims := func() map[types.UID]string {
		var list corev1.PersistentVolumeClaimList
		w.must(w.env.Client().List(w.Context(), &list))
		return lo.SliceToMap(list.Items, func(c corev1.PersistentVolumeClaim) (types.UID, string) { return c.UID, c.Name })
	}
	before, oldClaims := running(), claims()
	names := lo.Map(lo.Values(before), func(p corev1.Pod, _ int) string { return p.Name })
	for second := range 180 {
		w.env.Advance(time.Duration(min(second, 1)) * time.Second)
		now := running()
		note := func(waves map[string][][]string, pods []corev1.Pod) {
			for component, pods := range lo.GroupBy(pods, func(p corev1.Pod) string { return p.Labels[topology.ComponentLabel] }) {
				for i, p := range pods {
					addTo(waves, component, p.Name, i > 0)
				}
			}
		}
		note(c.Gone, lo.Values(lo.OmitByKeys(before, lo.Keys(now))))
		note(c.Come, lo.Reject(lo.Values(lo.OmitByKeys(now, lo.Keys(before))), func(p corev1.Pod, _ int) bool { return slices.Contains(names, p.Name) }))
		before = now
	}
	c.Claims = slices.Sorted(slices.Values(lo.Values(lo.OmitByKeys(oldClaims, lo.Keys(claims())))))
	return c
}

func TestWhatIsPlannedIsWhatHappens(t *testing.T) {
	stopped := shop("spec:", "spec:\n  stopped: true")
	leadBy := func(member string) func(*world) { return func(w *world) { w.postgres().Switchover(member) } }
	applying := func(file string) func(*world) { return func(w *world) { w.apply(file) } }
	asking := func(annotation string) string {
		return shop("name: shop", "name: shop\n  annotations: {"+annotation+"}")
	}
	for name, tc := range map[string]struct {
		prepare func(*world)
		file    string
	}{
		"an image":                      {nil, shop("patroni:1", "patroni:2")},
		"an image, led from the middle": {leadBy("shop-postgres-1"), shop("patroni:1", "patroni:2")},
		"both components":               {leadBy("shop-postgres-2"), shop(":1", ":2")},
		"a file":                        {nil, shop("workers 2", "workers 8")},
		"a stop":                        {leadBy("shop-postgres-1"), stopped},
		"a start": {func(w *world) {
			leadBy("shop-postgres-2")(w)
			w.env.Settle()
			w.apply(stopped)
		}, shop()},
		"a scale-in past the primary": {leadBy("shop-postgres-2"), shop("replicas: 3", "replicas: 2")},
		"a scale-in with an image":    {leadBy("shop-postgres-2"), shop("replicas: 3", "replicas: 2", "patroni:1", "patroni:2")},
		"down to one with an image":   {nil, shop("replicas: 3", "replicas: 1", "patroni:1", "patroni:2")},
		"a scale-out with an image":   {nil, shop("replicas: 3", "replicas: 5", "patroni:1", "patroni:2")},
		"back onto retired claims":    {applying(shop("replicas: 3", "replicas: 1")), shop()},
		"a removal":                   {nil, withoutWeb()},
		"a restart":                   {nil, asking("ballast.dev/restart: shop-postgres-0")},
		"a switchover":                {nil, asking("ballast.dev/switchover: shop-postgres-2")},
		"a cordon policy": {func(w *world) {
			node := &corev1.Node{}
			node.Name = w.pods()[slices.IndexFunc(w.pods(), func(p corev1.Pod) bool { return p.Name == "shop-postgres-0" })].Spec.NodeName
			w.must(w.client.Patch(w.Context(), node, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))))
		}, shop("spec:", "spec:\n  cordonPolicy: Switchover")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, shop())
			if tc.prepare != nil {
				tc.prepare(w)
				w.env.Settle()
			}
			var out items[preview]
			w.must(json.Unmarshal([]byte(w.run(0, "plan -o json -f -", tc.file)), &out))
			if len(out.Items[0].Steps) == 0 {
				t.Fatalf("nothing is predicted:\n%s", &w.transcript)
			}
			want := predicted(out.Items[0].Steps, w.owner().Status.Components[0].Primary)

			w.apply(tc.file)
			got := w.watch()
			got.Primary = w.owner().Status.Components[0].Primary
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-predicted +happened):\n%s", diff)
			}
			w.run(0, "plan --fail-on change -f -", tc.file)
		})
	}
}
