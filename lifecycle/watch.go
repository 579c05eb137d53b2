package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// watch reports what stands between the running members and Ready. It never acts: failover
// belongs to the engine, and replacing pods to Kubernetes.
func watch(c *component) step {
	s, members := c.sequence(), c.members()
	if c.facts.Initialized && len(members) == int(c.facts.Memo.Members) && lo.EveryBy(members, s.blank) {
		return block(s.dataMissing("every member is blank"))
	}

	next := step{phase: plan.Running}
	unready := func(name, why string, phase plan.Reason) {
		next.waits = append(next.waits, plan.Wait{Reason: plan.MemberNotReady, Target: s.podRef(name), Message: name + " " + why})
		if next.phase != plan.Degraded {
			next.phase = phase
		}
	}
	byOrdinal := lo.KeyBy(members, func(m ha.Member) int32 { return m.Ordinal })
	for ordinal := range c.facts.Memo.Members {
		switch m, exists := byOrdinal[ordinal]; {
		case !exists:
			unready(s.member(ordinal), "has no pod", s.startPhase())
		case !m.Ready && merelyStarting(c.pod(m.Name)):
			unready(m.Name, "is not ready", s.startPhase())
		case !m.Ready:
			unready(m.Name, "is not ready", plan.Degraded)
		case c.memberProbation(m) > 0:
			unready(m.Name, "has only just restarted", plan.Degraded)
			next.recheck = sooner(next.recheck, c.memberProbation(m))
		}
	}
	if strays := lo.Filter(c.group.Members, func(m ha.Member, _ int) bool { return m.Ordinal >= c.facts.Memo.Members }); len(strays) > 0 {
		next.waits = append(next.waits, s.awaitGone(strays).waits...)
	}
	if c.facts.Ordered {
		next = c.replication().and(next)
	}
	if next.phase == plan.Running && len(next.waits) > 0 {
		next.phase = plan.Updating
	}
	return next
}

// connectTime is how long a member that has just become ready may take to follow, before that is a fault.
const connectTime = 15 * time.Second

// replication reports what a pod's readiness hides.
func (c *component) replication() step {
	leader, leads := c.group.Primary()
	if !leads {
		w := plan.Wait{Reason: plan.NoPrimary, Target: c.setRef(), Message: "no member of " + c.names.Workload() + " leads"}
		if c.group.Lock != nil {
			w.Since = c.group.Lock.Renewed
		}
		for _, pod := range c.pods {
			w.Since = lo.Latest(w.Since, readySince(pod))
		}
		return step{phase: plan.Degraded, waits: []plan.Wait{w}}
	}

	var next step
	if len(c.group.Ask) > 0 && c.facts.Ordered { // a doubt may turn into a fault with no event
		next.recheck = c.probeAgain()
	}
	if c.facts.Memo.CatchingUp && c.readyMembers() > 1 {
		c.probe(leader.Name)
		next.phase, next.recheck = plan.Starting, c.probeAgain()
		next.waits = []plan.Wait{{Reason: plan.MemberNotReplicating, Target: c.setRef(), Message: "no replica has caught up with " + leader.Name, Since: c.facts.Step.At}}
	}
	for _, m := range c.members() {
		if m.Ready && m.Name != leader.Name && m.Report.Following == ha.No {
			since, phase := lo.Latest(readySince(c.pod(m.Name)), readySince(c.pod(leader.Name))), plan.Degraded
			if left := since.Add(connectTime).Sub(c.Now); left > 0 {
				next, phase = next.after(left), plan.Updating
			}
			next = next.after(c.probeAgain())
			next.phase = cmp.Or(next.phase, phase)
			next.waits = append(next.waits, plan.Wait{
				Reason: plan.MemberNotReplicating, Target: c.ref(objects.Pod, m.Name),
				Message: fmt.Sprintf("%s is ready, but does not follow %s", m.Name, leader.Name),
				Since:   since,
			})
		}
	}
	return next
}
