package children

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestSync(t *testing.T) {
	sync := func(c snapshot.Component) decision.Decision { return Sync(c, decision.Pass()) }
	storage := func(size string) func(*topology.Component) {
		return func(c *topology.Component) { c.Storage = new(resource.MustParse(size)) }
	}
	single := func() *ruletest.Scene { return ruletest.New().Replicas(1).Running() }
	grown := func(o plan.Object) {
		pvc := o.(*corev1.PersistentVolumeClaim)
		pvc.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("2Gi")
	}
	ruletest.Run(t, sync, []ruletest.Case{
		{
			Name:  "a settled component needs no write",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "a missing Service is created",
			Given: ruletest.Healthy().Remove(objects.Service, "shop-db"),
			Want:  "passed; Create Service/shop-db CreateObject",
		},
		{
			Name:  "passwords of existing data are never generated again",
			Given: ruletest.Healthy().Remove(objects.Secret, "shop-db-credentials"),
			Want:  "passed",
		},
		{
			Name:  "the PDB opens only on a live listing of the pods",
			Given: ruletest.Healthy().PDB(3, 0),
			Want:  "passed; Update PodDisruptionBudget/shop-db RepairDrift; list v1/Pod",
		},
		{
			Name:  "the PDB closes for a switchover",
			Given: ruletest.Healthy().Entry(func(e *record.Component) { e.Switchover.To = "shop-db-1" }),
			Want:  "passed; Update PodDisruptionBudget/shop-db AdjustBudget",
		},
		{
			Name:  "a new template waits for the rules' word",
			Given: ruletest.Healthy().DB(func(c *topology.Component) { c.Command = []string{"new"} }),
			Want:  "passed",
		},
		{
			Name:  "a new image is pulled instead",
			Given: ruletest.Healthy().DB(func(c *topology.Component) { c.Image = "db:2" }),
			Want:  "passed; Create Pod/shop-db-pull ProvePull",
		},
		{
			Name:  "a surplus pod's PVC is removed once the pod is gone",
			Given: ruletest.Healthy().Restarted(3).Gone(3),
			Want:  "passed; Delete PersistentVolumeClaim/data-shop-db-3 RemoveStray",
		},
		{
			Name:  "a retired member's is kept",
			Given: ruletest.Healthy().Restarted(3).Gone(3).Entry(func(e *record.Component) { e.Retired = 4 }),
			Want:  "passed",
		},
		{
			Name:  "a PVC grows first",
			Given: single().DB(storage("2Gi")),
			Want:  "passed; Patch PersistentVolumeClaim/data-shop-db-0 GrowVolume",
		},
		{
			Name:  "then the StatefulSet is replaced",
			Given: single().DB(storage("2Gi")).Edit(objects.Claim, "data-shop-db-0", grown),
			Want:  "passed; Delete StatefulSet/shop-db GrowVolume; wait VolumeResizing PersistentVolumeClaim/data-shop-db-0; need Events PersistentVolumeClaim/data-shop-db-0; recheck 30s",
		},
		{
			Name:  "a volume never shrinks",
			Given: single().DB(storage("500Mi")),
			Want:  "passed; blocked ShrinkRefused StatefulSet/shop-db",
		},
	})
}

func TestSyncWritesTheTemplateThatTheRulesAllow(t *testing.T) {
	sync := func(c snapshot.Component) decision.Decision { return Sync(c, decision.Decision{WriteTemplate: true}) }
	ruletest.Run(t, sync, []ruletest.Case{{
		Name:  "a new command",
		Given: ruletest.Healthy().DB(func(c *topology.Component) { c.Command = []string{"new"} }),
		Want:  "passed; Update StatefulSet/shop-db UpdateObject",
	}})
}

func TestPrune(t *testing.T) {
	const secret = "old"
	withOldSecret := func() *ruletest.Scene {
		o := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secret, Labels: topology.Names{Cluster: "shop", Component: "db"}.Labels()}}
		objects.Stamp(o, "owner")
		return ruletest.Healthy().Add(o)
	}
	pulling := []corev1.LocalObjectReference{{Name: secret}}
	ruletest.Run(t, func(c snapshot.Component) decision.Decision { return write(prune(c)...) }, []ruletest.Case{
		{
			Name:  "what nothing refers to goes",
			Given: withOldSecret(),
			Want:  "passed; Delete Secret/old RemoveObject",
		},
		{
			Name: "a ConfigMap of its name does not keep it",
			Given: withOldSecret().Pod(1, func(pod *corev1.Pod) {
				pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name = secret
			}),
			Want: "passed; Delete Secret/old RemoveObject",
		},
		{
			Name:  "one pod does",
			Given: withOldSecret().Pod(1, func(pod *corev1.Pod) { pod.Spec.ImagePullSecrets = pulling }),
			Want:  "passed",
		},
		{
			Name:  "so does the StatefulSet's template",
			Given: withOldSecret().Set(func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.ImagePullSecrets = pulling }),
			Want:  "passed",
		},
		{
			Name:  "and the spec's",
			Given: withOldSecret().Spec(func(spec *topology.Spec) { spec.Images.PullSecrets = []string{secret} }),
			Want:  "passed",
		},
	})
}
