package ha_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func cordoned(m *ha.Member) {
	m.Node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Spec: corev1.NodeSpec{Unschedulable: true}}
}

func tainted(key string) func(*ha.Member) {
	return func(m *ha.Member) {
		m.Node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: key}}}}
	}
}

func lagging(by int64) func(*ha.Member) { return func(m *ha.Member) { m.Report.Lag = &by } }

func draining(m *ha.Member) { tainted("karpenter.sh/disrupted")(m) }
func stranded(m *ha.Member) { m.Report.Following = ha.No }
func barred(m *ha.Member)   { m.Report.CanLead = ha.No }
func untouched(*ha.Member)  {}

// trio returns the primary db-0 and two replicas that replicate from it, each after its edit.
func trio(edits ...func(*ha.Member)) ha.Group {
	var g ha.Group
	for i, role := range []ha.Role{ha.Primary, ha.Replica, ha.Replica} {
		m := member(fmt.Sprint("db-", i), role)
		m.Ordinal, m.Report.Following = int32(i), ha.Yes
		if i < len(edits) {
			edits[i](&m)
		}
		g.Members = append(g.Members, m)
	}
	return g
}

func TestEvacuate(t *testing.T) {
	heeding := ha.Policy{Cordon: topology.CordonSwitchover}
	for name, tc := range map[string]struct {
		policy ha.Policy
		group  ha.Group
		want   ha.Move
	}{
		"unknown nodes":       {heeding, trio(), ha.Move{}},
		"an ignored cordon":   {ha.Policy{}, trio(cordoned), ha.Move{}},
		"a replica's drain":   {heeding, trio(untouched, draining), ha.Move{}},
		"no primary":          {heeding, trio(func(m *ha.Member) { cordoned(m); unready(m) }), ha.Move{}},
		"no drain taints":     {ha.Policy{DrainTaints: []string{}}, trio(draining), ha.Move{}},
		"a heeded cordon":     {heeding, trio(cordoned, cordoned), ha.Move{From: "db-0", To: "db-2", Reason: plan.NodeCordoned, Message: "node n is cordoned"}},
		"a drain":             {ha.Policy{}, trio(draining), ha.Move{From: "db-0", To: "db-1", Reason: plan.NodeDraining, Message: "node n has the drain taint karpenter.sh/disrupted"}},
		"a site's own taints": {ha.Policy{DrainTaints: []string{"old"}}, trio(tainted("old"), draining), ha.Move{From: "db-0", To: "db-1", Reason: plan.NodeDraining, Message: "node n has the drain taint old"}},
		"nowhere to go": {heeding, trio(cordoned, cordoned, stranded), ha.Move{
			From: "db-0", Reason: plan.NoSuccessor,
			Message: "node n is cordoned, but no member can take over from db-0 (db-1: node n is cordoned; db-2: not replicating)",
		}},
	} {
		if got := tc.policy.Evacuate(tc.group); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestSuccessorFollowsItsPriorities(t *testing.T) {
	prefer := func(name string) ha.Policy {
		return ha.Policy{Prefer: func(m ha.Member) bool { return m.Name == name }}
	}
	for name, tc := range map[string]struct {
		policy ha.Policy
		group  ha.Group
		want   string
	}{
		"the lowest ordinal":               {ha.Policy{}, trio(), "db-1"},
		"the least lag before that":        {ha.Policy{}, trio(untouched, lagging(9), lagging(1)), "db-2"},
		"a known lag before an unknown":    {ha.Policy{}, trio(untouched, untouched, lagging(9)), "db-2"},
		"no cordon before the least lag":   {ha.Policy{}, trio(untouched, func(m *ha.Member) { cordoned(m); lagging(0)(m) }, lagging(9)), "db-2"},
		"a preference before a cordon":     {prefer("db-2"), trio(untouched, untouched, cordoned), "db-2"},
		"no drain before a preference":     {prefer("db-1"), trio(untouched, draining), "db-2"},
		"fitness before anything":          {prefer("db-1"), trio(untouched, barred, draining), "db-2"},
		"nobody while there is no primary": {ha.Policy{}, trio(unready), ""},
	} {
		for range 2 {
			if got := tc.policy.Successor(tc.group, nil); got.To != tc.want {
				t.Errorf("%s: got %+v, want %q", name, got, tc.want)
			}
			slices.Reverse(tc.group.Members)
		}
	}
}

func TestSuccessorSaysWhyThereIsNone(t *testing.T) {
	unsure := func(m *ha.Member) { m.Report.Following, m.Report.Epoch = ha.Unknown, 1 }
	for why, group := range map[string]ha.Group{
		"it is the only one":           {Members: trio().Members[:1]},
		"db-1: not ready; db-2: empty": trio(untouched, unready, blank),
		"db-1: the engine would not promote it: it lags, is not synchronous, or is barred; db-2: not known to have caught up": trio(untouched, barred, unsure),
	} {
		want := ha.Move{From: "db-0", Reason: plan.NoSuccessor, Message: "no member can take over from db-0 (" + why + ")"}
		if got := (ha.Policy{}).Successor(group, nil); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestNextToRestart(t *testing.T) {
	for name, tc := range map[string]struct {
		group ha.Group
		want  []string
	}{
		"from the highest ordinal":  {trio(), []string{"db-2", "db-1", "db-0"}},
		"the primary last":          {trio(unready), []string{"db-2", "db-1", "db-0"}},
		"the useless first":         {trio(untouched, stranded, barred), []string{"db-1", "db-2", "db-0"}},
		"a possible successor late": {trio(untouched, barred), []string{"db-1", "db-2", "db-0"}},
	} {
		var got []string
		due := func(m ha.Member) bool { return !slices.Contains(got, m.Name) }
		for m, ok := tc.group.NextToRestart(due); ok; m, ok = tc.group.NextToRestart(due) {
			got = append(got, m.Name)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func ExamplePolicy_Evacuate() {
	cordoned := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-a"}, Spec: corev1.NodeSpec{Unschedulable: true}}
	group := ha.Group{Members: []ha.Member{
		{Name: "orders-0", Ready: true, Node: cordoned, Report: ha.Report{Role: ha.Primary}},
		{Name: "orders-1", Ready: true, Report: ha.Report{Role: ha.Replica, Following: ha.No}},
		{Name: "orders-2", Ready: true, Report: ha.Report{Role: ha.Replica, Following: ha.Yes}},
	}}

	move := ha.Policy{Cordon: topology.CordonSwitchover}.Evacuate(group)
	fmt.Printf("%s to %s: %s\n", move.From, move.To, move.Message)
	// Output: orders-0 to orders-2: node node-a is cordoned
}
