package kube

import (
	"reflect"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// syncDeployments makes no pods. A Deployment reports all that it asks for as available, unless one of its images crashes.
func (c *Cluster) syncDeployments() {
	for d := range apiserver.All[*appsv1.Deployment](c.API, apiserver.Deployments) {
		n := lo.FromPtrOr(d.Spec.Replicas, 1)
		status := appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
		for _, container := range d.Spec.Template.Spec.Containers {
			if c.Faults.Images[container.Image] == Crashes {
				status.ReadyReplicas, status.AvailableReplicas = 0, 0
			}
		}
		if !reflect.DeepEqual(&status, &d.Status) {
			apiserver.Edit(c.API, apiserver.Deployments, d, func(d *appsv1.Deployment) { d.Status = status })
		}
	}
}
