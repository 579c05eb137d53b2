package snapshot

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/podstatus"
)

// RestartedAt is the annotation that `kubectl rollout restart` writes into a pod template.
const RestartedAt = "kubectl.kubernetes.io/restartedAt"

// target is the pod template that the members should run. It follows from the spec and the record:
// it is the spec's, unless that has been rolled back.
type target struct {
	rendered   render.Component
	rolledBack bool
	// lastGood is the template that a rollback would bring back, if one is saved.
	lastGood *corev1.PodTemplateSpec
	// pullCheck is the pod that must pull the new images before the template may change, if any.
	pullCheck *corev1.Pod
	// held says that the StatefulSet keeps its old template, as the new one is unchecked, not fully known, or not due.
	held bool
	// kept says that the StatefulSet is repaired around its old template.
	kept bool
	// setChange is why the StatefulSet must be written. It is costly, and many rules ask.
	setChange objects.Change
}

// nextTarget works the target out, and takes from an earlier state, if there is one, what still holds.
func (c Component) nextTarget(before *state) target {
	if c.built == nil {
		return target{}
	}
	if before != nil && c.sameTargetAs(before) {
		return before.target
	}
	t := target{rendered: c.built.Component}
	if c.spec.OwnTemplate && c.set.Exists() {
		t.rendered.Selector = c.set.set.Spec.Selector
	}
	if c.Valid() && len(c.missingSources) == 0 && !c.unrecorded && !c.entry.Discard && !c.ChangingHands() {
		t.lastGood = c.savedTemplate()
		if t.lastGood != nil && c.entry.Rollback.Failed == c.built.Revision {
			t.rendered.Template, t.rendered.Revision, t.rolledBack = *t.lastGood, c.entry.LastGood, true
		}
		t.pullCheck = c.pullCheckFor(t.rendered)
	}
	t.held = t.pullCheck != nil || len(c.missingSources) > 0 || c.entry.Preset.Current() != c.presetRevision || c.volumeSetChanges()
	switch {
	case t.held || !c.set.Exists():
	case before != nil && !before.target.held && !before.target.rolledBack && !t.rolledBack:
		t.setChange = before.target.setChange
	default:
		t.setChange = objects.ChangeFor(t.rendered.StatefulSet(), c.set.set)
	}
	return t
}

func (s *state) sameTargetAs(other *state) bool {
	a, b := &s.entry, &other.entry
	return s.unrecorded == other.unrecorded && a.Discard == b.Discard && a.Adoption.Labelling == b.Adoption.Labelling && a.Adoption.HandingBack == b.Adoption.HandingBack &&
		a.LastGood == b.LastGood && a.Preset == b.Preset &&
		a.Rollback.Failed == b.Rollback.Failed && bytes.Equal(a.Rollback.Template, b.Rollback.Template) &&
		a.Images.Secrets == b.Images.Secrets && slices.Equal(a.Images.Names, b.Images.Names)
}

func (c Component) savedTemplate() *corev1.PodTemplateSpec {
	if !c.AutoRollback() || c.built.Revision == c.entry.LastGood {
		return nil
	}
	var saved corev1.PodTemplateSpec
	if json.Unmarshal(c.entry.Rollback.Template, &saved) != nil || saved.Annotations[objects.Revision] != c.entry.LastGood {
		return nil
	}
	delete(saved.Annotations, RestartedAt)
	return &saved
}

// TemplateOutdated reports whether the StatefulSet has another pod template than the members should run.
func (c Component) TemplateOutdated() bool {
	return c.built != nil && c.set.Exists() && c.set.TemplateAnnotation(objects.Revision) != c.TargetRevision()
}

// WithTemplateHeld returns the component with a StatefulSet that is to keep its pod template for now.
func (c Component) WithTemplateHeld() Component {
	if !c.TemplateOutdated() {
		return c
	}
	c = c.fork()
	c.target.held, c.target.kept = true, true
	c.target.setChange = objects.ChangeFor(c.setWithoutPVCTemplates(), c.set.set)
	return c
}

func (c Component) setWithoutPVCTemplates() *appsv1.StatefulSet {
	set := c.target.rendered.StatefulSet()
	if c.target.kept {
		set.Spec.Template = *c.set.set.Spec.Template.DeepCopy()
		objects.StampLike(set, c.set.set)
	}
	return set
}

// CanRollBack reports whether the record holds the template of the last known good revision, and the
// spec asks for another.
func (c Component) CanRollBack() bool { return c.target.lastGood != nil }

// Images returns all that the component names, as the record keeps them once they are known to pull.
func (c Component) Images() record.Images { return imagesOf(c.target.rendered) }

func imagesOf(r render.Component) record.Images {
	return record.Images{
		Names:   slices.Sorted(slices.Values(lo.Uniq(pulledNames(r.Images)))),
		Secrets: objects.Hash(r.Template.Spec.ImagePullSecrets),
	}
}

func pulledNames(images []render.Image) []string {
	return lo.Map(images, func(i render.Image, _ int) string { return i.Pulled })
}

// pullCheckFor returns the pod that pulls the images that a change brings, until it has.
func (c Component) pullCheckFor(r render.Component) *corev1.Pod {
	nothingToLose := c.entry.LastGood == "" || len(c.pods) == 0 || !c.set.Exists()
	if nothingToLose || c.in.Spec.Images.SkipProof || c.in.Builder.Images.SkipProof {
		return nil
	}
	want := imagesOf(r)
	unchecked := want.Names
	if want.Secrets == c.entry.Images.Secrets {
		unchecked = lo.Without(unchecked, c.entry.Images.Names...)
	}
	if r.Revision == c.entry.LastGood { // a revert waits for nothing that has run before
		unchecked = lo.Without(unchecked, pulledNames(r.Images[:r.MemberImages])...)
	}
	if len(unchecked) == 0 {
		return nil
	}
	pod := r.Proof(unchecked)
	if check := c.pullCheckOf(pod); len(check.Pending()) == 0 && c.runsData(check) {
		return nil
	}
	return pod
}

// PullCheck is a pod that pulls new images before any member is restarted for them. Until it has,
// the template and every other object that runs pods stay as they are.
type PullCheck struct {
	// Want is the pod as it is rendered, and Live as it was observed.
	Want, Live Pod
}

// PullCheck returns the image pull check, while there are images that it has yet to pull.
func (c Component) PullCheck() (check PullCheck, pending bool) {
	if c.target.pullCheck == nil {
		return PullCheck{}, false
	}
	return c.pullCheckOf(c.target.pullCheck), true
}

func (c Component) pullCheckOf(want *corev1.Pod) PullCheck {
	live, _ := lo.Find(c.helperPods, func(pod Pod) bool { return pod.Name() == want.Name })
	return PullCheck{Want: PodOf(want), Live: live}
}

// Pull is an image that has not arrived.
type Pull struct {
	Image string
	// Error says why it cannot be pulled, if the kubelet has said.
	Error string
}

// Pending returns the images that have not arrived.
func (p PullCheck) Pending() []Pull {
	return lo.FilterMap(p.Want.raw().Spec.Containers, func(c corev1.Container, _ int) (Pull, bool) {
		status := podstatus.Container(p.Live.raw(), c.Name)
		return Pull{Image: c.Image, Error: podstatus.PullError(status)}, !podstatus.Pulled(status)
	})
}
