package ha

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Policy says which nodes a primary should move away from. The zero value ignores cordons, and
// respects the drain taints of the cluster autoscaler and of Karpenter.
type Policy struct {
	_ [0]func()

	Cordon topology.CordonPolicy
	// DrainTaints are the keys of the taints that announce a drain. Nil means
	// [DefaultDrainTaints]; an empty list means none.
	DrainTaints []string
	// Prefer, if set, ranks the members for which it returns true ahead of otherwise equal
	// candidates.
	Prefer func(Member) bool
}

// DefaultDrainTaints returns the taints that the cluster autoscaler and Karpenter put on a node
// before they drain it.
func DefaultDrainTaints() []string {
	return []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"}
}

// Move is a decision about a switchover. The zero value means that none is needed.
type Move struct {
	_ [0]struct{}

	// From is the current primary and To is its successor. If To is empty, no member can take over,
	// and Message says why.
	From, To string
	Reason   plan.Reason
	Message  string
}

// Evacuate decides whether to switch over because of the primary's node, and to which member. It
// needs each member's Node. It never chooses a member whose node would require another switchover.
func (p Policy) Evacuate(g Group) Move {
	primary, hasPrimary := g.Primary()
	reason, why := p.Retiring(primary.Node)
	if !hasPrimary || reason == "" {
		return Move{}
	}
	move := p.Successor(g, func(m Member) string {
		_, why := p.Retiring(m.Node)
		return why
	})
	if move.To != "" {
		move.Reason, move.Message = reason, why
	} else {
		move.Message = why + ", but " + move.Message
	}
	return move
}

// Retiring returns the reason why a primary should move off a node, which is a drain or a cordon.
// It returns empty values if the primary may stay. The node may be nil.
func (p Policy) Retiring(node *corev1.Node) (reason plan.Reason, why string) {
	if node == nil {
		return "", ""
	}
	drains := p.DrainTaints
	if drains == nil {
		drains = DefaultDrainTaints()
	}
	for _, key := range drains {
		if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key }) {
			return plan.NodeDraining, fmt.Sprintf("node %s has the drain taint %s", node.Name, key)
		}
	}
	if node.Spec.Unschedulable && p.Cordon == topology.CordonSwitchover {
		return plan.NodeCordoned, fmt.Sprintf("node %s is cordoned", node.Name)
	}
	return "", ""
}

// Successor chooses the member to switch over to. A candidate must have caught up, and the engine
// must be willing to promote it. The optional objection function can exclude further members: it
// returns the reason in words, or "" to accept the member. Candidates are ranked by these criteria,
// in order:
//
//  1. a node that is not retiring;
//  2. Prefer;
//  3. a node that is not cordoned;
//  4. the least lag;
//  5. the lowest ordinal, which a scale-in removes last.
//
// A replica's own report is not enough to show that it has caught up. Merge the primary's view of
// its replicas into the reports before calling Successor.
func (p Policy) Successor(g Group, objection func(Member) string) Move {
	primary, hasPrimary := g.Primary()
	if !hasPrimary {
		return Move{Reason: plan.NoPrimary, Message: "there is no primary"}
	}
	var fit []Member
	var unfit []string
	for _, m := range slices.SortedFunc(slices.Values(g.Members), p.compare) {
		why := m.unfit()
		if why == "" && objection != nil {
			why = objection(m)
		}
		switch {
		case m.Name == primary.Name:
		case why == "":
			fit = append(fit, m)
		default:
			unfit = append(unfit, m.Name+": "+why)
		}
	}
	if len(fit) > 0 {
		return Move{From: primary.Name, To: fit[0].Name}
	}
	slices.Sort(unfit)
	return Move{
		From: primary.Name, Reason: plan.NoSuccessor,
		Message: fmt.Sprintf("no member can take over from %s (%s)", primary.Name, cmp.Or(strings.Join(unfit, "; "), "it is the only one")),
	}
}

func (m Member) unfit() string {
	switch r := m.Report; {
	case !m.Ready || !m.Up():
		return "not ready"
	case m.VolumeTerminating:
		return "its PVC is being deleted"
	case r.Copying:
		return "still copying the data"
	case r.HasData == No:
		return "empty"
	case r.Err != "":
		return "the operator cannot ask it"
	case r.Following == No:
		return "not replicating"
	case r.InSync == No:
		return "behind the primary"
	case r.CanLead == No:
		return "the engine would not promote it: it lags, is not synchronous, or is barred"
	case !m.CaughtUp():
		return "not known to have caught up"
	}
	return ""
}

func (p Policy) compare(a, b Member) int {
	rank := func(m Member) []int64 {
		retiring, _ := p.Retiring(m.Node)
		lag := int64(math.MaxInt64)
		if m.Report.Lag != nil {
			lag = *m.Report.Lag
		}
		return []int64{sortLast(retiring != ""), sortLast(p.Prefer != nil && !p.Prefer(m)), sortLast(m.Node != nil && m.Node.Spec.Unschedulable), lag, int64(m.Ordinal)}
	}
	return cmp.Or(slices.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
}

// sortLast returns a sort key that puts the members for which a condition holds after the others.
func sortLast(is bool) int64 {
	if is {
		return 1
	}
	return 0
}

// NextToRestart chooses the next member to restart among the outdated ones. Members are ranked by
// these criteria, in order:
//
//  1. a replica before the primary;
//  2. one that is not ready, not replicating or still copying;
//  3. one that lags, or that cannot be asked;
//  4. one that the engine would not promote, so that a synchronous replica goes late;
//  5. the highest ordinal.
//
// It only chooses the member. The caller decides whether a restart is safe at this moment.
func (g Group) NextToRestart(outdated func(Member) bool) (Member, bool) {
	members := slices.DeleteFunc(slices.Clone(g.Members), func(m Member) bool { return !outdated(m) })
	if len(members) == 0 {
		return Member{}, false
	}
	rank := func(m Member) []int64 {
		return []int64{
			sortLast(m.Report.Role == Primary), sortLast(m.Ready && m.Report.Following != No && !m.Report.Copying),
			sortLast(m.Report.InSync != No && m.Report.Err == ""), sortLast(m.Report.CanLead != No), -int64(m.Ordinal),
		}
	}
	return slices.MinFunc(members, func(a, b Member) int { return slices.Compare(rank(a), rank(b)) }), true
}
