package snapshot

import (
	"slices"
	"strconv"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
	"github.com/ballast-k8s/ballast/plan"
)

// A listing shows only what has the cluster's label. The objects of a StatefulSet that is being adopted or handed
// back may lack it, and so do the PVCs and the state that somebody else's templates make later. Those are read by name.

// AdoptUID returns the UID of the StatefulSet that the spec asks to adopt, or "".
func (c Component) AdoptUID() types.UID { return lo.FromPtr(c.spec.Adopt).UID }

// WantsHandBack reports whether a valid spec asks to undo the adoption.
func (c Component) WantsHandBack() bool { return c.Valid() && lo.FromPtr(c.spec.Adopt).HandBack }

// adoptable reports whether the spec asks for an adoption, and nothing shows that there has been one.
func (c Component) adoptable() bool {
	adopted := slices.ContainsFunc(c.labelled[c.name], func(o Object) bool { return o.Kind() == objects.StatefulSet || o.Kind() == objects.Claim })
	return c.spec.Adopt != nil && !c.recorded && !adopted && !c.Deleting()
}

// AwaitsAdoption reports whether the component's StatefulSet is still, or again, somebody else's.
func (c Component) AwaitsAdoption() bool { return c.unrecorded && c.adoptable() }

// ChangingHands reports whether an adoption or a hand-back is under way, so that only some objects have the labels.
func (c Component) ChangingHands() bool {
	return c.entry.Adoption.Labelling || c.entry.Adoption.HandingBack
}

// readsAll reports whether all of the component's objects are read by name, and count whatever their labels.
func (c Component) readsAll() bool {
	stored := c.stored.Components[c.name].Adoption
	return stored.Labelling || stored.HandingBack || c.adoptable() && c.Valid() && !c.WantsHandBack()
}

// namedRefs names the objects that are the component's even without its labels.
func (c Component) namedRefs() []plan.Ref {
	var refs []plan.Ref
	all, adoption := c.readsAll(), c.entry.Adoption
	if c.entry.Kept || !c.entry.OwnTemplate {
		return nil
	}
	for _, state := range c.entry.State {
		refs = append(refs, c.Ref(state.Kind, state.Name))
	}
	if !all && !adoption.Begun() {
		return refs
	}
	refs = append(refs, c.SetRef())
	for ordinal := range min(c.Size(), blueprint.MaxMembers) {
		for _, volume := range c.entry.Volumes {
			refs = append(refs, c.Ref(objects.Claim, c.binding.PVC(volume, ordinal)))
		}
	}
	if !all {
		return refs
	}
	set := StatefulSetOf(find[*appsv1.StatefulSet](c.Cluster, c.SetRef()))
	for ordinal := range min(max(c.Size(), set.Range().End()), blueprint.MaxMembers) {
		refs = append(refs, c.PodRef(c.binding.Member(ordinal)))
	}
	if !adoption.Begun() {
		return slices.Concat(refs, []plan.Ref{c.PDBRef()}, c.embeddersRefs())
	}
	return append(refs, lo.Map(adoption.Originals().Others, func(o record.Object, _ int) plan.Ref { return c.Ref(o.Kind, o.Name) })...)
}

// adoptionNeeds asks for those that no listing has shown. A cached read also has one watched until it appears.
func (c Component) adoptionNeeds() []plan.Need {
	return lo.FilterMap(c.namedRefs(), func(ref plan.Ref, _ int) (plan.Need, bool) {
		return plan.Need{Ref: ref, From: lo.Ternary(c.readsAll(), plan.Live, plan.Cached)}, !c.HasLabel(c.Object(ref))
	})
}

// Named returns those of the objects that are the component's by name which exist, labelled or not.
func (c Component) Named() []Object {
	return lo.FilterMap(c.namedRefs(), func(ref plan.Ref, _ int) (Object, bool) { return c.Object(ref), c.Object(ref).Exists() })
}

// gatherUnlabelled adds what gather has not found by its labels. It is a part of [Take].
func (c Component) gatherUnlabelled() {
	if c.readsAll() || c.entry.Adoption.Begun() && c.spec.Adopt != nil {
		c.set = StatefulSetOf(find[*appsv1.StatefulSet](c.Cluster, c.SetRef()))
	}
	if !c.readsAll() {
		return
	}
	for _, o := range c.Named() {
		pod, isPod := o.object.(*corev1.Pod)
		pvc, isPVC := o.object.(*corev1.PersistentVolumeClaim)
		switch {
		case c.binding.Selects(o):
		case isPod:
			c.pods = append(c.pods, PodOf(pod))
		case isPVC && !c.IsEmbedders(o.Ref()):
			c.pvcs = append(c.pvcs, pvcOf(pvc))
		case c.IsState(o):
			c.engineState = append(c.engineState, o)
		}
	}
}

// IsState reports whether an object has the name of one in which the members keep their shared state.
func (c Component) IsState(o Object) bool {
	return slices.Contains(c.entry.State, record.Object{Kind: o.Kind(), Name: o.Name()})
}

// Contested reports whether someone else has changed an adopted StatefulSet since Ballast last wrote it. Each of
// those writes notes the generation that it leads to, and a rewrite of the whole object drops that note.
func (c Component) Contested() bool {
	if c.spec.Adopt == nil || !c.entry.Adoption.Begun() || !c.set.Exists() || c.set.Terminating() {
		return false
	}
	if noted, has := c.set.NotedGeneration(); has {
		return c.set.Generation() > noted
	}
	found := c.entry.Adoption.Originals().Set
	return !c.entry.Adoption.Labelling || found.UID != c.set.UID() || found.Generation != c.set.Generation()
}

// NotedGeneration returns the number in the annotation [objects.Generation].
func (s StatefulSet) NotedGeneration() (generation int64, noted bool) {
	generation, err := strconv.ParseInt(s.Annotation(objects.Generation), 10, 64)
	return generation, err == nil
}

// NextGeneration returns that annotation's value for a write of the spec.
func (s StatefulSet) NextGeneration() string { return strconv.FormatInt(s.Generation()+1, 10) }

// WrittenTemplate returns the spec's pod template as it is before the image policy, and whether that changes it.
func (c Component) WrittenTemplate() (t corev1.PodTemplateSpec, mirrored bool) {
	t = *c.built.Template.DeepCopy()
	for _, containers := range [][]corev1.Container{t.Spec.InitContainers, t.Spec.Containers} {
		for i, container := range containers {
			containers[i].Image = c.Image(container.Image).Written
			mirrored = mirrored || containers[i].Image != container.Image
		}
	}
	return t, mirrored
}

// succeed gives a StatefulSet that replaces an adopted one what that had, and the spec does not say.
func succeed(set *appsv1.StatefulSet, found appsv1.StatefulSet) {
	set.Labels, set.Annotations = objects.Merged(found.Labels, set.Labels), objects.Merged(found.Annotations, set.Annotations)
	set.Annotations[objects.Generation] = "1"
	set.Spec.Selector, set.Spec.RevisionHistoryLimit = found.Spec.Selector, found.Spec.RevisionHistoryLimit
	for _, old := range found.Spec.VolumeClaimTemplates {
		i := slices.IndexFunc(set.Spec.VolumeClaimTemplates, func(t corev1.PersistentVolumeClaim) bool { return t.Name == old.Name })
		if i < 0 {
			continue
		}
		t := &set.Spec.VolumeClaimTemplates[i]
		t.Labels, t.Annotations = objects.Merged(old.Labels, t.Labels), objects.Merged(old.Annotations, t.Annotations)
		old.Spec.Resources.Requests, old.Spec.StorageClassName = t.Spec.Resources.Requests, t.Spec.StorageClassName
		t.Spec = old.Spec
	}
}
