package rules

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
)

func TestAwaitStatefulSet(t *testing.T) {
	deletesPVCs := func(set *appsv1.StatefulSet) {
		set.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	}
	ruletest.Run(t, AwaitStatefulSet, []ruletest.Case{
		{
			Name:  "a settled component passes",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "a new component has no pods to take back",
			Given: ruletest.New(),
			Want:  "passed",
		},
		{
			Name:  "a StatefulSet that is being deleted is waited for",
			Given: ruletest.Healthy().Terminating(objects.StatefulSet, "shop-db"),
			Want:  "exclusive Updating; wait ObjectTerminating StatefulSet/shop-db",
		},
		{
			Name:  "pods that outlived their StatefulSet are taken back",
			Given: ruletest.Healthy().Remove(objects.StatefulSet, "shop-db"),
			Want:  "exclusive Updating; scale to [0 1 2] CreateObject",
		},
		{
			Name:  "a primary that ran alone is taken back alone",
			Given: ruletest.Healthy().Stopped().Restarted(1).Remove(objects.StatefulSet, "shop-db"),
			Want:  "exclusive Updating; scale to [1] CreateObject",
		},
		{
			Name:  "nothing is scaled while Kubernetes would delete the PVCs",
			Given: ruletest.Healthy().Set(deletesPVCs),
			Want:  "exclusive Updating",
		},
	})
}
