package lifecycle_test

import (
	"context"
	"encoding/json"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/topology"
)

func legacyTemplate() corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "legacy"}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "pg", Image: "patroni:4", VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/pgdata"}},
			Env:            []corev1.EnvVar{{Name: "SCOPE", Value: "shop-pg"}},
			ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(5432)}}},
		}}},
	}
}

// withOwnTemplate describes the StatefulSet of installLegacy.
func withOwnTemplate(spec *topology.Spec) {
	template, _ := json.Marshal(legacyTemplate())
	c := &spec.Components[0]
	c.OwnTemplate, c.Template, c.RoleLabel = true, &runtime.RawExtension{Raw: template}, &topology.RoleLabel{Key: "role"}
	c.Names.PodDisruptionBudget = "legacy"
}

// installLegacy runs shop-pg as another manager would. One that is managed by an operator starts its pods one by one,
// rolls them, lets Kubernetes delete their PVCs, and belongs to the ConfigMap "manager" with its PodDisruptionBudget.
func installLegacy(env *lifecycletest.Env, spec topology.Spec, byOperator bool) error {
	ctx, template := context.Background(), legacyTemplate()
	withOwnTemplate(&spec)
	_, errs := plannerFor(env).Render("default", "shop", lifecycle.Desired{Spec: spec}) // so that the pods run the model
	set := &appsv1.StatefulSet{ObjectMeta: objectNamed("shop-pg"), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(3)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
		PodManagementPolicy: appsv1.ParallelPodManagement, UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}}},
	}}
	if !byOperator {
		return errors.Join(errs.ToAggregate(), env.Client().Create(ctx, set))
	}
	manager := &corev1.ConfigMap{ObjectMeta: objectNamed("manager")}
	err := errors.Join(errs.ToAggregate(), env.Client().Create(ctx, manager))
	set.Labels, set.OwnerReferences = template.Labels, []metav1.OwnerReference{*metav1.NewControllerRef(manager, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
	set.Spec.PodManagementPolicy, set.Spec.UpdateStrategy = appsv1.OrderedReadyPodManagement, appsv1.StatefulSetUpdateStrategy{}
	set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete", WhenScaled: "Delete"}
	pdb := &policyv1.PodDisruptionBudget{ObjectMeta: objectNamed("legacy"), Spec: policyv1.PodDisruptionBudgetSpec{Selector: set.Spec.Selector, MinAvailable: new(intstr.FromInt32(3))}}
	pdb.OwnerReferences = set.OwnerReferences
	return errors.Join(err, env.Client().Create(ctx, set), env.Client().Create(ctx, pdb))
}

// adopting makes a spec adopt the StatefulSet of installLegacy.
func adopting(c client.Client, spec *topology.Spec) error {
	var set appsv1.StatefulSet
	err := c.Get(context.Background(), client.ObjectKey{Namespace: "default", Name: "shop-pg"}, &set)
	withOwnTemplate(spec)
	spec.Components[0].Adopt = &topology.Adoption{UID: set.UID}
	return err
}
