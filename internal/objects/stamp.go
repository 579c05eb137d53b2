package objects

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
)

// Annotations that Ballast writes. They are a stored format: docs/architecture.md lists them.
const (
	// OwnerUID names the owner that may delete an object.
	OwnerUID = "ballast.dev/owner-uid"
	// Data, on a claim, names the data that it belongs to.
	Data = "ballast.dev/data"
	// Revision, on a pod, is the hash of the template that was rendered for it.
	Revision = "ballast.dev/revision"
	// Sources, on a pod, is a digest of what its restartOn objects held.
	Sources = "ballast.dev/sources"
	// Dependencies, on a pod, is a digest of where its dependencies were.
	Dependencies = "ballast.dev/dependencies"
	// Compatible, on a pod, is a digest of what members must agree on to work together.
	Compatible = "ballast.dev/compatible"
	// HookRun, on a Job, is EVENT/DATA/NUMBER.
	HookRun = "ballast.dev/hook-run"
	// HelperOf is a label. It names the component of a hook's or a proof's pod, which is no member.
	HelperOf = "ballast.dev/helper-of"
	// ManagedAs, on the owner, holds the name and UID under which it was taken on. A restore
	// brings it back beside a new UID.
	ManagedAs = "ballast.dev/managed-as"

	// rendered holds NAME@HASH. With the name in it, a person's copy of an object is not ours.
	rendered = "ballast.dev/rendered"
	// keys lists the labels and annotations that were rendered, so that they can be taken back.
	keys = "ballast.dev/keys"
	// repaired holds a fingerprint of the drift that was last repaired.
	repaired = "ballast.dev/repaired"
)

// Annotate sets one annotation.
func Annotate(o plan.Object, key, value string) {
	o.SetAnnotations(Merged(o.GetAnnotations(), map[string]string{key: value}))
}

// Merged returns a new map with the entries of both. The second wins.
func Merged(base, over map[string]string) map[string]string {
	out := make(map[string]string, len(base)+len(over))
	maps.Copy(out, base)
	maps.Copy(out, over)
	return out
}

// Stamp marks a finished object as rendered for an owner.
func Stamp(o plan.Object, owner types.UID) {
	var foreign []string
	for _, m := range []map[string]string{o.GetLabels(), o.GetAnnotations()} {
		for key := range m {
			if !strings.HasPrefix(key, "ballast.dev/") {
				foreign = append(foreign, key)
			}
		}
	}
	if len(foreign) > 0 {
		slices.Sort(foreign)
		Annotate(o, keys, strings.Join(slices.Compact(foreign), ","))
	}
	Annotate(o, rendered, o.GetName()+"@"+Hash(o))
	Annotate(o, OwnerUID, string(owner))
}

// Stamped reports whether Ballast rendered this very object, for any owner.
func Stamped(o plan.Object) bool {
	return strings.HasPrefix(o.GetAnnotations()[rendered], o.GetName()+"@")
}

// OwnerOf returns the UID of the owner that an object was written for.
func OwnerOf(o plan.Object) types.UID { return types.UID(o.GetAnnotations()[OwnerUID]) }

// Change is why a live object must be written. Its zero value says that it need not be.
type Change struct {
	Reason  plan.Reason
	Message string
	// fingerprint is left on the object by a repair.
	fingerprint string
}

// ChangeFor compares a stamped object with its live counterpart.
//
// A difference that comes straight back after a repair is a webhook's, and is accepted: otherwise
// the two would take turns for ever.
func ChangeFor(want, live plan.Object) Change {
	has := live.GetAnnotations()
	switch {
	case has[rendered] != want.GetAnnotations()[rendered]:
		return Change{Reason: plan.UpdateObject, Message: "apply the spec"}
	case OwnerOf(live) != OwnerOf(want):
		return Change{Reason: plan.AdoptObject, Message: "adopt it from an earlier owner of this name"}
	}
	paths := Differences(want, live)
	fingerprint := Digest(append(paths, strconv.FormatInt(live.GetGeneration(), 10))...)
	switch {
	case len(paths) == 0 && has[repaired] != "": // or the same edit, made again, would pass for a webhook's
		return Change{Reason: plan.RepairDrift, Message: "note that the last repair held"}
	case len(paths) == 0 || has[repaired] == fingerprint:
		return Change{}
	}
	return Change{Reason: plan.RepairDrift, Message: "restore " + strings.Join(paths[:min(len(paths), 3)], ", "), fingerprint: fingerprint}
}

// Apply returns the object to send: want, with what others have added to live.
func (c Change) Apply(want, live plan.Object) plan.Object {
	out := Copy(want)
	switch o := out.(type) {
	case *corev1.Service:
		if l, ok := live.(*corev1.Service); ok {
			o.Spec = serviceOver(o.Spec, *l.Spec.DeepCopy())
		}
	case *corev1.ServiceAccount:
		if l, ok := live.(*corev1.ServiceAccount); ok && len(o.ImagePullSecrets) == 0 {
			o.Secrets, o.ImagePullSecrets = slices.Clone(l.Secrets), slices.Clone(l.ImagePullSecrets)
		}
	}

	labels, annotations := maps.Clone(live.GetLabels()), maps.Clone(live.GetAnnotations())
	for _, key := range append(strings.Split(annotations[keys], ","), keys, repaired) {
		delete(labels, key)
		delete(annotations, key)
	}
	out.SetLabels(Merged(labels, want.GetLabels()))
	out.SetAnnotations(Merged(annotations, want.GetAnnotations()))
	if c.fingerprint != "" {
		Annotate(out, repaired, c.fingerprint)
	}
	if len(want.GetOwnerReferences()) == 0 {
		out.SetOwnerReferences(slices.Clone(live.GetOwnerReferences()))
	}
	out.SetFinalizers(slices.Clone(live.GetFinalizers()))
	out.SetUID(live.GetUID())
	out.SetResourceVersion(live.GetResourceVersion())
	return out
}

// serviceOver keeps what the server allocated. A Service that names no type also keeps whatever
// a person has set to expose it.
func serviceOver(want, live corev1.ServiceSpec) corev1.ServiceSpec {
	if want.Type == "" {
		live.Ports, live.Selector, live.PublishNotReadyAddresses = want.Ports, want.Selector, want.PublishNotReadyAddresses
		return live
	}
	if want.Type != corev1.ServiceTypeExternalName {
		want.ClusterIP, want.ClusterIPs = live.ClusterIP, live.ClusterIPs
	}
	return want
}
