package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// sequence stops and starts one StatefulSet, for the planner and for [StopStart] alike.
type sequence struct {
	ref plan.Ref
	// set is nil if it does not exist.
	set   *appsv1.StatefulSet
	group ha.Group
	memo  *record.Memo
	// ordered is the PrimaryFirst order. initialized says that there is data to lose.
	ordered, initialized bool
	volumes              []string
	claims               map[string]*corev1.PersistentVolumeClaim
}

// remember brings the memo up to date. Whatever the engine knows overrides it.
func (s sequence) remember() {
	m := s.memo
	// Someone else may have taken the members down. They still come back in order.
	if w := windowOf(s.set); s.set != nil && (w.replicas == 0 || w.start != 0) || s.set == nil && len(s.running()) == 0 {
		m.Down = true
	}
	if !s.ordered {
		if windowOf(s.set) == s.all() {
			m.Chosen = ""
		}
		return
	}
	if _, leads := s.group.Primary(); leads {
		m.Chosen = ""
	}
	if m.Primary, m.Epoch = s.group.LastPrimary(m.Primary, m.Epoch); m.Chosen != "" {
		m.Primary = m.Chosen
	}
	// Even a stray that took the lead has the newest data.
	if ordinal, known := s.primary(); known {
		m.Members = max(m.Members, ordinal+1)
	}
	if !m.Down && (m.Members == 1 || slices.ContainsFunc(s.members(), ha.Member.CaughtUp)) {
		m.CatchingUp = false
	}
}

// stop takes the replicas down before the primary, so that none of them is promoted on the way.
func (s sequence) stop() step {
	s.memo.Down, s.memo.CatchingUp = true, false
	primary, known := s.primary()
	_, exists := s.group.Member(s.memo.Primary)
	now := windowOf(s.set)
	var next step
	switch {
	case now.replicas == 0:
		next = s.moveTo(window{}, plan.StopMembers, "reset the ordinals")
	case !s.ordered || !known || !exists || !now.holds(primary):
		// No running member has more to lose than another, or the lead has moved to one that is
		// already stopping. Then the rest must be gone before they can take it.
		next = s.moveTo(window{}, plan.StopMembers, "stop "+count(now.replicas, "member"))
	case now != only(primary):
		next = s.moveTo(only(primary), plan.StopReplicas, "stop "+count(now.replicas-1, "replica")+"; the primary goes last")
	case len(s.others(primary)) > 0 || !caughtUp(s.set):
		next = s.awaitGone(s.others(primary))
	default:
		next = s.moveTo(window{}, plan.StopPrimary, "stop the primary, "+s.memo.Primary)
	}
	switch {
	case next.move != nil || len(next.waits) > 0:
		return next.in(plan.Stopping)
	case !s.stopped():
		return s.awaitGone(s.group.Members).in(plan.Stopping)
	default:
		return next.in(plan.Stopped)
	}
}

// stopped reports whether no pod is left and none is on its way.
func (s sequence) stopped() bool {
	return len(s.group.Members) == 0 && (s.set == nil || windowOf(s.set).replicas == 0 && caughtUp(s.set) && s.set.Status.Replicas == 0)
}

// start runs the last primary alone until it leads. No timeout lets a replica go first: it would
// take the lead without the newest writes.
func (s sequence) start() step {
	_, leads := s.group.Primary()
	switch {
	// The start is over when its last write is seen, not when that is planned: it may never land.
	case windowOf(s.set) == s.all() && s.memo.Chosen == "" && (!s.ordered || leads || s.memo.CatchingUp):
		s.memo.Down = false
		return step{}
	case s.ordered:
		return s.startPrimaryFirst().in(s.startPhase())
	default:
		return s.startTogether().in(s.startPhase())
	}
}

func (s sequence) startPhase() plan.Reason {
	if s.initialized {
		return plan.Starting
	}
	return plan.Creating
}

func (s sequence) startTogether() step {
	switch kept := len(s.withVolumes()); {
	case !s.initialized || len(s.running()) > 0:
	case kept == 0:
		return block(s.dataMissing("every member's claims are gone"))
	// A restore may be about to bring the rest. Blank members would take their names, and outvote the data.
	case 2*kept < int(s.memo.Members) && s.memo.Chosen == "":
		return block(plan.Wait{
			Reason: plan.PrimaryVolumeMissing, Target: s.ref,
			Message: fmt.Sprintf("only %d of the %d members of %s have their volumes, so blank ones would be the majority", kept, s.memo.Members, s.ref.Name),
		})
	}
	return s.moveTo(s.all(), plan.StartMembers, "start "+count(s.memo.Members, "member"))
}

func (s sequence) all() window { return window{replicas: s.memo.Members} }

func (s sequence) startPrimaryFirst() step {
	primary, known := s.primary()
	if !known && s.initialized && s.memo.Members > 1 {
		if len(s.withVolumes()) == 0 {
			return block(s.dataMissing("every member's claims are gone"))
		}
		return block(plan.Wait{Reason: plan.PrimaryUnknown, Target: s.ref, Message: "nothing says which member of " + s.ref.Name + " led last, and so has the newest data"})
	}
	name := s.member(primary)
	pod, exists := s.group.Member(name)
	leader, _ := s.group.Primary()
	now := windowOf(s.set)

	switch {
	case leader.Name == name && now.holds(primary) && caughtUp(s.set):
		s.memo.CatchingUp = s.memo.Members > 1 && len(s.withVolumes()) > 1
		return s.moveTo(s.all(), plan.StartReplicas, fmt.Sprintf("start %s, now that %s leads", count(s.memo.Members-1, "replica"), name))
	case leader.Name == name && now.holds(primary):
		return s.awaitGone(nil)
	case !exists && s.initialized && !s.hasVolumes(primary):
		return s.moveTo(window{}, plan.StopMembers, "hold every member back").and(block(s.primaryLost(primary, "has lost its volume")))
	case len(s.others(primary)) > 0 && (!exists || pod.Terminating):
		// One of them may yet take the lead, and then that one goes first.
		return s.moveTo(window{}, plan.StopMembers, "stop the members that would run before "+name).and(s.awaitGone(s.others(primary)))
	case now != only(primary):
		s.memo.Primary = name
		return s.moveTo(only(primary), plan.StartPrimary, "start "+name+" alone, as it "+lo.Ternary(s.initialized, "has the newest data", "will be the first primary"))
	case exists && s.initialized && s.blank(pod):
		return block(s.primaryLost(primary, "is blank"))
	default:
		return waitFor(plan.Wait{Reason: plan.PrimaryNotLeading, Target: s.podRef(name), Message: name + " does not lead yet, and the others wait for it", Since: pod.Created})
	}
}

// blank reports a member without data. One that holds the lock has just made its data, and not said so yet.
func (s sequence) blank(m ha.Member) bool {
	lock := s.group.Lock
	return m.Report.HasData == ha.No && !m.Terminating && (lock == nil || lock.Holder != m.Name || lock.Renewed.Before(m.Created.Add(time.Second)))
}

func (s sequence) primaryLost(primary int32, what string) plan.Wait {
	name := s.member(primary)
	if len(s.volumes) == 0 || len(lo.Without(s.withVolumes(), primary)) == 0 {
		return s.dataMissing(fmt.Sprintf("%s %s, and no other member has a volume", name, what))
	}
	return plan.Wait{Reason: plan.PrimaryVolumeMissing, Target: s.podRef(name), Message: fmt.Sprintf("%s led last, and %s; another member may lack the newest writes", name, what)}
}

func (s sequence) dataMissing(why string) plan.Wait {
	return plan.Wait{Reason: plan.DataMissing, Target: s.ref, Message: fmt.Sprintf("%s was initialized, but %s", s.ref.Name, why)}
}

// awaitGone waits for pods to go, or with none for the controller, which may be about to make or delete one.
func (s sequence) awaitGone(members []ha.Member) step {
	next := waitFor()
	for _, m := range members {
		next.waits = append(next.waits, plan.Wait{Reason: plan.MemberStopping, Target: s.podRef(m.Name), Message: m.Name + " is stopping"})
	}
	if len(members) == 0 {
		next.waits = []plan.Wait{{Reason: plan.ControllerBehind, Target: s.ref, Message: "the StatefulSet controller has not caught up with " + s.ref.Name}}
	}
	return next
}

// primary returns the ordinal of the member that leads, or led last.
func (s sequence) primary() (int32, bool) {
	prefix, ordinal, ok := topology.Ordinal(s.memo.Primary)
	if !ok || prefix != s.ref.Name {
		return 0, false
	}
	return ordinal, true
}

func (s sequence) member(ordinal int32) string { return fmt.Sprintf("%s-%d", s.ref.Name, ordinal) }

func (s sequence) podRef(name string) plan.Ref { return objects.Pod.Ref(s.ref.Namespace, name) }

// members leaves out the strays that a manual scaling makes.
func (s sequence) members() []ha.Member {
	return lo.Filter(s.group.Members, func(m ha.Member, _ int) bool { return m.Ordinal < s.memo.Members })
}

func (s sequence) running() []ha.Member {
	return lo.Filter(s.group.Members, func(m ha.Member, _ int) bool { return !m.Terminating })
}

func (s sequence) others(primary int32) []ha.Member {
	return lo.Filter(s.group.Members, func(m ha.Member, _ int) bool { return m.Ordinal != primary })
}

func (s sequence) hasVolumes(ordinal int32) bool {
	return lo.EveryBy(s.volumes, func(volume string) bool {
		claim := s.claims[volume+"-"+s.member(ordinal)]
		return claim != nil && claim.DeletionTimestamp == nil && claim.Status.Phase != corev1.ClaimLost
	})
}

// withVolumes returns the ordinals of the members that have all of their claims.
func (s sequence) withVolumes() []int32 {
	return lo.Filter(lo.RangeFrom(int32(0), int(s.memo.Members)), func(ordinal int32, _ int) bool { return s.hasVolumes(ordinal) })
}
