package apiserver

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Evict deletes a pod if its PodDisruptionBudget allows it.
func (s *Server) Evict(namespace, name string, o metav1.DeleteOptions) error {
	pod := Lookup[*corev1.Pod](s, Pods, namespace, name)
	if pod == nil {
		return apierrors.NewNotFound(Pods.resource, name)
	}
	if pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
		if err := s.checkPDB(pod, o.Preconditions); err != nil {
			return err
		}
	}
	return s.Delete(Pods, namespace, name, o)
}

func (s *Server) checkPDB(pod *corev1.Pod, p *metav1.Preconditions) error {
	var budget *policyv1.PodDisruptionBudget
	for b := range All[*policyv1.PodDisruptionBudget](s, Budgets) {
		if b.Namespace != pod.Namespace || !Selects(b.Spec.Selector, pod.Labels) {
			continue
		}
		if budget != nil {
			return apierrors.NewInternalError(errors.New("this pod has more than one PodDisruptionBudget, which the eviction subresource does not support"))
		}
		budget = b
	}
	if budget == nil {
		return nil
	}
	status, policy := s.BudgetStatus(budget), budget.Spec.UnhealthyPodEvictionPolicy
	intact := status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	const refusal = "Cannot evict pod as it would violate the pod's disruption budget."
	switch exempt := !PodReady(pod) && (intact || policy != nil && *policy == policyv1.AlwaysAllow); {
	case exempt && Pods.check(pod, p) != nil && p.ResourceVersion == nil:
		// A real server adds its own precondition here, and attributes any conflict to it.
		return apierrors.NewTooManyRequests(refusal, 10)
	case exempt || status.DisruptionsAllowed > 0:
		return nil
	}
	err := apierrors.NewTooManyRequests(refusal, 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type:    policyv1.DisruptionBudgetCause,
		Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, status.DesiredHealthy, status.CurrentHealthy),
	}}
	return err
}

// BudgetStatus computes a PodDisruptionBudget's status from the current pods.
func (s *Server) BudgetStatus(budget *policyv1.PodDisruptionBudget) policyv1.PodDisruptionBudgetStatus {
	status := policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation}
	var pods int32
	counted := map[types.UID]bool{}
	for pod := range All[*corev1.Pod](s, Pods) {
		if pod.Namespace != budget.Namespace || !Selects(budget.Spec.Selector, pod.Labels) {
			continue
		}
		pods++
		if pod.DeletionTimestamp == nil && PodReady(pod) {
			status.CurrentHealthy++
		}
		// The expected count comes from the owners' scale, so a deleted pod still counts as missing.
		if ref := metav1.GetControllerOfNoCopy(pod); ref != nil && !counted[ref.UID] {
			counted[ref.UID] = true
			if set := Lookup[*appsv1.StatefulSet](s, StatefulSets, pod.Namespace, ref.Name); set != nil && set.UID == ref.UID {
				status.ExpectedPods += *set.Spec.Replicas
			}
		}
	}
	scaled := func(v *intstr.IntOrString) int32 {
		n, _ := intstr.GetScaledValueFromIntOrPercent(v, int(status.ExpectedPods), true)
		return int32(n)
	}
	switch spec := budget.Spec; {
	case spec.MaxUnavailable != nil:
		status.DesiredHealthy = max(0, status.ExpectedPods-scaled(spec.MaxUnavailable))
	case spec.MinAvailable != nil:
		status.DesiredHealthy = scaled(spec.MinAvailable)
		if spec.MinAvailable.Type == intstr.Int {
			status.ExpectedPods = pods
		}
	}
	if status.ExpectedPods > 0 {
		status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	}
	return status
}

// PodReady reports whether the pod's Ready condition is true.
func PodReady(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

// Selects reports whether a selector matches the labels. A nil selector matches nothing.
func Selects(selector *metav1.LabelSelector, have map[string]string) bool {
	if selector == nil {
		return false
	}
	if len(selector.MatchExpressions) == 0 { // building a labels.Selector runs regular expressions, which is slow
		return HasLabels(have, selector.MatchLabels)
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(have))
}

// HasLabels reports whether have includes all of want.
func HasLabels(have, want map[string]string) bool {
	for key, value := range want {
		if got, ok := have[key]; !ok || got != value {
			return false
		}
	}
	return true
}
