package kube

import (
	"reflect"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

func (c *Cluster) syncBudgets() {
	for budget := range apiserver.All[*policyv1.PodDisruptionBudget](c.API, apiserver.Budgets) {
		if status := c.API.BudgetStatus(budget); !reflect.DeepEqual(&status, &budget.Status) {
			apiserver.Edit(c.API, apiserver.Budgets, budget, func(b *policyv1.PodDisruptionBudget) { b.Status = status })
		}
	}
}
