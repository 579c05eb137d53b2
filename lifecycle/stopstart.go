package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Workload is a StatefulSet that you manage yourself. Read all of it from the API server, not
// from a cache, and the engine's state last.
type Workload struct {
	_ [0]func()

	// StatefulSet is nil if it does not exist. Its ordinals must begin at 0 while it runs.
	StatefulSet *appsv1.StatefulSet
	// Pods must include the set's, unless its podManagementPolicy is Parallel.
	Pods []*corev1.Pod
	// Claims are the PVCs, and must include those of the set's members. A member without one has lost its data.
	Claims []*corev1.PersistentVolumeClaim
	// Group is the engine's reading of the set's pods.
	Group ha.Group
	// Order is the engine's. The default is PrimaryFirst, which at worst stalls, and never loses data.
	Order ha.Order

	// Stopped is what you want.
	Stopped bool
	// Replicas is how many members to start if the memo does not say. The default is 1.
	Replicas int32
	// Memo is the one that the last call returned, or zero.
	Memo Memo
}

// Memo is the little that must outlive a stop, and a crash of your operator. Keep it for as long
// as the volumes, and where a restore brings it back, such as in a ConfigMap; not in status.
type Memo struct {
	_ [0]struct{}

	// Primary is the primary, or was last, in the term or timeline Epoch.
	Primary string `json:"primary,omitempty"`
	Epoch   int64  `json:"epoch,omitempty"`
	// Members is how many ran before the stop. As many start, whatever is wanted since.
	Members int32 `json:"members,omitempty"`
	// Down is set from the first step of a stop to the last step of a start. Meanwhile, your own
	// sync must leave the set's replicas and ordinals alone: see [Memo.Hold].
	Down bool `json:"down,omitempty"`
	// CatchingUp is set from a start until a replica has caught up. Evict nothing meanwhile.
	CatchingUp bool `json:"catchingUp,omitempty"`
	// Chosen is yours to set, to start from another member than the last primary and give up the
	// writes that it lacks. It is cleared once there is a primary.
	Chosen string `json:"chosen,omitempty"`
}

func (m Memo) recorded() record.Memo {
	return record.Memo{Primary: m.Primary, Epoch: m.Epoch, Members: m.Members, Down: m.Down, CatchingUp: m.CatchingUp, Chosen: m.Chosen}
}

func memoOf(m record.Memo) Memo {
	return Memo{Primary: m.Primary, Epoch: m.Epoch, Members: m.Members, Down: m.Down, CatchingUp: m.CatchingUp, Chosen: m.Chosen}
}

// Hold returns a copy of want that your own sync may write, given the memo that [StopStart] has
// just returned. While the memo says Down, the copy has the live set's replicas and ordinals; if
// live is nil, it has no replicas, so that the first start is in order too.
func (m Memo) Hold(want, live *appsv1.StatefulSet) *appsv1.StatefulSet {
	held := want.DeepCopy()
	switch {
	case !m.Down:
	case live == nil:
		held.Spec.Replicas, held.Spec.Ordinals = new(int32(0)), nil
	default:
		held.Spec.Replicas, held.Spec.Ordinals = new(snapshot.StatefulSetOf(live).Range().Replicas), live.Spec.Ordinals.DeepCopy()
	}
	return held
}

// StopStart returns the next step towards a stopped or a running workload: replicas stop before
// the primary, and start only once it is the primary again.
//
// A stop is blocked while it would take down the last good copy of the data on a PVC that is being deleted.
// If the Group has members to probe and no lock or history, and no member is confirmed as the primary, the
// stop goes ahead and the memo forgets the primary: the next start then waits for Memo.Chosen.
//
// Store the memo first, and only then apply the plan. Call again whenever the set, a pod or the
// engine's state changes. The plan only patches the set, or deletes pods that the set is to stop.
func StopStart(w Workload) (plan.Plan, Memo) {
	if w.StatefulSet == nil {
		return w.awaitSet()
	}
	s := w.readOnly()
	p := plan.Plan{Subject: s.Ref.Namespace + "/" + s.Ref.Name}
	now := s.Set.Range()
	switch {
	case s.Memo.Down:
	case now.Start != 0 && now.Replicas > 1: // no stop leaves it so, and a start would add empty members below
		p.Phase, p.Waits = plan.Blocked, []plan.Wait{{
			Reason: plan.InvalidSpec, Target: s.Ref, Blocked: true,
			Message: fmt.Sprintf("spec.ordinals.start of %s is %d, and only a set that counts from 0 can be stopped in order", s.Ref, now.Start),
		}}
		return p, w.Memo
	case now.Start == 0 && now.Replicas > 0:
		s.Memo.Members = now.Replicas // while it runs, its size is the caller's affair
	}
	s.Memo.Members = max(cmp.Or(s.Memo.Members, w.Replicas), 1)
	hasPast := s.Memo.Primary != "" || !s.Volumes.None() && len(s.WithVolumes()) > 0
	s.Initialized = w.Group.Initialized == ha.Yes || w.Group.Initialized == ha.Unknown && hasPast
	s.Memo = ordinals.CurrentMemo(s)

	s.Quorum = s.Memo.Members/2 + 1
	irreplaceable := safety.Irreplaceable(s)
	var d decision.Decision
	switch {
	case w.Stopped && len(irreplaceable) > 0:
		d = decision.Block(lo.Map(irreplaceable, func(m snapshot.Member, _ int) plan.Wait { return safety.LastCopy(s, m.Name) })...)
	case w.Stopped:
		d = ordinals.Stop(s)
	case s.Memo.Down:
		d = ordinals.Start(s)
	}
	memo := d.Edited(record.Component{Memo: s.Memo}).Memo

	p.Phase, p.Waits = cmp.Or(d.Phase, plan.Running), withMemoRemedies(d.Waits)
	switch {
	case d.Scale != nil:
		p.Actions = decision.InStages([]plan.Action{ordinals.Patch(s.Set, *d.Scale)})
	case memo.Down && !p.Blocked():
		p.Actions = w.deletePodsOutOfRange()
	}
	if p.Blocked() {
		p.Phase = plan.Blocked
	}
	return p, memoOf(memo)
}

func withMemoRemedies(waits []plan.Wait) []plan.Wait {
	waits = slices.Clone(waits)
	for i, w := range waits {
		if w.Reason == plan.PrimaryUnknown || w.Reason == plan.PrimaryVolumeMissing {
			waits[i].Remedy = "Set Memo.Chosen to the member to start from. Writes that never reached it are lost."
		}
	}
	return waits
}

func (w Workload) awaitSet() (plan.Plan, Memo) {
	memo := w.Memo
	// Pods that outlive their set are taken back as they run.
	memo.Down = memo.Down || !slices.ContainsFunc(w.Group.Members, func(m ha.Member) bool { return !m.Terminating })
	if w.Stopped && len(w.Group.Members) == 0 {
		return plan.Plan{Subject: "workload", Phase: plan.Stopped}, memo
	}
	return plan.Plan{Subject: "workload", Phase: plan.Creating, Waits: []plan.Wait{{
		Reason: plan.ControllerBehind, Message: "the StatefulSet does not exist yet", Remedy: "Create it as Memo.Hold returns it.",
	}}}, memo
}

// deletePodsOutOfRange does what the controller of a Parallel set would. That of an OrderedReady set stops
// one pod at a time, which lets the next one be promoted, and none while another is not ready.
func (w Workload) deletePodsOutOfRange() []plan.Action {
	set := snapshot.StatefulSetOf(w.StatefulSet)
	if w.StatefulSet.Spec.PodManagementPolicy == appsv1.ParallelPodManagement || !set.Observed() || set.DeletesPVCsWhenScaled() {
		return nil
	}
	pods := lo.Filter(w.Pods, func(pod *corev1.Pod, _ int) bool {
		prefix, ordinal, ok := topology.Ordinal(pod.Name)
		return ok && prefix == set.Name() && pod.Namespace == w.StatefulSet.Namespace && !set.Range().Contains(ordinal)
	})
	const message = "its OrderedReady set would make it wait for the others"
	return decision.DeleteAll(0, snapshot.Sorted(readOnly(pods)), plan.Disruptive, plan.StopMembers, message).Actions
}

func (w Workload) readOnly() snapshot.Workload {
	group := w.Group
	group.Members = slices.SortedFunc(slices.Values(group.Members), func(a, b ha.Member) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	volumes := lo.Map(w.StatefulSet.Spec.VolumeClaimTemplates, func(t corev1.PersistentVolumeClaim, _ int) string { return t.Name })
	probed := len(group.Ask) > 0 || slices.ContainsFunc(group.Members, func(m ha.Member) bool { return m.Report.Err != "" })
	return snapshot.Workload{
		RolesByProbe: probed && !snapshot.GroupOf(group).KeepsHistory(),
		Ref:          objects.RefOf(w.StatefulSet), Set: snapshot.StatefulSetOf(w.StatefulSet), Group: snapshot.GroupOf(group),
		Volumes: snapshot.VolumesOf(volumes, w.Claims), Memo: w.Memo.recorded(), Ordered: w.Order != ha.Together,
	}
}
