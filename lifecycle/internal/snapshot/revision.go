package snapshot

import (
	"cmp"
	"path"
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
)

// SpecRevision returns the hash of the pod template that a valid spec renders, rolled back or not.
func (c Component) SpecRevision() string { return c.built.Revision }

// TargetRevision returns the hash of the pod template that the members should run.
func (c Component) TargetRevision() string { return c.target.rendered.Revision }

// RolledBack reports whether the members are to run the last known good template in place of the spec's.
func (c Component) RolledBack() bool { return c.target.rolledBack }

// ParametersHash returns the hash of the engine's parameters in the spec.
func (c Component) ParametersHash() string { return objects.Hash(c.spec.Parameters) }

// SetChange says why the StatefulSet must be written to match what is rendered, if it must.
func (c Component) SetChange() objects.Change { return c.target.setChange }

// TemplateCurrent reports whether a pod that is created now gets the template that it should run.
func (c Component) TemplateCurrent() bool {
	return c.set.Observed() && !c.target.held && c.target.setChange.Reason == ""
}

// Updated reports whether a pod runs the template that it should. It goes by the hash of what was rendered,
// as webhooks and runtimes rewrite a pod's own fields.
func (c Component) Updated(pod Pod) bool {
	if c.built == nil || !c.set.Exists() || c.ChangingHands() {
		return true
	}
	return pod.Revision() == c.target.rendered.Revision && (!c.TemplateCurrent() || !c.FromOtherTemplate(pod))
}

// FromOtherTemplate finds a pod that was made while someone had tampered with the template, which our hash knows
// nothing of. The controller's hash does, but an upgrade of Kubernetes may change that one for every pod. So the
// pod must also lack something that the template has. A webhook may have moved its images to another registry.
func (c Component) FromOtherTemplate(pod Pod) bool {
	has := pod.Label(appsv1.StatefulSetRevisionLabel)
	if !pod.Exists() || !c.set.Exists() || has == cmp.Or(c.set.set.Status.UpdateRevision, has) || pod.Annotation(objects.Relabelled) != "" {
		return false
	}
	withoutRegistries := func(spec *corev1.PodSpec) *corev1.Pod {
		out := &corev1.Pod{Spec: *spec.DeepCopy()}
		for _, containers := range [][]corev1.Container{out.Spec.InitContainers, out.Spec.Containers} {
			for i := range containers {
				containers[i].Image = path.Base(containers[i].Image)
			}
		}
		return out
	}
	return len(objects.Differences(withoutRegistries(&c.set.set.Spec.Template.Spec), withoutRegistries(&pod.pod.Spec))) > 0
}

// RestartRequested reports whether a person wants a member restarted, by a request or by
// `kubectl rollout restart`.
func (c Component) RestartRequested(m Member) bool {
	at := c.set.TemplateAnnotation(RestartedAt)
	return slices.Contains(c.entry.Restart, m.Pod.UID()) || at != "" && m.Pod.Annotation(RestartedAt) != at
}

// Outdated reports whether a member must restart: for a template, a setting, a Secret or a person.
func (c Component) Outdated(m Member) bool {
	if slices.Contains(c.assumedCurrent, m.Name) {
		return false
	}
	return !c.Updated(m.Pod) || c.RestartRequested(m) || c.hasStaleSecrets(m.Pod) || m.NeedsRestart && slices.Contains(c.entry.Settings.Pods, m.Pod.UID())
}

// KnownGood reports whether a pod's revision is the last known good one, or some member runs steadily on it.
func (c Component) KnownGood(pod Pod) bool {
	return pod.Revision() == c.entry.LastGood || c.AnyMember(func(m Member) bool { return m.Steady() && m.Pod.Revision() == pod.Revision() })
}

// AwaitsReplacement reports whether a member has been restarted, and has not come back.
func (c Component) AwaitsReplacement() bool {
	return len(c.Members()) < int(min(c.set.Range().Replicas, c.Size())) ||
		c.AnyMember(func(m Member) bool { return m.Terminating || !m.Steady() && !c.Outdated(m) })
}

// IncompatiblePods returns those that could not work with a member on the template that they should run.
func (c Component) IncompatiblePods() []Pod {
	want := c.target.rendered.Template.Annotations[objects.Compatible]
	return lo.Filter(c.pods, func(pod Pod, _ int) bool {
		return !c.ChangingHands() && !pod.Terminating() && (want != "" && pod.Annotation(objects.Compatible) != want || c.wouldRefuseNewPods(pod))
	})
}

// RevisionBeforeGrowth returns the hash of the template that the spec would render for the present number
// of members. It differs from [Component.SpecRevision] if a scale-out is due, and the template names the members.
func (c Component) RevisionBeforeGrowth() string {
	if c.DesiredSize() > c.Size() {
		before := c.renderWith(func(site *ha.Site) {
			site.Members, site.Sizes = c.Size(), slices.Compact(slices.Concat(c.entry.Sizes, []int32{c.Size()}))
		})
		if before != nil {
			return before.Revision
		}
	}
	return c.SpecRevision()
}

// GrowthAwaitsTemplate reports whether new members could not work on the template that the StatefulSet has.
func (c Component) GrowthAwaitsTemplate() bool {
	return c.TemplateOutdated() && (c.FixedMembers() || c.RevisionBeforeGrowth() != c.SpecRevision())
}

// PlacementChanges reports whether the target template may fit on other nodes than the StatefulSet's.
func (c Component) PlacementChanges() bool {
	placement := func(pod *corev1.PodSpec) string {
		resources := lo.Map(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container, _ int) corev1.ResourceRequirements { return c.Resources })
		return objects.Hash([]any{pod.NodeSelector, pod.Affinity, pod.Tolerations, pod.TopologySpreadConstraints, pod.PriorityClassName, resources})
	}
	return c.set.Exists() && placement(&c.set.set.Spec.Template.Spec) != placement(&c.target.rendered.Template.Spec)
}

// HoldsSlot reports whether the record says that the component has the cluster's slot at the fleet's gate. A
// rollout keeps it until it has worked: one that has halted or was rolled back must reach no further cluster.
func (c Component) HoldsSlot(e record.Component) bool {
	return !e.Kept && (e.Rolling || (e.Rollback.Failed != "" || e.Replacement.Member != "") && !c.WantsStop())
}
