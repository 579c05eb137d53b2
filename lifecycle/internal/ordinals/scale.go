// Package ordinals stops and starts a StatefulSet in order, by moving its range of ordinals.
//
// Member k runs alone under `ordinals.start: k, replicas: 1`, whatever k is. So a stop narrows the range
// to the primary and then to nothing, and a start does the reverse:
//
//	running  [0 1 2]
//	stop     [  1  ]  the replicas go, so that none of them can be promoted
//	         [     ]  the primary goes, with the newest data
//	start    [  1  ]  the last primary comes back alone
//	         [0 1 2]  the replicas follow once it is the primary again
//
// The package works on a [snapshot.Workload], and so serves the planner and lifecycle.StopStart alike.
// Its decisions change nothing in the record but the memo.
package ordinals

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// checkedAnnotation holds the generation at which spec.ordinals was written to see whether it stays.
const checkedAnnotation = "ballast.dev/ordinals-checked"

// ScaleTo changes the ordinal range, unless that is done, or would not do what it says. It is
// exclusive either way.
func ScaleTo(w snapshot.Workload, to snapshot.Range, reason plan.Reason, message string) decision.Decision {
	scale := func(to snapshot.Range, reason plan.Reason, message string) decision.Decision {
		return decision.Decision{Verdict: decision.Exclusive, Scale: &decision.Scale{To: to, Reason: reason, Message: message}}
	}
	from := w.Set.Range()
	switch {
	case from == to:
		return decision.WaitFor()
	case from.Drops(to) && w.Set.DeletesPVCsWhenScaled():
		return decision.Block(plan.Wait{
			Reason: plan.ClaimsNotRetained, Target: w.Ref,
			Message: w.Ref.String() + " deletes the PVCs of the pods that it stops",
			Remedy:  "Set its spec.persistentVolumeClaimRetentionPolicy.whenScaled to Retain.",
		})
	case to.Start == 0 || w.Set.HasOrdinals():
		return scale(to, reason, message)
	case w.Set.Annotation(checkedAnnotation) == strconv.FormatInt(w.Set.Generation(), 10):
		return decision.Block(plan.Wait{
			Reason: plan.OrdinalsUnsupported, Target: w.Ref,
			Message: fmt.Sprintf("the API server drops spec.ordinals, so %s cannot run alone", w.MemberName(to.Start)),
			Remedy:  "Upgrade to Kubernetes 1.27 or later.",
		})
	default: // a server that dropped the field would run member 0 in the primary's place
		return scale(from, plan.CheckOrdinals, "check that the server keeps spec.ordinals")
	}
}

// Patch writes the ordinal range and nothing else. Both fields go together, zeros included.
func Patch(set snapshot.StatefulSet, s decision.Scale) plan.Action {
	have, want := set.Metadata(), set.Metadata()
	if s.Reason == plan.CheckOrdinals {
		metav1.SetMetaDataAnnotation(want, checkedAnnotation, strconv.FormatInt(set.Generation(), 10))
	}
	if _, adopted := set.NotedGeneration(); adopted {
		want.Annotations[objects.Generation] = set.NextGeneration()
	}
	metadata := decision.MetadataChanges(have, want)
	spec := decision.Fields{"replicas": s.To.Replicas, "ordinals": decision.Fields{"start": s.To.Start}}
	a := decision.Patch(decision.StageWorkload, set.Object, metadata, spec, s.Reason, s.Message)
	if set.Range().Drops(s.To) {
		a.Stage, a.Risk = decision.StageChildren, plan.Disruptive
	}
	return a
}

// SetRange writes an ordinal range into a StatefulSet that is about to be sent whole.
func SetRange(set *appsv1.StatefulSet, r snapshot.Range) {
	set.Spec.Replicas, set.Spec.Ordinals = new(r.Replicas), &appsv1.StatefulSetOrdinals{Start: r.Start}
}

// AwaitGone returns the waits for pods to go. With none, it is the wait for the StatefulSet controller.
func AwaitGone(w snapshot.Workload, members []snapshot.Member) []plan.Wait {
	if len(members) == 0 {
		return []plan.Wait{AwaitController(w)}
	}
	var waits []plan.Wait
	for _, m := range members {
		waits = append(waits, plan.Wait{Reason: plan.MemberStopping, Target: w.PodRef(m.Name), Message: m.Name + " is stopping"})
	}
	return waits
}

// AwaitController is the wait for the StatefulSet controller, which may be about to create or delete a pod.
func AwaitController(w snapshot.Workload) plan.Wait {
	return plan.Wait{Reason: plan.ControllerBehind, Target: w.Ref, Message: "the StatefulSet controller has not caught up with " + w.Ref.Name}
}
