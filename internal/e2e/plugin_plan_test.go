package e2e

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// forecastStep is a step in the output of plan.
type forecastStep struct {
	Stage  int
	Verb   string
	Target struct{ Kind, Name string }
}

// editedFile makes an edit to c.Spec, and returns the file for it.
func editedFile(c *harness.Cluster, edits ...harness.Edit) string {
	c.Helper()
	for _, edit := range edits {
		edit(&c.Spec)
	}
	text, err := yaml.Marshal(harness.Owner{
		TypeMeta: metav1.TypeMeta{APIVersion: "ballast.dev/v1alpha1", Kind: "Cluster"}, ObjectMeta: metav1.ObjectMeta{Name: c.Name}, Spec: c.Spec,
	})
	c.Must(err)
	return string(text)
}

func newRelease(s *topology.Spec) {
	s.Components[0].Env = append(s.Components[0].Env, corev1.EnvVar{Name: fmt.Sprint("RELEASE_", len(s.Components[0].Env)), Value: "1"})
}

// planAndApply requires that the pods of a one-component cluster go and come as predicted, stage by
// stage, and that no others do. It returns the number of switchovers that were predicted.
func (k plugin) planAndApply(c *harness.Cluster, edits ...harness.Edit) (switchovers int) {
	k.Helper()
	file := editedFile(c, edits...)
	k.run(0, "plan -f -", file)
	var want [][]harness.Change
	steps := onlyItem[struct{ Steps []forecastStep }](k, "plan -f -", file).Steps
	for i, s := range steps {
		if i == 0 || s.Stage != steps[i-1].Stage {
			want = append(want, nil)
		}
		stages := map[string][]harness.Stage{"Evict": {harness.Terminating, harness.Created}, "Delete": {harness.Terminating}, "Create": {harness.Created}}[s.Verb]
		for _, stage := range stages {
			if s.Target.Kind == "Pod" {
				want[len(want)-1] = append(want[len(want)-1], harness.Change{Pod: s.Target.Name, Stage: stage})
			}
		}
		if s.Verb == "Switchover" {
			switchovers++
		}
	}

	history := c.Follow()
	k.kubectl(0, file, "apply", "-n", k.Namespace, "-f", "-")
	c.Wait(map[bool]string{false: "Ready", true: "Stopped"}[c.Spec.Stopped], "")
	got := slices.DeleteFunc(history.End(), func(change harness.Change) bool {
		_, _, isMember := topology.Ordinal(change.Pod)
		return !isMember || change.Stage == harness.Ready || change.Stage == harness.Gone
	})
	k.Step("predicted %v\nhappened  %v", want, got)
	if len(got) == 0 || len(got) != len(slices.Concat(want...)) {
		k.Fatal("they differ")
	}
	for _, wave := range want {
		if slices.ContainsFunc(wave, func(change harness.Change) bool { return !slices.Contains(got[:len(wave)], change) }) {
			k.Fatalf("they differ at %v", wave)
		}
		got = got[len(wave):]
	}
	k.run(0, "plan -f - --fail-on change", file, "no change")
	return switchovers
}

func TestPluginPredictsWhatBefallsPostgres(t *testing.T) {
	p := newPostgres(t, quick)
	k := installPlugin(p.Env)
	k.run(0, "plan -f - --fail-on change", p.Kubectl("get", "clusters.ballast.dev", "-o", "yaml"), "no change")
	edit := func(edits ...harness.Edit) {
		t.Helper()
		before := p.timeline(p.primary())
		predicted := k.planAndApply(p.Cluster, edits...)
		if promotions := p.timeline(p.waitServing()) - before; promotions != predicted {
			t.Fatalf("there were %d promotions, and %d were predicted", promotions, predicted)
		}
	}

	k.run(0, "switchover shop --wait "+member(1), "")
	p.wantPrimary(member(1))
	edit(newRelease)

	k.run(0, "switchover shop --wait "+member(2), "")
	p.wantPrimary(member(2))
	// As one edit, the order would depend on how soon the other replica follows the new primary.
	edit(replicas(2))
	edit(newRelease)

	primary := p.primary()
	k.planAndApply(p.Cluster, func(s *topology.Spec) { s.Stopped = true })
	k.planAndApply(p.Cluster, func(s *topology.Spec) { s.Stopped = false })
	p.wantPrimary(primary)

	retired := "PersistentVolumeClaim/data-" + member(2)
	old := p.UIDs()[retired]
	k.run(5, "plan -f - --fail-on data-loss", editedFile(p.Cluster, replicas(3)), retired)
	if edit(); p.UIDs()[retired] == old {
		t.Errorf("%s is still there", retired)
	}
}

// No object says who leads an ensemble, so the plugin has to ask the members.
func TestPluginPredictsARolloutOfZooKeeper(t *testing.T) {
	z := useEnsemble(newStore(t, "zookeeper"))
	k := installPlugin(z.Env)
	leader := z.leader()
	for _, m := range k.members() {
		if want := map[bool]string{false: "Replica", true: "Primary"}[m.Name == leader]; m.Role != want {
			t.Errorf("%s is shown as %q, want %s", m.Name, m.Role, want)
		}
	}
	k.planAndApply(z.Cluster, newRelease)
	z.verify(3)
}

func TestPluginMergesAsEitherApplyDoes(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	k := installPlugin(e)
	const bare = "{apiVersion: ballast.dev/v1alpha1, kind: Cluster, metadata: {name: a}, spec: {%s components: [{name: web, image: web}]}}"
	with, without := fmt.Sprintf(bare, "autoRollback: true,"), fmt.Sprintf(bare, "")

	for _, flag := range []string{"--server-side=false", "--server-side=true"} {
		apply := func(file string) { k.kubectl(0, file, "apply", flag, "-n", e.Namespace, "-f", "-") }
		k.run(0, "plan -f - "+flag, with, "new, 1 pod start")
		apply(with)
		k.run(0, "stop a", "")
		changes := onlyItem[struct{ Changes []struct{ Path string } }](k, "plan -f - "+flag, without).Changes
		if len(changes) != 1 || changes[0].Path != "spec.autoRollback" {
			t.Errorf("%s: the changes are %v", flag, changes)
		}
		c := &harness.Cluster{Env: e, Name: "a"}
		if !c.Owner().Spec.AutoRollback {
			t.Errorf("%s: the plan was applied", flag)
		}
		if apply(without); c.Owner().Spec.AutoRollback || !c.Owner().Spec.Stopped {
			t.Errorf("%s: the spec is %+v", flag, c.Owner().Spec)
		}
		e.Kubectl("delete", "clusters.ballast.dev", "a")
	}
}
