package lifecycle

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
)

// Workload is a StatefulSet that you manage yourself. Read all of it from the API server, not
// from a cache, and the engine's state last.
type Workload struct {
	_ [0]func()

	StatefulSet *appsv1.StatefulSet
	// Claims must include those of the set's members. A member without one has lost its data.
	Claims []*corev1.PersistentVolumeClaim
	// Group is the engine's reading of the set's pods.
	Group ha.Group
	// Order is the engine's. The default is PrimaryFirst.
	Order ha.Order

	// Stopped is what you want.
	Stopped bool
	// Replicas is how many members to start if the memo does not say. The default is 1.
	Replicas int32
	// Memo is the one that the last call returned, or zero.
	Memo Memo
}

// Memo is the little that must outlive a stop, and a crash of your operator. Keep it where a
// restore brings it back, such as in an annotation; not in status.
type Memo struct {
	// Primary leads, or led last, in the term or timeline Epoch.
	Primary string `json:"primary,omitempty"`
	Epoch   int64  `json:"epoch,omitempty"`
	// Members is how many ran before the stop. As many start, whatever is wanted since.
	Members int32 `json:"members,omitempty"`
	// Down is set from the first step of a stop to the last step of a start. Meanwhile, your own
	// sync must leave the set's replicas and ordinals alone.
	Down bool `json:"down,omitempty"`
	// CatchingUp is set from a start until a replica has caught up. Evict nothing meanwhile.
	CatchingUp bool `json:"catchingUp,omitempty"`
	// Chosen is yours to set, to start from another member than the last primary and give up the
	// writes that it lacks. It is cleared once a member leads.
	Chosen string `json:"chosen,omitempty"`
}

// StopStart returns the next step towards a stopped or a running workload: replicas stop before
// the primary, and start only once it leads again.
//
// Store the memo first, and only then apply the plan. Call again whenever the set, a pod or the
// engine's state changes. The plan never does more than patch the set's replicas and ordinals.
func StopStart(w Workload) (plan.Plan, Memo) {
	if w.StatefulSet == nil {
		return plan.Plan{Phase: plan.Blocked, Waits: []plan.Wait{{Reason: plan.InvalidSpec, Message: "Workload.StatefulSet is nil", Blocked: true}}}, w.Memo
	}
	memo := record.Memo(w.Memo)
	s := w.sequence(&memo)
	if now := windowOf(s.set); !memo.Down && now.start == 0 && now.replicas > 0 {
		memo.Members = now.replicas // while it runs, its size is the caller's affair
	}
	memo.Members = max(cmp.Or(memo.Members, w.Replicas), 1)
	s.initialized = w.Group.Initialized == ha.Yes || w.Group.Initialized == ha.Unknown && (memo.Primary != "" || len(s.volumes) > 0 && len(s.withVolumes()) > 0)
	s.remember()

	var next step
	switch {
	case w.Stopped:
		next = s.stop()
	case memo.Down:
		next = s.start()
	}

	p := plan.Plan{Subject: s.ref.Namespace + "/" + s.ref.Name, Phase: cmp.Or(next.phase, plan.Running), Waits: next.waits}
	if next.move != nil {
		p.Actions = []plan.Action{next.move.patch(s.set)}
		p.Actions[0].Stage = 0
	}
	for i, wait := range p.Waits {
		if wait.Reason == plan.PrimaryUnknown || wait.Reason == plan.PrimaryVolumeMissing {
			p.Waits[i].Remedy = "Set Memo.Chosen to the member to start from. Writes that never reached it are lost."
		}
	}
	if p.Blocked() {
		p.Phase = plan.Blocked
	}
	return p, Memo(memo)
}

func (w Workload) sequence(memo *record.Memo) sequence {
	s := sequence{ref: objects.RefOf(w.StatefulSet), set: w.StatefulSet, group: w.Group, memo: memo, ordered: w.Order != ha.Together, claims: claimsByName(w.Claims)}
	s.group.Members = slices.SortedFunc(slices.Values(w.Group.Members), func(a, b ha.Member) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	for _, template := range w.StatefulSet.Spec.VolumeClaimTemplates {
		s.volumes = append(s.volumes, template.Name)
	}
	return s
}
