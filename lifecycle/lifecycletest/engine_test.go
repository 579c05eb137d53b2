package lifecycletest_test

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

// byHand is the three members a-db-0 to a-db-2, run with no operator.
type byHand struct {
	*lifecycletest.Env
	*lifecycletest.System
	TB     *catchable
	t      *testing.T
	engine ha.Engine
	site   ha.Site
}

// catchable is a TB that fails its test, unless a failure is expected.
type catchable struct {
	*testing.T
	catching bool
}

func (c *catchable) Fatalf(format string, args ...any) {
	if c.Helper(); c.catching {
		fatal{}.Fatalf(format, args...)
	}
	c.T.Fatalf(format, args...)
}

func startByHand(t *testing.T, order ha.Order, changes ...func(*ha.Engine)) byHand {
	tb := &catchable{T: t}
	env := lifecycletest.New(tb, lifecycletest.Options{})
	h := byHand{TB: tb, Env: env, System: env.System("default", "a-db"), t: t}
	h.site = ha.Site{Namespace: "default", Cluster: "a", Component: topology.Component{Name: "db"}, Members: 3}
	engine := ha.Engine{Preset: func(ha.Site) ha.Preset {
		return ha.Preset{Start: order, Roles: ha.RoleLabel{Key: "role", Primary: "boss", Replica: "copy"}, State: []plan.Ref{
			{APIVersion: "v1", Kind: "ConfigMap", Name: "lock"}, {APIVersion: "v1", Kind: "ConfigMap", Name: "config"},
		}}
	}}
	for _, change := range changes {
		change(&engine)
	}
	h.engine = env.Simulate(engine)
	h.engine.Preset(h.site)
	labels := h.site.Names().Labels()
	must(t, env.Client().Create(t.Context(), &appsv1.StatefulSet{ObjectMeta: named("a-db"), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(3)), PodManagementPolicy: appsv1.ParallelPodManagement,
		Selector:             &metav1.LabelSelector{MatchLabels: labels},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "db:1"}}},
		},
	}}))
	env.Settle()
	return h
}

// run leaves count members running, from the ordinal start.
func (h byHand) run(start, count int) {
	h.t.Helper()
	patch := fmt.Appendf(nil, `{"spec":{"ordinals":{"start":%d},"replicas":%d}}`, start, count)
	must(h.t, h.Client().Patch(h.t.Context(), &appsv1.StatefulSet{ObjectMeta: named("a-db")}, client.RawPatch(types.MergePatchType, patch)))
	h.Settle()
}

// stop leaves a-db-0 at least n writes ahead of the others.
func (h byHand) stop(n uint32) {
	h.run(0, 1)
	h.Write(n)
	h.run(0, 0)
}

func (h byHand) evidence() ha.Evidence {
	var (
		pods  corev1.PodList
		state corev1.ConfigMapList
	)
	must(h.t, h.Client().List(h.t.Context(), &pods))
	must(h.t, h.Client().List(h.t.Context(), &state))
	e := ha.Evidence{Site: h.site}
	for i := range pods.Items {
		e.Pods = append(e.Pods, &pods.Items[i])
	}
	for i := range state.Items {
		e.State = append(e.State, &state.Items[i])
	}
	return e
}

func (h byHand) group() ha.Group { return h.engine.Interpret(h.evidence()) }

func (h byHand) expect(primary string, loses bool) {
	h.t.Helper()
	seen, _ := h.group().Primary()
	if _, lost := h.Writes(); h.Primary() != primary || seen.Name != primary || lost > 0 != loses {
		h.t.Errorf("%q leads, %q is seen to, and %d writes are lost; want %q and a loss: %t", h.Primary(), seen.Name, lost, primary, loses)
	}
}

func (h byHand) deleteAll(kind client.Object) {
	must(h.t, h.Client().DeleteAllOf(h.t.Context(), kind, client.InNamespace("default")))
	h.Settle()
}

func TestThePrimaryFirstLosesNothing(t *testing.T) {
	h := startByHand(t, ha.PrimaryFirst)
	h.stop(5)
	if g := h.group(); g.Lock.Holder != "" || g.LastLeader != "" || g.Initialized != ha.Yes {
		t.Errorf("a clean stop with no promotion yet left %+v and %+v", g, g.Lock)
	}
	h.run(0, 1)
	h.run(0, 3)
	h.expect("a-db-0", false)
	if g := h.group(); g.LastLeader != "a-db-0" || g.Epoch != 2 || g.Members[1].Report.Following != ha.Yes {
		t.Errorf("after the start: %+v", g)
	}
}

func TestAReplicaFirstLosesWrites(t *testing.T) {
	h := startByHand(t, ha.PrimaryFirst)
	h.stop(0)
	h.run(1, 1)
	h.run(0, 3)
	h.expect("a-db-1", true)
}

func TestAMemberFarBehindLeadsOnlyWhenChosen(t *testing.T) {
	h := startByHand(t, ha.PrimaryFirst)
	h.stop(5000)
	h.run(1, 1)
	h.expect("", false)
	e := h.evidence()
	e.Chosen = "a-db-1"
	for _, obj := range h.engine.Amend(e) {
		must(t, h.Client().Update(t.Context(), obj))
	}
	h.Settle()
	h.expect("a-db-1", true)
}

func TestAMemberOnAnOldTimelineRefusesToLead(t *testing.T) {
	h := startByHand(t, ha.PrimaryFirst)
	h.Stall("a-db-2")
	h.Switchover("a-db-1")
	h.run(2, 1)
	h.expect("", false)
}

func TestBlankMembersWaitWhileTheStateSaysInitialized(t *testing.T) {
	h := startByHand(t, ha.PrimaryFirst)
	h.stop(1)
	h.deleteAll(&corev1.PersistentVolumeClaim{})
	h.run(0, 3)
	h.expect("", false)
	if m := h.group().Members[0]; m.Ready || m.Report.HasData != ha.No {
		t.Errorf("a blank member shows as %+v", m)
	}
	h.deleteAll(&corev1.ConfigMap{})
	h.expect("a-db-0", true)
}

func TestAmendPutsALostDataIDBack(t *testing.T) {
	h := startByHand(t, ha.PrimaryFirst)
	id := h.group().DataID
	h.stop(1)
	h.deleteAll(&corev1.ConfigMap{})
	e := h.evidence()
	e.DataID = id
	if e.State = h.engine.Amend(e); h.engine.Interpret(e).DataID != id || len(h.engine.Amend(e)) != 0 {
		t.Errorf("Amend gave %v for the data %q, or would write again", e.State, id)
	}
}

func TestRunningMembersWriteTheirStateAgain(t *testing.T) {
	h := startByHand(t, ha.PrimaryFirst)
	h.deleteAll(&corev1.ConfigMap{})
	if g := h.group(); g.Initialized != ha.Yes || g.Lock.Holder != "a-db-0" {
		t.Errorf("the state is %+v and %+v", g, g.Lock)
	}
}

func TestADeadPrimaryKeepsItsLockForAWhileAndItsLabelForGood(t *testing.T) {
	h := startByHand(t, ha.PrimaryFirst)
	h.KillNode(h.evidence().Pods[0].Spec.NodeName)
	h.Advance(29 * time.Second)
	if holder := h.group().Lock.Holder; h.Primary() != "" || holder != "a-db-0" {
		t.Errorf("within the ttl, %q leads and %q holds the lock", h.Primary(), holder)
	}
	h.Settle()
	h.expect("a-db-1", false)
	if pods := h.evidence().Pods; pods[0].Labels["role"] != "boss" || pods[1].Labels["role"] != "boss" || pods[2].Labels["role"] != "copy" {
		t.Errorf("labels: %v, %v, %v", pods[0].Labels, pods[1].Labels, pods[2].Labels)
	}
}

func TestAWipedPrimaryGivesUpTheLockAndIsCloned(t *testing.T) {
	h := startByHand(t, ha.PrimaryFirst)
	h.Wipe("a-db-0")
	h.Settle()
	h.expect("a-db-1", false)
	if r := h.group().Members[0].Report; r.Following != ha.Yes {
		t.Errorf("a-db-0 reports %+v", r)
	}
}

func TestAQuorumNeedsAMajorityAndElectsTheNewestData(t *testing.T) {
	h := startByHand(t, ha.Together)
	h.run(1, 2)
	h.Write(5)
	h.run(0, 1)
	h.expect("", false)
	if g := h.group(); g.Lock != nil || g.Members[0].Ready {
		t.Errorf("a lone member shows as %+v", g)
	}
	h.run(0, 3)
	h.expect("a-db-1", false)
}
