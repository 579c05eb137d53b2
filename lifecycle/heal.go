package lifecycle

import (
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// heal replaces broken members that are due for a restart anyway. That costs nothing that works,
// so it waits for no window and no gate. It comes before start, or a revert could not rescue one.
func heal(c *component) step {
	if !c.templateInPlace() {
		return step{} // a new pod would be like the old one
	}
	ill := lo.Filter(c.members(), func(m ha.Member, _ int) bool {
		return !m.Ready && !m.Terminating && windowOf(c.set).holds(m.Ordinal) && c.due(m)
	})
	// A member that may yet recover is not traded for a revision that fails too, or may never work.
	noBetter := slices.ContainsFunc(c.members(), func(m ha.Member) bool { return !c.due(m) && failing(c.pod(m.Name)) })
	broken := lo.Filter(ill, func(m ha.Member, _ int) bool { return failing(c.pod(m.Name)) && !noBetter || !c.proven(c.pod(m.Name)) })
	if len(broken) == 0 && !c.awaitsReplacement() {
		_, leads := c.group.Primary()
		if m, found := lo.Find(ill, func(m ha.Member) bool {
			pod := c.pod(m.Name)
			return c.overdue(readySince(pod)) || !merelyStarting(pod) && (leads || !c.facts.Ordered)
		}); found {
			broken = []ha.Member{m}
		}
	}
	pods := lo.Map(broken, func(m ha.Member, _ int) *corev1.Pod { return c.pod(m.Name) })
	if len(pods) == 0 {
		return step{}
	}
	return removeAll(stageMember, pods, plan.Disruptive, plan.ReplaceBroken, "it is down already, and due for a restart").in(plan.Updating)
}

// proven reports whether a pod's revision is known to work.
func (c *component) proven(pod *corev1.Pod) bool {
	return revisionOf(pod) == c.facts.Proven ||
		slices.ContainsFunc(c.members(), func(m ha.Member) bool { return m.Ready && revisionOf(c.pod(m.Name)) == revisionOf(pod) })
}

// awaitsReplacement reports whether a member has been replaced, and has not come back.
func (c *component) awaitsReplacement() bool {
	members := c.members()
	return len(members) < int(min(windowOf(c.set).replicas, c.facts.Memo.Members)) ||
		slices.ContainsFunc(members, func(m ha.Member) bool { return m.Terminating || !m.Ready && !c.due(m) })
}

func (v *view) overdue(since time.Time) bool {
	return !v.Now.Before(since.Add(v.desired.Spec.Deadline()))
}
