package lifecycle

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/ballast-k8s/ballast/plan"
)

// window is the range of ordinals that a StatefulSet runs. Moving it leaves the pods inside it untouched.
type window struct{ start, replicas int32 }

func only(ordinal int32) window { return window{start: ordinal, replicas: 1} }

func windowOf(set *appsv1.StatefulSet) window {
	if set == nil {
		return window{}
	}
	w := window{replicas: 1}
	if set.Spec.Replicas != nil {
		w.replicas = *set.Spec.Replicas
	}
	if set.Spec.Ordinals != nil {
		w.start = set.Spec.Ordinals.Start
	}
	return w
}

func (w window) end() int32 { return w.start + w.replicas }

func (w window) holds(ordinal int32) bool { return w.start <= ordinal && ordinal < w.end() }

// drops reports whether moving on to next takes a pod down.
func (w window) drops(next window) bool {
	return w.replicas > 0 && (w.start < next.start || w.end() > next.end())
}

// move is a change of window, with its reason.
type move struct {
	to      window
	reason  plan.Reason
	message string
}

// ordinalsChecked holds the generation at which spec.ordinals was written to see whether it stays.
const ordinalsChecked = "ballast.dev/ordinals-checked"

// moveTo changes the window, unless that is done, or would not do what it says.
func (s sequence) moveTo(to window, reason plan.Reason, message string) step {
	from := windowOf(s.set)
	switch {
	case from == to:
		return step{claims: true}
	case from.drops(to) && deletesClaimsWhenScaled(s.set):
		return block(plan.Wait{
			Reason: plan.ClaimsNotRetained, Target: s.ref,
			Message: s.ref.String() + " deletes the claims of the pods that it stops",
			Remedy:  "Set its spec.persistentVolumeClaimRetentionPolicy.whenScaled to Retain.",
		})
	case to.start == 0 || s.set != nil && s.set.Spec.Ordinals != nil:
		return step{claims: true, move: &move{to, reason, message}}
	case s.set != nil && s.set.Annotations[ordinalsChecked] == strconv.FormatInt(s.set.Generation, 10):
		return block(plan.Wait{
			Reason: plan.OrdinalsUnsupported, Target: s.ref,
			Message: fmt.Sprintf("the API server drops spec.ordinals, so %s cannot run alone", s.member(to.start)),
			Remedy:  "Upgrade to Kubernetes 1.27 or later.",
		})
	default: // a server that dropped the field would run member 0 in the primary's place
		return step{claims: true, move: &move{from, plan.CheckOrdinals, "check that the server keeps spec.ordinals"}}
	}
}

func deletesClaimsWhenScaled(set *appsv1.StatefulSet) bool {
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	return policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}

// patch writes the window and nothing else. Both fields go together, zeros included.
func (m move) patch(set *appsv1.StatefulSet) plan.Action {
	var metadata fields
	if m.reason == plan.CheckOrdinals {
		metadata = fields{"annotations": fields{ordinalsChecked: strconv.FormatInt(set.Generation, 10)}}
	}
	a := patch(stageWorkload, set, metadata, fields{"replicas": m.to.replicas, "ordinals": fields{"start": m.to.start}}, m.reason, m.message)
	if windowOf(set).drops(m.to) {
		a.Stage, a.Risk = stageUpkeep, plan.Disruptive
	}
	return a
}

// caughtUp reports whether the StatefulSet controller has acted on the set as it now stands.
func caughtUp(set *appsv1.StatefulSet) bool {
	return set != nil && set.Status.ObservedGeneration >= set.Generation
}
