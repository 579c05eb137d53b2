package kube

import (
	"reflect"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

func (c *Cluster) syncPDBs() {
	for pdb := range apiserver.All[*policyv1.PodDisruptionBudget](c.API, apiserver.Budgets) {
		status := c.API.BudgetStatus(pdb)
		if status.Conditions = pdb.Status.Conditions; reflect.DeepEqual(&status, &pdb.Status) {
			continue
		}
		allowed := metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
			ObservedGeneration: pdb.Generation, LastTransitionTime: c.now(),
		}
		if status.DisruptionsAllowed > 0 {
			allowed.Status, allowed.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
		}
		status.Conditions = slices.Clone(status.Conditions)
		meta.SetStatusCondition(&status.Conditions, allowed)
		apiserver.Edit(c.API, apiserver.Budgets, pdb, func(b *policyv1.PodDisruptionBudget) { b.Status = status })
	}
}
