package snapshot

import (
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// Deployment is one of the embedder's that stops and starts with the component. It can only be read.
type Deployment struct {
	Object
	// Stopped says that it has no pod, and RolledOut that all of its pods are available, on its present template.
	Stopped, RolledOut bool
	// Trouble is what its controller says of a lack of progress, if anything.
	Trouble string
}

func withMembers(o plan.Object) bool { return o.GetAnnotations()[objects.WithMembers] != "" }

// Deployments returns those that exist.
func (c Component) Deployments() []Deployment {
	return lo.FilterMap(c.labelled[c.name], func(o Object, _ int) (Deployment, bool) {
		d, is := o.object.(*appsv1.Deployment)
		if !is || !withMembers(d) || !c.Manages(o) {
			return Deployment{}, false
		}
		want, s := lo.FromPtrOr(d.Spec.Replicas, 1), d.Status
		settled := s.ObservedGeneration >= d.Generation && s.Replicas == want
		trouble, _ := lo.Find(s.Conditions, func(c appsv1.DeploymentCondition) bool {
			return c.Type == appsv1.DeploymentReplicaFailure || c.Type == appsv1.DeploymentProgressing && c.Status == "False"
		})
		return Deployment{
			Object: o, Trouble: trouble.Message,
			Stopped:   settled && want == 0 && lo.FromPtr(s.TerminatingReplicas) == 0,
			RolledOut: settled && s.UpdatedReplicas == want && s.AvailableReplicas == want,
		}, true
	})
}

// deploymentRuns reports whether a rendered Deployment is to have its pods. It starts once the component serves,
// and an outage does not stop it.
func (c Component) deploymentRuns(want plan.Object) bool {
	live := find[*appsv1.Deployment](c.Cluster, objects.RefOf(want))
	return !c.WantsStop() && (c.Serves() || live != nil && lo.FromPtrOr(live.Spec.Replicas, 1) > 0)
}

// scaled returns a rendered object as it should be now. That differs only for a Deployment that is not to run.
func (c Component) scaled(o plan.Object) plan.Object {
	d, is := o.(*appsv1.Deployment)
	if !is || !withMembers(d) || c.deploymentRuns(d) {
		return o
	}
	d = d.DeepCopy()
	d.Spec.Replicas = new(int32(0))
	objects.Annotate(d, objects.Rendered, d.Annotations[objects.Rendered]+"-stopped")
	return d
}
