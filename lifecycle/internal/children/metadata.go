package children

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// writes reports whether one of the actions changes an object. A second guarded write of it would fail.
func writes(actions []plan.Action, ref plan.Ref) bool {
	return slices.ContainsFunc(actions, func(a plan.Action) bool { return a.Target == ref && a.Call == nil })
}

// commonMetadata patches the objects that are never rendered again: pods, PVCs, Jobs, generated Secrets and the
// engine's state. It leaves those that the plan writes anyway to the next one.
func commonMetadata(c snapshot.Component, planned []plan.Action) []plan.Action {
	const message = "give it the common metadata"
	var actions []plan.Action
	common, ofState, secrets := c.Common(), forState(c), c.FilledSecrets()
	for _, o := range c.Labelled(c.Name()) {
		isState := c.IsState(o)
		wanted := lo.Ternary(isState, ofState, common)
		if o.HasCommon(wanted) {
			continue
		}
		pod := c.Pod(o.Name())
		isMember := o.Kind() == objects.Pod && pod.Exists() && c.Binding().IsMember(o.Name())
		ours := isMember || isState || c.IsMemberPVC(o) || c.IsHelper(o) || slices.Contains(secrets, o)
		if !ours || o.Terminating() || writes(planned, o.Ref()) {
			continue
		}
		want := o.Metadata()
		objects.SetCommon(want, wanted)
		switch patch := decision.Relabel(decision.StageChildren, o, want, plan.UpdateObject, message); {
		case len(patch) == 0:
		case !isMember:
			actions = append(actions, decision.Alone(patch...)...)
		case c.FromOtherTemplate(pod):
			actions = append(actions, patch...)
		default: // the template gets the same change next, and so another hash
			metav1.SetMetaDataAnnotation(want, objects.Relabelled, "true")
			actions = append(actions, decision.Relabel(decision.StageChildren, o, want, plan.UpdateObject, message)...)
		}
	}
	return actions
}

// forState returns the common metadata for an engine's state. Engines keep that in annotations without a prefix.
// The recommended labels are left out, as each would cost a write at every creation.
func forState(c snapshot.Component) topology.Metadata {
	common := c.SpecMetadata()
	common.Annotations = lo.PickBy(common.Annotations, func(key, _ string) bool { return strings.Contains(key, "/") })
	return common
}

// ownerReferences gives the owner the objects that are safe to collect, and takes it off any that no longer is.
// A foreground deletion collects them at once, so none may be data, or be needed until the members have stopped.
func ownerReferences(c snapshot.Component, planned []plan.Action) []plan.Action {
	if !c.WantsOwnerReferences() {
		return nil
	}
	var actions []plan.Action
	inUse, owner := c.InUse(), c.ControllerReference()
	needed := []objects.Kind{objects.Secret, objects.Claim, objects.StatefulSet, objects.ServiceAccount, objects.Role, objects.RoleBinding, "networking.k8s.io/v1/NetworkPolicy"}
	for _, ref := range c.RenderedRefs() {
		o := c.Object(ref)
		if !c.Manages(o) || o.Terminating() || writes(planned, ref) {
			continue
		}
		dispensable := c.IsEmbedders(ref) && !slices.Contains(needed, o.Kind()) && !c.IsBackup(o) && !inUse(o) &&
			ref != c.Ref(objects.Service, c.MainService()) && ref != c.Ref(objects.Service, c.RenderedSet().Spec.ServiceName)
		safe := (dispensable || ref == c.PDBRef() || c.StartsWithout(ref)) && c.Termination() != topology.DoNotTerminate
		want := o.Metadata()
		has := slices.ContainsFunc(want.OwnerReferences, func(r metav1.OwnerReference) bool { return r.UID == owner.UID })
		switch {
		case safe && !has && metav1.GetControllerOfNoCopy(want) == nil:
			want.OwnerReferences = append(want.OwnerReferences, owner)
		case !safe && has && !c.RendersOwnerReferences(ref):
			want.OwnerReferences = slices.DeleteFunc(want.OwnerReferences, func(r metav1.OwnerReference) bool { return r.UID == owner.UID })
		}
		actions = append(actions, decision.Relabel(decision.StageChildren, o, want, plan.UpdateObject, "keep the ownerReference only while garbage collection may safely delete it")...)
	}
	return decision.Alone(actions...)
}
