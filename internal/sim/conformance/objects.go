package conformance

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serve runs until it is told to stop.
const serve = "trap exit TERM; sleep 3600 & wait"

func app() map[string]string { return map[string]string{"app": "db"} }

func (t trial) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.Namespace, Name: name, Labels: app()}
}

func (t trial) configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: t.named(name)}
}

// container passes restricted Pod Security.
func container(name, image, script string) corev1.Container {
	return corev1.Container{Name: name, Image: image, Command: []string{"sh", "-c", script}, SecurityContext: &corev1.SecurityContext{
		RunAsNonRoot: new(true), RunAsUser: new(int64(1000)), AllowPrivilegeEscalation: new(false),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}}
}

func (t trial) pod(name, script string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: t.named(name), Spec: corev1.PodSpec{Containers: []corev1.Container{container("main", t.Images.Shell, script)}}}
}

func (t trial) claim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: t.named(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
}

// statefulSet returns a StatefulSet configured like those that Ballast creates.
func (t trial) statefulSet(replicas int32) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: t.named("db"), Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, ServiceName: "db", Selector: &metav1.LabelSelector{MatchLabels: app()},
		PodManagementPolicy: appsv1.ParallelPodManagement,
		UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		Template:            corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app()}, Spec: t.pod("", serve).Spec},
	}}
}

func (t trial) job(script string) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: t.named("hook")}
	job.Spec.Template.Spec = t.pod("", script).Spec
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return job
}

func (t trial) service(name string) *corev1.Service {
	return &corev1.Service{ObjectMeta: t.named(name), Spec: corev1.ServiceSpec{Selector: app(), Ports: []corev1.ServicePort{{Port: 5432}}}}
}
