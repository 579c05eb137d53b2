package apiserver

import (
	"maps"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ClaimProtection is the finalizer that keeps a PVC while a pod uses it.
const ClaimProtection = "kubernetes.io/pvc-protection"

func seconds(n int64) time.Duration { return time.Duration(n) * time.Second }

func orValue[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

func orPointer[T any](field **T, value T) {
	if *field == nil {
		*field = new(value)
	}
}

// setDefaults fills in what a real server does on every write.
func setDefaults(obj client.Object) {
	switch o := obj.(type) {
	case *appsv1.StatefulSet:
		defaultStatefulSet(&o.Spec)
	case *batchv1.Job:
		defaultJob(o)
	case *corev1.Pod:
		defaultPodSpec(&o.Spec)
		orPointer(&o.Spec.EnableServiceLinks, true)
	case *corev1.Service:
		defaultService(&o.Spec)
	case *corev1.PersistentVolumeClaim:
		orPointer(&o.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	case *corev1.Secret:
		orValue(&o.Type, corev1.SecretTypeOpaque)
		for key, value := range o.StringData {
			if o.Data == nil {
				o.Data = map[string][]byte{}
			}
			o.Data[key] = []byte(value)
		}
		o.StringData = nil
	case *rbacv1.RoleBinding:
		orValue(&o.RoleRef.APIGroup, rbacv1.GroupName)
	}
}

func defaultStatefulSet(spec *appsv1.StatefulSetSpec) {
	orPointer(&spec.Replicas, 1)
	orPointer(&spec.RevisionHistoryLimit, 10)
	orValue(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if spec.UpdateStrategy.Type == "" {
		spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		orPointer(&spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		orPointer(&rolling.Partition, 0)
	}
	orPointer(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	orValue(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	orValue(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	defaultPodSpec(&spec.Template.Spec)
	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		claim.APIVersion, claim.Kind = "v1", Claims.GVK.Kind
		orPointer(&claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
		orValue(&claim.Status.Phase, corev1.ClaimPending)
	}
}

func defaultJob(job *batchv1.Job) {
	spec := &job.Spec
	if spec.Parallelism == nil {
		orPointer(&spec.Completions, 1)
	}
	orPointer(&spec.Parallelism, 1)
	orPointer(&spec.BackoffLimit, 6)
	orPointer(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	orPointer(&spec.Suspend, false)
	orPointer(&spec.ManualSelector, false)
	orPointer(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	if len(job.Labels) == 0 {
		job.Labels = maps.Clone(spec.Template.Labels)
	}
	defaultPodSpec(&spec.Template.Spec)
}

func defaultPodSpec(spec *corev1.PodSpec) {
	orValue(&spec.DNSPolicy, corev1.DNSClusterFirst)
	orValue(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	orValue(&spec.SchedulerName, corev1.DefaultSchedulerName)
	orPointer(&spec.SecurityContext, corev1.PodSecurityContext{})
	orPointer(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	for i := range spec.InitContainers {
		defaultContainer(&spec.InitContainers[i])
	}
	for i := range spec.Containers {
		defaultContainer(&spec.Containers[i])
	}
	for i := range spec.Volumes {
		switch v := &spec.Volumes[i].VolumeSource; {
		case *v == corev1.VolumeSource{}:
			v.EmptyDir = &corev1.EmptyDirVolumeSource{}
		case v.Secret != nil:
			orPointer(&v.Secret.DefaultMode, corev1.SecretVolumeSourceDefaultMode)
		case v.ConfigMap != nil:
			orPointer(&v.ConfigMap.DefaultMode, corev1.ConfigMapVolumeSourceDefaultMode)
		case v.Projected != nil:
			orPointer(&v.Projected.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
		case v.DownwardAPI != nil:
			orPointer(&v.DownwardAPI.DefaultMode, corev1.DownwardAPIVolumeSourceDefaultMode)
			for _, item := range v.DownwardAPI.Items {
				if item.FieldRef != nil {
					orValue(&item.FieldRef.APIVersion, "v1")
				}
			}
		}
	}
}

func defaultContainer(c *corev1.Container) {
	if name := c.Image[strings.LastIndexByte(c.Image, '/')+1:]; !strings.Contains(name, ":") || strings.HasSuffix(name, ":latest") {
		orValue(&c.ImagePullPolicy, corev1.PullAlways)
	}
	orValue(&c.ImagePullPolicy, corev1.PullIfNotPresent)
	orValue(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	orValue(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	for i := range c.Ports {
		orValue(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, env := range c.Env {
		if env.ValueFrom != nil && env.ValueFrom.FieldRef != nil {
			orValue(&env.ValueFrom.FieldRef.APIVersion, "v1")
		}
	}
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if probe == nil {
			continue
		}
		orValue(&probe.TimeoutSeconds, 1)
		orValue(&probe.PeriodSeconds, 10)
		orValue(&probe.SuccessThreshold, 1)
		orValue(&probe.FailureThreshold, 3)
		if probe.HTTPGet != nil {
			orValue(&probe.HTTPGet.Path, "/")
			orValue(&probe.HTTPGet.Scheme, corev1.URISchemeHTTP)
		}
	}
}

func defaultService(spec *corev1.ServiceSpec) {
	orValue(&spec.Type, corev1.ServiceTypeClusterIP)
	orValue(&spec.SessionAffinity, corev1.ServiceAffinityNone)
	for i := range spec.Ports {
		port := &spec.Ports[i]
		orValue(&port.Protocol, corev1.ProtocolTCP)
		orValue(&port.TargetPort, intstr.FromInt32(port.Port))
	}
	if spec.Type == corev1.ServiceTypeExternalName {
		return
	}
	orPointer(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	orPointer(&spec.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack)
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	if len(spec.ClusterIPs) == 0 && spec.ClusterIP != "" {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
}
