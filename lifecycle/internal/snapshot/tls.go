package snapshot

import (
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
)

// chooseTLS settles which TLS mode is rendered. It is a part of [Take].
//
// Nothing stores how far a change has got. While the pods differ, the mode is one that some of them have. Once
// they agree and have worked, it is the next step towards the spec's. With no pods, there is no step to take.
func (c Component) chooseTLS() {
	steps := c.in.Builder.TLSSteps(c.spec)
	step := func(mode string) int { return max(slices.Index(steps, ha.TLSMode(mode)), 0) }
	set, pods := StatefulSetOf(find[*appsv1.StatefulSet](c.Cluster, c.SetRef())), c.labelledPods()
	have := lo.Map(pods, func(pod Pod, _ int) int { return step(pod.Annotation(ha.TLSAnnotation)) })
	if c.Manages(set.Object) && (len(pods) > 0 || !c.Down()) {
		have = append(have, step(set.TemplateAnnotation(ha.TLSAnnotation)))
	}

	chosen := step(string(c.WantedTLS()))
	if len(have) > 0 {
		least, most := slices.Min(have), slices.Max(have)
		if least == most {
			worked := c.entry.LastGood == "" || c.entry.LastGood == set.TemplateAnnotation(objects.Revision)
			least, most = least-1, most+lo.Ternary(worked && c.mayTakeTLSStep(steps[most:]), 1, 0)
		}
		chosen = min(max(chosen, least), most)
	}
	c.tlsMode, c.inputs[c.index].Site.TLS = steps[chosen], steps[chosen]
}

// mayTakeTLSStep is given the steps from the present one on. The first needs a certificate. And plain connections
// are refused only once the dependants have been given the CAs.
func (c Component) mayTakeTLSStep(steps []ha.TLSMode) bool {
	switch {
	case len(steps) == 1:
		return false
	case steps[0] == "":
		return c.readCertificate().ValidAt(c.Now())
	default:
		return steps[1] != ha.TLSRequired || len(c.DependantsWithoutCAs()) == 0
	}
}

// labelledPods returns the members' pods, before the component's objects have been gathered.
func (c Component) labelledPods() []Pod {
	return lo.FilterMap(c.labelled[c.name], func(o Object, _ int) (Pod, bool) {
		pod, isPod := o.object.(*corev1.Pod)
		return PodOf(pod), isPod && !c.IsHelper(o) && c.binding.IsMember(o.Name())
	})
}

// TLSMode returns the mode that is rendered.
func (c Component) TLSMode() ha.TLSMode { return c.tlsMode }

// WantedTLS returns the mode that the spec asks for.
func (c Component) WantedTLS() ha.TLSMode { return c.in.Builder.WantedTLS(c.spec) }

// Dependants returns the spec's components that depend on this one.
func (c Component) Dependants() []Component {
	return lo.Filter(c.Wanted(), func(other Component, _ int) bool { return slices.Contains(other.spec.DependsOn, c.name) })
}

// DependantsWithoutCAs names the dependants that have a pod from before this component had TLS.
func (c Component) DependantsWithoutCAs() []string {
	return lo.FilterMap(c.Dependants(), func(d Component, _ int) (string, bool) {
		return d.name, !lo.EveryBy(d.labelledPods(), func(pod Pod) bool { return pod.projects(c.names.CASecret()) })
	})
}

// projects reports whether the pod has a projected volume with a Secret in it.
func (p Pod) projects(secret string) bool {
	return slices.ContainsFunc(p.raw().Spec.Volumes, func(v corev1.Volume) bool {
		return v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, func(s corev1.VolumeProjection) bool { return s.Secret != nil && s.Secret.Name == secret })
	})
}

// speaksOtherProtocol reports whether a pod is on the other side of a step for which all members restart at once.
func (c Component) speaksOtherProtocol(pod Pod) bool {
	support := lo.FromPtr(c.engine.TLS)
	last, target := string(lo.LastOrEmpty(support.Steps)), c.target.rendered.Template.Annotations[ha.TLSAnnotation]
	return support.LastStepTogether && (pod.Annotation(ha.TLSAnnotation) == last) != (target == last)
}
