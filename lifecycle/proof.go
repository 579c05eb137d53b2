package lifecycle

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
)

// trackImages finds the images that a change brings. Until a pod has pulled them, the template
// and every other object that runs pods stay as they are.
func (c *component) trackImages() {
	want := record.Images{
		Names:   slices.Sorted(slices.Values(lo.Uniq(lo.Map(c.built.Images, func(i render.Image, _ int) string { return i.Pulled })))),
		Secrets: objects.Hash(c.built.Template.Spec.ImagePullSecrets),
	}
	unproven := want.Names
	if want.Secrets == c.facts.Images.Secrets {
		unproven = lo.Without(want.Names, c.facts.Images.Names...)
	}
	if c.built.Revision == c.facts.Proven { // a revert waits for nothing that has run before
		unproven = lo.Without(unproven, lo.Map(c.built.Images[:c.built.MemberImages], func(i render.Image, _ int) string { return i.Pulled })...)
	}
	nothingToLose := c.facts.Proven == "" || len(c.pods) == 0 || c.set == nil
	if len(unproven) > 0 && !nothingToLose && !c.desired.Spec.Images.SkipProof && !c.planner.Images.SkipProof {
		c.proof = c.built.Proof(unproven)
		if pod := c.helperPod(c.proof.Name); pod == nil || len(unpulled(pod, len(unproven))) > 0 {
			return
		}
	}
	c.proof, c.facts.Images = nil, want
}

// unpulled returns the indexes of the proof's containers whose image has not arrived.
func unpulled(pod *corev1.Pod, containers int) []int {
	return lo.Reject(lo.Range(containers), func(i, _ int) bool {
		s := statusOf(pod, render.ProofContainer(i))
		// The kubelet gets to these complaints only with the image in hand.
		return s.ImageID != "" || s.State.Waiting != nil && slices.Contains([]string{"CreateContainerError", "CreateContainerConfigError", "RunContainerError"}, s.State.Waiting.Reason)
	})
}

// proving reports a proof that is under way, and has met no trouble yet.
func (c *component) proving() bool {
	if c.proof == nil {
		return false
	}
	pod := c.helperPod(c.proof.Name)
	return pod == nil || !c.overdue(pod.CreationTimestamp.Time) &&
		!slices.ContainsFunc(containerStatuses(pod), func(s corev1.ContainerStatus) bool { return pullError(s) != "" })
}

// prove runs the proof's pod while there is something to prove, and removes every other one.
func (c *component) prove() step {
	wanted := c.proof != nil && !c.desired.Spec.Stopped
	s := removeAll(stageMember, lo.Filter(c.helperPods, func(pod *corev1.Pod, _ int) bool {
		return c.ours(pod) && pod.DeletionTimestamp == nil && (!wanted || pod.Name != c.proof.Name || pod.Status.Phase == corev1.PodFailed)
	}), plan.Safe, plan.RemoveObject, "it has no more to prove")
	if !wanted {
		return step{actions: s.actions}
	}

	pod := c.helperPod(c.proof.Name)
	if pod == nil {
		// One pod without a controller makes `kubectl drain` refuse its whole node, and keeps autoscalers off it.
		pod = c.proof.DeepCopy()
		pod.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: c.Owner.APIVersion, Kind: c.Owner.Kind, Name: c.Owner.Name, UID: c.Owner.UID, Controller: new(true),
		}}
		a := create(stageMember, pod, "prove that the new images pull, before any member is given up for them")
		a.Reason = plan.ProvePull
		return step{actions: append(s.actions, a)}
	}
	next := step{actions: s.actions}
	for _, i := range unpulled(pod, len(c.proof.Spec.Containers)) {
		image, _ := lo.Find(c.built.Images, func(image render.Image) bool { return image.Pulled == c.proof.Spec.Containers[i].Image })
		w := plan.Wait{
			Reason: plan.ProvingPull, Target: objects.RefOf(pod), Since: pod.CreationTimestamp.Time,
			Message: fmt.Sprintf("the image of %s in %s, %s, is being pulled", image.Where, c.name, image),
			Remedy:  fmt.Sprintf("See why with `%s describe pod %s`. To go on without a proof, set images.skipProof.", c.kubectl(), pod.Name),
		}
		if why := pullError(statusOf(pod, render.ProofContainer(i))); why != "" {
			w.Reason, w.Blocked = plan.ImagePullFailed, true
			w.Message = fmt.Sprintf("the image of %s in %s, %s, cannot be pulled: %s", image.Where, c.name, image, why)
			w.Remedy = fmt.Sprintf("No member has been touched. Push the image, or revert the spec. The pull is tried again by itself; to hurry it, run `%s delete pod %s`.", c.kubectl(), pod.Name)
		} else if stuck := unschedulable(pod); stuck != nil {
			w.Message = fmt.Sprintf("%s, which proves that the new images pull, finds no node: %s", pod.Name, stuck.Message)
		}
		next.waits = append(next.waits, w)
	}
	return next
}

func (c *component) helperPod(name string) *corev1.Pod {
	pod, _ := lo.Find(c.helperPods, func(pod *corev1.Pod) bool { return pod.Name == name })
	return pod
}
