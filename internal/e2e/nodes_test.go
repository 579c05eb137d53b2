package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

const drainTaint = "ToBeDeletedByClusterAutoscaler"

func cordonPolicy(policy topology.CordonPolicy) harness.Edit {
	return func(s *topology.Spec) { s.CordonPolicy = policy }
}

func (p *postgres) nodeOf(pod string) string {
	p.Helper()
	return p.pod(pod).Spec.NodeName
}

// wantLeftAlone checks that for a while after cause the primary leads, and the operator writes nothing but the status.
// A switchover would begin with a write to the record.
func (p *postgres) wantLeftAlone(primary string, cause func()) {
	p.Helper()
	p.waitQuiet()
	seen := len(p.operator.Requests())
	cause()
	p.Consistently(primary+" to be left alone", 3*time.Second, func() error {
		writes := p.operator.RequestsSince(seen, func(r harness.Request) bool { return r.IsWrite() && !r.Writes("clusters/status") })
		if len(writes) > 0 {
			return fmt.Errorf("the operator made %v", writes)
		}
		return p.leads(primary)
	})
}

// A cordon says that no new pod should come, not that the pods are leaving. It must cost no failover unless the spec asks for one.
func TestFoundingCordonLeavesThePrimaryAlone(t *testing.T) {
	p := newLonePostgres(t, quick, onePerNode, cordonPolicy(""))
	primary, history := p.primary(), p.Follow()
	successor := after(primary)

	p.wantLeftAlone(primary, func() { p.Cordon(p.nodeOf(primary)) })
	var uncordon func()
	p.wantLeftAlone(primary, func() {
		uncordon = p.Cordon(p.nodeOf(successor))
		p.Cordon(p.nodeOf(after(successor)))
	})
	p.Must(p.Is("Ready", ""))

	p.Step("under Switchover the lead moves, but only once there is somewhere to go")
	p.wantLeftAlone(primary, func() {
		p.Patch(`{"spec":{"cordonPolicy":"Switchover"}}`)
		p.Wait("Warning", "NoSuccessor")
	})
	if got := p.wantOneSwitchover(uncordon); got != successor {
		t.Errorf("the lead went to %s, whose node is cordoned", got)
	}
	p.wantChanges(history)
}

func TestRetiringNodeMovesThePrimaryOnce(t *testing.T) {
	p := newLonePostgres(t, quick, onePerNode)
	history := p.Follow()
	taint := func(node string) func() { return p.Taint(node, drainTaint) }
	for _, step := range []struct {
		policy topology.CordonPolicy
		retire func(node string) (undo func())
	}{
		{topology.CordonIgnore, taint},
		{topology.CordonSwitchover, taint},
		{topology.CordonSwitchover, p.Cordon},
	} {
		p.Patch(fmt.Sprintf(`{"spec":{"cordonPolicy":%q}}`, step.policy))
		var undo func()
		primary := p.wantOneSwitchover(func() { undo = step.retire(p.nodeOf(p.primary())) })
		p.wantLeftAlone(primary, undo)
	}
	p.wantChanges(history)
}

// Each node is uncordoned as soon as it is empty, and the next drain begins at once: only the budget keeps two members up.
func TestLabDrainEachNode(t *testing.T) {
	p := newLonePostgres(t, quick, onePerNode)
	primary := p.primary()
	nodes := []string{p.nodeOf(primary), p.nodeOf(after(primary)), p.nodeOf(after(after(primary)))}
	drainAll := func(begin func()) {
		history := p.Follow()
		begin()
		for _, node := range nodes {
			uncordon := p.Lab().Drain(node)
			uncordon()
		}
		p.waitServing()
		changes := history.End()
		p.Step("the pods went through %v", changes)
		p.wantNeverTwoDown(history)
		for ordinal := range 3 {
			if !slices.Contains(changes, harness.Change{Pod: member(ordinal), Stage: harness.Gone}) {
				t.Errorf("%s never left", member(ordinal))
			}
		}
	}
	drainAll(func() {})
	drainAll(func() { p.release("2") })
	if got := p.Component("postgres"); got.Updated != 3 {
		t.Errorf("the rollout is unfinished: %+v", got)
	}
}

func TestOperatorThatMayNotReadNodes(t *testing.T) {
	e := harness.New(t)
	// A Role cannot grant anything outside its namespace.
	const user = "ballast-e2e-confined"
	name := metav1.ObjectMeta{Name: user}
	everything := []string{"*"}
	e.Must(e.Client.Create(t.Context(), &rbacv1.Role{
		ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: everything, Resources: everything, Verbs: everything}},
	}))
	e.Must(e.Client.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: user}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
	}))
	operator := e.StartOperator()
	operator.Kill()
	operator.ActAs(user)
	operator.Start()

	p := applyPostgres(e, operator, quick, cordonPolicy(topology.CordonSwitchover))
	primary := p.waitServing()
	p.Wait("Warning", "NodesUnreadable")
	var uncordon func()
	p.wantLeftAlone(primary, func() { uncordon = p.Cordon(p.nodeOf(primary)) })
	uncordon()
	p.wantRollout(func() { p.release("2") })

	if asked := operator.RequestsSince(0, func(r harness.Request) bool { return r.Resource == "nodes" }); len(asked) != 1 {
		t.Errorf("one refusal should be enough: %v", asked)
	}
}

// The pod that proves a pull stays for as long as the pull fails.
func TestLabDrainWhileAnImageIsMissing(t *testing.T) {
	p := newLonePostgres(t, quick, replicas(2))
	image := p.Spec.Components[0].Image
	p.edit("image", strconv.Quote(image+"-missing"))
	p.Wait("Blocked", "ImagePullFailed")
	for _, pod := range p.Pods() {
		if pod.Name != member(0) && pod.Name != member(1) {
			p.Lab().Drain(pod.Spec.NodeName)
			p.edit("image", strconv.Quote(image))
			p.waitServing()
			return
		}
	}
	t.Fatal("no pod proves the pull")
}
