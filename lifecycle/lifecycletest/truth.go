package lifecycletest

import (
	"cmp"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/topology"
)

// lateNews is how long Ready may outlast the truth: a sickness shows only in what members publish, and in probes.
const lateNews = time.Minute

// checkReady fails if an owner stays Ready, with no warning, although it does not serve, a member is not in sync, or
// its spec is not in effect.
func (e *Env) checkReady() {
	if !e.operator.reconcilesWithBallast || e.untruth() == "" {
		return
	}
	e.Advance(lateNews)
	if untruth := e.untruth(); untruth != "" {
		e.violate(untrueReady, "%s", untruth)
	}
}

func (e *Env) untruth() string {
	for _, owner := range e.api.List(e.ownerKind) {
		conditions := e.operator.Conditions(apiserver.Copy(owner))
		ready := meta.FindStatusCondition(conditions, topology.ConditionReady)
		if ready == nil || ready.Status != metav1.ConditionTrue || ready.ObservedGeneration != owner.GetGeneration() ||
			meta.IsStatusConditionTrue(conditions, topology.ConditionWarning) {
			continue
		}
		for _, c := range e.history(homeOf(owner), owner.GetName()).latest().spec.Components {
			names := c.NamesIn(owner.GetName(), e.operator.domain)
			var fault string
			e.locked(func() {
				fault = cmp.Or(e.workloadFault(homeOf(owner), names, c), e.systemFault(homeOf(owner), names, c))
			})
			if fault != "" {
				return owner.GetName() + " is Ready with no warning, but " + fault
			}
		}
	}
	return ""
}

// workloadFault says how a component's pods and PVCs differ from its spec, if they do.
func (e *Env) workloadFault(namespace string, names topology.Names, c topology.Component) string {
	set, found := e.api.Get(apiserver.StatefulSets, namespace, names.Workload()).(*appsv1.StatefulSet)
	if !found || *set.Spec.Replicas != c.Size() {
		return fmt.Sprintf("%s does not run %d members", names.Workload(), c.Size())
	}
	for ordinal := range c.Size() {
		member := names.Member(ordinal)
		pod, found := e.api.Get(apiserver.Pods, namespace, member).(*corev1.Pod)
		if !found || !e.cluster.RunsPodSpec(pod, set) || pod.Annotations[objects.Revision] != set.Spec.Template.Annotations[objects.Revision] {
			return member + " does not run the StatefulSet's template"
		}
		for _, v := range c.AllVolumes() {
			if pvc, found := e.api.Get(apiserver.Claims, namespace, v.Name+"-"+member).(*corev1.PersistentVolumeClaim); !found || pvc.Status.Capacity.Storage().Cmp(v.Size) < 0 {
				return fmt.Sprintf("%s has no volume %s of %s", member, v.Name, &v.Size)
			}
		}
	}
	return ""
}

// systemFault says what is wrong with a component's simulated system, if the operator has the means to know.
func (e *Env) systemFault(namespace string, names topology.Names, c topology.Component) string {
	s := e.model.System(namespace, names.Workload())
	switch {
	case !e.consulted[s]:
		return ""
	case s.Leader() == "":
		return names.Workload() + " does not serve"
	case !s.Applied(c.Parameters):
		return "the parameters of " + c.Name + " are not in effect"
	case s.ServesExpired() != "":
		return s.ServesExpired() + " serves a certificate that has expired"
	case s.HasOtherPasswords():
		return c.Name + " has other passwords than its Secrets"
	}
	for ordinal := range c.Size() {
		if !s.InSync(names.Member(ordinal)) {
			return names.Member(ordinal) + " is not in sync"
		}
	}
	return ""
}
