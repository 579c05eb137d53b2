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
	// OwnerUID is the UID of the owner that may delete an object.
	OwnerUID = "ballast.dev/owner-uid"
	// Data, on a PVC, identifies the data that the PVC belongs to.
	Data = "ballast.dev/data"
	// DefaultClass, on a PVC template, says that it was rendered without a storage class.
	DefaultClass = "ballast.dev/default-class"
	// Revision, on a pod, is the hash of the template that was rendered for it.
	Revision = "ballast.dev/revision"
	// Sources, on a pod, is a digest of the content of its restartOn objects.
	Sources = "ballast.dev/sources"
	// Dependencies, on a pod, is a digest of its dependencies' addresses and ports.
	Dependencies = "ballast.dev/dependencies"
	// Compatible, on a pod, is a digest of what members must agree on to work together.
	Compatible = "ballast.dev/compatible"
	// Renewal, on a pod, is the fingerprint of a certificate that the member has yet to be seen to serve.
	Renewal = "ballast.dev/renewal"
	// UpstreamLogin, on a proxy's pod, is a digest of the passwords that its upstream last rotated to.
	UpstreamLogin = "ballast.dev/upstream-login"
	// KeepsOff, on a helper pod, names the member that it keeps off its node.
	KeepsOff = "ballast.dev/keeps-off"
	// Repository, on a pod, is a digest of the one that it archives its log to.
	Repository = "ballast.dev/repository"
	// BackupRun, on a Job and its pod, says in JSON what it does with a repository.
	BackupRun = "ballast.dev/backup-run"
	// HookRun, on a Job, is EVENT/DATA/NUMBER.
	HookRun = "ballast.dev/hook-run"
	// HelperOf is a label on the pod of a hook or of an image pull check. It names the component, of
	// which that pod is not a member.
	HelperOf = "ballast.dev/helper-of"
	// ManagedAs, on the owner, holds the name and UID that the owner had when Ballast began to manage
	// it. After a restore from a backup, it no longer matches the owner's UID.
	ManagedAs = "ballast.dev/managed-as"

	// ChildrenIn and LabelDomain, on the owner, hold the cluster's namespace and domain unless they are the defaults.
	ChildrenIn  = "ballast.dev/children-in"
	LabelDomain = "ballast.dev/domain"
	// Relabelled, on a pod, says that it ran the StatefulSet's template when only that template's metadata changed.
	Relabelled = "ballast.dev/relabelled"
	// Generation, on an adopted StatefulSet, is the highest generation that Ballast's last write can have led to.
	Generation = "ballast.dev/generation"
	// WithMembers marks a Deployment that stops and starts with its component.
	WithMembers = "ballast.dev/with-members"

	// Rendered holds NAME@HASH. It includes the name so that a user's copy of an object
	// does not count as managed.
	Rendered = "ballast.dev/rendered"
	// keysAnnotation lists the rendered labels and annotations, so that they can be removed once they
	// are no longer rendered.
	keysAnnotation = "ballast.dev/keys"
	// fieldsAnnotation lists the rendered fields of the spec, for the same purpose; see fields.go.
	fieldsAnnotation = "ballast.dev/fields"
	// Repaired holds a fingerprint of the drift that was last repaired.
	Repaired = "ballast.dev/repaired"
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

// Stamp annotates an object with the hash of its content and with its owner's UID. The object must
// not be modified afterwards.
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
		Annotate(o, keysAnnotation, strings.Join(slices.Compact(foreign), ","))
	}
	Annotate(o, Rendered, o.GetName()+"@"+Hash(o))
	Annotate(o, OwnerUID, string(owner))
}

// StampLike gives an object the stamp of its live counterpart, so that only drift calls for a write.
func StampLike(o, live plan.Object) {
	Annotate(o, Rendered, live.GetAnnotations()[Rendered])
}

// Stamped reports whether Ballast rendered this object under its current name, for any owner.
func Stamped(o plan.Object) bool {
	return strings.HasPrefix(o.GetAnnotations()[Rendered], o.GetName()+"@")
}

// OwnerOf returns the UID of the owner that an object was written for.
func OwnerOf(o plan.Object) types.UID { return types.UID(o.GetAnnotations()[OwnerUID]) }

// Change says why a live object must be written. The zero value means that it is up to date.
type Change struct {
	Reason  plan.Reason
	Message string
	// Accepted names the fields that differ although they have been repaired. It comes with no Reason.
	Accepted string

	// fingerprint identifies the drift. A repair stores it on the object.
	fingerprint string
}

// ChangeFor compares a stamped object with its live counterpart.
//
// A difference that returns immediately after a repair comes from a mutating webhook, and is
// accepted. Otherwise Ballast and the webhook would undo each other's changes forever.
func ChangeFor(want, live plan.Object) Change {
	has := live.GetAnnotations()
	switch {
	case has[Rendered] != want.GetAnnotations()[Rendered]:
		return Change{Reason: plan.UpdateObject, Message: "apply the spec"}
	case OwnerOf(live) != OwnerOf(want):
		return Change{Reason: plan.AdoptObject, Message: "adopt it from an earlier owner of this name"}
	}
	paths := Differences(want, live)
	fingerprint := Digest(append(paths, strconv.FormatInt(live.GetGeneration(), 10))...)
	switch {
	case len(paths) == 0 && has[Repaired] != "":
		// Clear the fingerprint, or the same manual edit made again would be mistaken for a webhook's.
		return Change{Reason: plan.RepairDrift, Message: "note that the last repair held"}
	case len(paths) == 0:
		return Change{}
	}
	fields := strings.Join(paths[:min(len(paths), 3)], ", ")
	if has[Repaired] == fingerprint {
		return Change{Accepted: fields}
	}
	return Change{Reason: plan.RepairDrift, Message: "restore " + fields, fingerprint: fingerprint}
}

// Apply returns the object to send: want, with what others have added to live.
func (c Change) Apply(want, live plan.Object) plan.Object {
	out := withOthersFields(want, live)
	account, isAccount := out.(*corev1.ServiceAccount)
	if l, ok := live.(*corev1.ServiceAccount); ok && isAccount && len(account.ImagePullSecrets) == 0 {
		account.Secrets, account.ImagePullSecrets = slices.Clone(l.Secrets), slices.Clone(l.ImagePullSecrets)
	}
	labels, annotations := maps.Clone(live.GetLabels()), maps.Clone(live.GetAnnotations())
	for _, key := range append(strings.Split(annotations[keysAnnotation], ","), keysAnnotation, fieldsAnnotation, commonAnnotation, Repaired) {
		delete(labels, key)
		delete(annotations, key)
	}
	out.SetLabels(Merged(labels, want.GetLabels()))
	out.SetAnnotations(Merged(annotations, out.GetAnnotations()))
	if c.fingerprint != "" {
		Annotate(out, Repaired, c.fingerprint)
	}
	if len(want.GetOwnerReferences()) == 0 {
		out.SetOwnerReferences(slices.Clone(live.GetOwnerReferences()))
	}
	out.SetFinalizers(slices.Clone(live.GetFinalizers()))
	out.SetUID(live.GetUID())
	out.SetResourceVersion(live.GetResourceVersion())
	return out
}
