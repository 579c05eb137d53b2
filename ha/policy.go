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

// Policy says which nodes a primary should leave. The zero value ignores cordons, and heeds the
// drain taints of the cluster autoscaler and of Karpenter.
type Policy struct {
	_ [0]func()

	Cordon topology.CordonPolicy
	// DrainTaints are the keys of the taints that announce a drain. Nil means
	// [DefaultDrainTaints]; an empty list means none.
	DrainTaints []string
	// Prefer, if set, puts some members before others that are as fit to take over.
	Prefer func(Member) bool
}

// DefaultDrainTaints returns the taints that the cluster autoscaler and Karpenter put on a node
// before they drain it.
func DefaultDrainTaints() []string {
	return []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"}
}

// Move is a decision about the lead. The zero value says that there is nothing to decide.
type Move struct {
	_ [0]struct{}

	// From is the primary. To takes over; if it is empty, nobody can, and Message says why.
	From, To string
	Reason   plan.Reason
	Message  string
}

// Evacuate decides whether the primary should leave its node, and for which member. It needs each
// member's Node. The lead never moves to a node that it would have to leave again.
func (p Policy) Evacuate(g Group) Move {
	primary, leads := g.Primary()
	reason, why := p.Retiring(primary.Node)
	if !leads || reason == "" {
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

// Retiring says why a primary should leave a node, or nothing if it may stay. The node may be nil.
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

// Successor chooses who takes over from the primary. A candidate has caught up, is one that the
// engine would promote, and draws no objection, which is a reason in words or "". objection may be
// nil. Among the candidates, the first of these decides:
//
//  1. a node that is not retiring;
//  2. Prefer;
//  3. a node that is not cordoned;
//  4. the least lag;
//  5. the lowest ordinal, which a scale-in removes last.
//
// A pod's own word is not enough to go on: put the primary's account into the reports first.
func (p Policy) Successor(g Group, objection func(Member) string) Move {
	primary, leads := g.Primary()
	if !leads {
		return Move{Reason: plan.NoPrimary, Message: "no member leads"}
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
	case !m.Ready:
		return "not ready"
	case r.HasData == No:
		return "blank"
	case r.Following == No:
		return "not replicating"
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
		return []int64{last(retiring != ""), last(p.Prefer != nil && !p.Prefer(m)), last(m.Node != nil && m.Node.Spec.Unschedulable), lag, int64(m.Ordinal)}
	}
	return cmp.Or(slices.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
}

func last(is bool) int64 {
	if is {
		return 1
	}
	return 0
}

// NextToRestart chooses which of the due members to restart. The first of these decides:
//
//  1. a replica before the primary;
//  2. one that is of no use as it stands;
//  3. one that the engine would not promote, so that a synchronous replica goes late;
//  4. the highest ordinal.
//
// It says who is next, not that now is the time.
func (g Group) NextToRestart(due func(Member) bool) (Member, bool) {
	members := slices.DeleteFunc(slices.Clone(g.Members), func(m Member) bool { return !due(m) })
	if len(members) == 0 {
		return Member{}, false
	}
	rank := func(m Member) []int64 {
		return []int64{last(m.Report.Role == Primary), last(m.Ready && m.Report.Following != No), last(m.Report.CanLead != No), -int64(m.Ordinal)}
	}
	return slices.MinFunc(members, func(a, b Member) int { return slices.Compare(rank(a), rank(b)) }), true
}
