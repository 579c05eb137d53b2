package ordinals

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Start runs the last primary alone until it is the primary again. No timeout lets a replica go first:
// it would be promoted without the newest writes. Start passes once every member is to run.
func Start(w snapshot.Workload) decision.Decision {
	switch {
	// The start is over when its last write is observed, not when that is planned: it may never land.
	case w.Set.Range() == w.All() && w.Memo.Chosen == "" && (!w.Ordered || w.Group.HasPrimary() || w.Memo.CatchingUp):
		return decision.Record("that "+w.Ref.Name+" has been started", func(e *record.Component) { e.Memo.Down = false })
	case w.Ordered:
		return startPrimaryFirst(w).In(w.StartPhase())
	default:
		return startTogether(w).In(w.StartPhase())
	}
}

func startTogether(w snapshot.Workload) decision.Decision {
	kept := len(w.WithVolumes())
	switch {
	case !w.Initialized || len(w.Running()) > 0:
	case kept == 0:
		return decision.Block(DataMissing(w, "every member's PVCs are gone"))
	// A restore may be about to bring the rest. Empty members would take their names, and outvote the data.
	case 2*kept < int(w.Memo.Members) && w.Memo.Chosen == "":
		return decision.Block(plan.Wait{
			Reason: plan.PrimaryVolumeMissing, Target: w.Ref,
			Message: fmt.Sprintf("only %d of the %d members of %s have their volumes, so empty ones would be the majority",
				kept, w.Memo.Members, w.Ref.Name),
		})
	}
	return ScaleTo(w, w.All(), plan.StartMembers, "start "+decision.Count(w.Memo.Members, "member"))
}

func startPrimaryFirst(w snapshot.Workload) decision.Decision {
	first, known := w.PrimaryOrdinal()
	if !known && w.Initialized && w.Memo.Members > 1 {
		return decision.Block(primaryUnknown(w))
	}
	name, now := w.MemberName(first), w.Set.Range()
	member, exists := w.Group.Member(name)
	primary, _ := w.Group.Primary()

	switch {
	case primary.Name == name && now.Contains(first) && w.Set.Observed():
		return startReplicas(w, name)
	case primary.Name == name && now.Contains(first):
		return decision.WaitFor(AwaitController(w))
	case !exists && w.Initialized && !w.HasVolumes(first):
		return ScaleTo(w, snapshot.Range{}, plan.StopMembers, "hold every member back").
			And(decision.Block(primaryLost(w, first, "has lost its volume")))
	case len(others(w, first)) > 0 && (!exists || member.Terminating):
		// One of them may yet be promoted, and then that one goes first.
		return ScaleTo(w, snapshot.Range{}, plan.StopMembers, "stop the members that would run before "+name).
			And(decision.WaitFor(AwaitGone(w, others(w, first))...))
	// A failed probe is no reason to stop replicas that have been started.
	case now != snapshot.Only(first) && (now != w.All() || !member.Unconfirmed() || w.Memo.Chosen != ""):
		why := lo.Ternary(w.Initialized, "has the newest data", "will be the first primary")
		return decision.Record("that "+name+" starts first", func(e *record.Component) { e.Memo.Primary = name }).
			And(ScaleTo(w, snapshot.Only(first), plan.StartPrimary, "start "+name+" alone, as it "+why))
	case exists && w.Initialized && w.Group.Empty(member):
		return decision.Block(primaryLost(w, first, "is empty"))
	case member.Unconfirmed():
		return decision.WaitFor(plan.Wait{
			Reason: plan.ProbeFailed, Target: w.PodRef(name), Since: member.Created,
			Message: "the operator cannot ask " + name + " whether it is the primary, and the others wait for that",
			Remedy:  "The operator must be able to reach its pod: " + member.Err,
		})
	default:
		return decision.WaitFor(plan.Wait{
			Reason: plan.PrimaryNotLeading, Target: w.PodRef(name), Since: member.Created,
			Message: name + " is not the primary yet, and the others wait for it",
		})
	}
}

func startReplicas(w snapshot.Workload, primary string) decision.Decision {
	behind := w.Memo.Members > 1 && len(w.WithVolumes()) > 1
	sentence := lo.Ternary(behind, "that the replicas have yet to catch up", "that no replica has to catch up")
	message := fmt.Sprintf("start %s, now that %s is the primary", decision.Count(w.Memo.Members-1, "replica"), primary)
	return decision.Record(sentence, func(e *record.Component) { e.Memo.CatchingUp = behind }).
		And(ScaleTo(w, w.All(), plan.StartReplicas, message))
}

func primaryUnknown(w snapshot.Workload) plan.Wait {
	if len(w.WithVolumes()) == 0 {
		return DataMissing(w, "every member's PVCs are gone")
	}
	return plan.Wait{
		Reason: plan.PrimaryUnknown, Target: w.Ref,
		Message: "nothing says which member of " + w.Ref.Name + " was the primary last, and so has the newest data",
	}
}

func primaryLost(w snapshot.Workload, primary int32, what string) plan.Wait {
	name := w.MemberName(primary)
	if w.Volumes.None() || len(lo.Without(w.WithVolumes(), primary)) == 0 {
		return DataMissing(w, fmt.Sprintf("%s %s, and no other member has a volume", name, what))
	}
	return plan.Wait{
		Reason: plan.PrimaryVolumeMissing, Target: w.PodRef(name),
		Message: fmt.Sprintf("%s was the primary last, and %s; another member may lack the newest writes", name, what),
	}
}

// DataMissing is the wait for data that existed, and of which no copy is left.
func DataMissing(w snapshot.Workload, why string) plan.Wait {
	return plan.Wait{Reason: plan.DataMissing, Target: w.Ref, Message: fmt.Sprintf("%s was initialized, but %s", w.Ref.Name, why)}
}

// PreviewStart returns the steps of a start of every member.
func PreviewStart(c snapshot.Component) []plan.Action {
	w := c.Workload()
	first, _ := w.PrimaryOrdinal()
	var steps []plan.Action
	for ordinal := range w.Memo.Members {
		start := func(risk plan.Risk, reason plan.Reason, message string) plan.Action {
			return decision.PodStep(c, plan.Create, w.MemberName(ordinal), risk, reason, message)
		}
		switch {
		case !w.Ordered || ordinal != first:
			steps = append(steps, start(plan.Safe, plan.StartMembers, "start it"))
		case w.Memo.Chosen != "":
			steps = slices.Insert(steps, 0, start(plan.DestroysData, plan.StartPrimary, "start it first; writes that never reached it are lost"))
		default:
			steps = slices.Insert(steps, 0, start(plan.Safe, plan.StartPrimary, "start it first, as the primary"))
		}
	}
	return steps
}
