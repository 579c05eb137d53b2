package conformance

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const hold = "example.com/hold"

func uids(t trial) {
	first := create(t, t.configMap("a"))
	t.equal("it has a UID and a creation time", first.UID != "" && !first.CreationTimestamp.IsZero(), true)
	t.refused("creating it again", t.Client.Create(t.Context(), t.configMap("a")), metav1.StatusReasonAlreadyExists)
	t.remove(first)
	t.refused("deleting it again", t.Client.Delete(t.Context(), first), metav1.StatusReasonNotFound)

	restored := t.configMap("a")
	restored.UID = first.UID
	t.equal("a restored copy keeps its UID", create(t, restored).UID == first.UID, false)

	t.must(t.Client.Create(t.Context(), t.configMap("dry"), client.DryRunAll))
	t.refused("patching a dry run's object", t.patch(t.configMap("dry"), `{}`), metav1.StatusReasonNotFound)
}

func generations(t trial) {
	t.equal("of a ConfigMap", create(t, t.configMap("a")).Generation, int64(0))
	set := create(t, t.statefulSet(0))
	t.equal("of a new StatefulSet", set.Generation, int64(1))
	t.must(t.patch(set, `{"metadata":{"labels":{"a":"b"},"annotations":{"a":"b"},"finalizers":[%q]}}`, hold))
	t.equal("after a change of metadata", set.Generation, int64(1))
	t.must(t.patch(set, `{"status":{"replicas":7}}`))
	t.equal("status.replicas, patched beside the subresource", set.Status.Replicas, int32(0))
	t.must(t.patch(set, `{"spec":{"minReadySeconds":1}}`))
	t.equal("after a change of spec", set.Generation, int64(2))
	await(t, "observedGeneration", 2, func() int64 { return reload(t, set).Status.ObservedGeneration })
	t.remove(set)
	t.equal("after a deletion", reload(t, set).Generation, int64(3))
	t.must(t.patch(set, `{"metadata":{"finalizers":null}}`))
}

func preconditions(t trial) {
	obj := create(t, t.configMap("a"))
	stale := obj.DeepCopy()
	t.must(t.Client.Update(t.Context(), obj))
	t.equal("resourceVersion after a write that changes nothing", obj.ResourceVersion, stale.ResourceVersion)
	t.must(t.patch(obj, `{"data":{"a":"b"}}`))

	other := types.UID("00000000-0000-4000-8000-000000000000")
	twin := obj.DeepCopy()
	twin.UID = other
	t.refused("a stale update", t.Client.Update(t.Context(), stale), metav1.StatusReasonConflict)
	t.refused("an update of another UID", t.Client.Update(t.Context(), twin), metav1.StatusReasonConflict)
	t.refused("a stale patch", t.patch(obj, `{"metadata":{"resourceVersion":%q}}`, stale.ResourceVersion), metav1.StatusReasonConflict)
	t.refused("a patch of another UID", t.patch(obj, `{"metadata":{"uid":%q}}`, other), metav1.StatusReasonInvalid)
	t.refused("a stale delete", t.Client.Delete(t.Context(), obj, client.Preconditions{ResourceVersion: &stale.ResourceVersion}), metav1.StatusReasonConflict)
	t.refused("a delete of another UID", t.Client.Delete(t.Context(), obj, client.Preconditions{UID: &other}), metav1.StatusReasonConflict)
	t.remove(obj, client.Preconditions{UID: &obj.UID, ResourceVersion: &obj.ResourceVersion})
	t.equal("it exists", t.exists(obj), false)
}

func finalizers(t trial) {
	obj := t.configMap("a")
	obj.Finalizers = []string{hold}
	t.remove(create(t, obj))
	t.equal("it is marked", reload(t, obj).DeletionTimestamp != nil, true)
	t.refused("a new finalizer", t.patch(obj, `{"metadata":{"finalizers":[%q,"example.com/late"]}}`, hold), metav1.StatusReasonInvalid)
	t.must(t.patch(obj, `{"data":{"still":"writable"}}`))
	t.must(t.patch(obj, `{"metadata":{"finalizers":null}}`))
	t.equal("it exists", t.exists(obj), false)
}

func defaults(t trial) {
	set := t.statefulSet(0)
	set.Spec.PodManagementPolicy, set.Spec.UpdateStrategy = "", appsv1.StatefulSetUpdateStrategy{}
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{*t.claim("data")}
	pod := &set.Spec.Template.Spec
	pod.Volumes = []corev1.Volume{{Name: "scratch"}, {Name: "key", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "key"}}}}
	main := &pod.Containers[0]
	main.Image, main.Ports = "db", []corev1.ContainerPort{{ContainerPort: 80}}
	main.Env = []corev1.EnvVar{{Name: "POD", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}
	main.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(80)}}}

	want := set.Spec.DeepCopy()
	want.PodManagementPolicy, want.RevisionHistoryLimit = appsv1.OrderedReadyPodManagement, new(int32(10))
	want.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: "RollingUpdate", RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(0))}}
	want.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Retain", WhenScaled: "Retain"}
	want.VolumeClaimTemplates[0].Spec.VolumeMode, want.VolumeClaimTemplates[0].Status.Phase = new(corev1.PersistentVolumeFilesystem), corev1.ClaimPending
	pod = &want.Template.Spec
	pod.DNSPolicy, pod.RestartPolicy, pod.SchedulerName = "ClusterFirst", "Always", "default-scheduler"
	pod.SecurityContext, pod.TerminationGracePeriodSeconds = &corev1.PodSecurityContext{}, new(int64(30))
	pod.Volumes[0].EmptyDir, pod.Volumes[1].Secret.DefaultMode = &corev1.EmptyDirVolumeSource{}, new(int32(0o644))
	main = &pod.Containers[0]
	main.ImagePullPolicy, main.TerminationMessagePath, main.TerminationMessagePolicy = "Always", "/dev/termination-log", "File"
	main.Ports[0].Protocol, main.Env[0].ValueFrom.FieldRef.APIVersion = "TCP", "v1"
	probe := main.ReadinessProbe
	probe.TimeoutSeconds, probe.PeriodSeconds, probe.SuccessThreshold, probe.FailureThreshold = 1, 10, 1, 3
	probe.HTTPGet.Path, probe.HTTPGet.Scheme = "/", "HTTP"
	got := create(t, set).Spec
	got.VolumeClaimTemplates[0].TypeMeta = metav1.TypeMeta{} // JSON carries it, and protobuf does not
	t.equal("a StatefulSet", &got, want)

	service := create(t, t.service("db")).Spec
	t.equal("a Service has an address", service.ClusterIP != "", true)
	t.equal("a Service", service, corev1.ServiceSpec{
		Selector: app(), Ports: []corev1.ServicePort{{Port: 5432, TargetPort: intstr.FromInt32(5432), Protocol: "TCP"}},
		Type: "ClusterIP", ClusterIP: service.ClusterIP, ClusterIPs: []string{service.ClusterIP}, SessionAffinity: "None",
		IPFamilies: []corev1.IPFamily{"IPv4"}, IPFamilyPolicy: new(corev1.IPFamilyPolicySingleStack),
		InternalTrafficPolicy: new(corev1.ServiceInternalTrafficPolicyCluster),
	})

	secret := create(t, &corev1.Secret{ObjectMeta: t.named("key"), StringData: map[string]string{"a": "b"}})
	t.equal("a Secret", []any{secret.Type, string(secret.Data["a"])}, []any{corev1.SecretTypeOpaque, "b"})

	job := t.job("exit 0")
	t.must(t.Client.Create(t.Context(), job, client.DryRunAll))
	t.equal("a Job's labels for its pods", job.Spec.Template.Labels, map[string]string{
		batchv1.ControllerUidLabel: string(job.UID), "controller-uid": string(job.UID), batchv1.JobNameLabel: "hook", "job-name": "hook",
	})
	t.equal("a Job", job.Spec, batchv1.JobSpec{
		Template: job.Spec.Template, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: string(job.UID)}},
		Parallelism: new(int32(1)), Completions: new(int32(1)), BackoffLimit: new(int32(6)), ManualSelector: new(false), Suspend: new(false),
		CompletionMode: new(batchv1.NonIndexedCompletion), PodReplacementPolicy: new(batchv1.TerminatingOrFailed),
	})
}

func immutableFields(t trial) {
	set, job, pod, frozen := t.statefulSet(0), t.job("exit 0"), t.pod("idle", serve), t.configMap("frozen")
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{*t.claim("data")}
	job.Spec.Suspend, pod.Spec.NodeSelector, frozen.Immutable = new(true), map[string]string{"example.com/nowhere": ""}, new(true)
	service, secret := t.service("db"), &corev1.Secret{ObjectMeta: t.named("key")}
	for _, obj := range []client.Object{set, job, pod, frozen, service, secret} {
		create(t, obj)
	}
	for _, change := range []struct {
		obj   client.Object
		patch string
	}{
		{set, `{"spec":{"serviceName":"other"}}`},
		{set, `{"spec":{"podManagementPolicy":"OrderedReady"}}`},
		{set, `{"spec":{"volumeClaimTemplates":null}}`},
		{set, `{"spec":{"selector":{"matchLabels":{"a":"b"}},"template":{"metadata":{"labels":{"a":"b"}}}}}`},
		{set, `{"spec":{"template":{"metadata":{"labels":{"app":"unselected"}}}}}`},
		{set, `{"spec":{"template":{"spec":{"restartPolicy":"Never"}}}}`},
		{set, `{"spec":{"replicas":-1}}`},
		{set, `{"spec":{"ordinals":{"start":-1}}}`},
		{job, `{"spec":{"template":{"spec":{"hostname":"other"}}}}`},
		{job, `{"spec":{"completions":2}}`},
		{pod, `{"spec":{"hostname":"other"}}`},
		{frozen, `{"data":{"a":"b"}}`},
		{frozen, `{"metadata":{"labels":{"a":"not a value"}}}`},
		{service, `{"spec":{"clusterIP":"None","clusterIPs":["None"]}}`},
		{secret, `{"type":"example.com/other"}`},
	} {
		t.refused(change.obj.GetName()+" "+change.patch, t.patch(change.obj, "%s", change.patch), metav1.StatusReasonInvalid)
	}
	t.must(t.patch(frozen, `{"metadata":{"labels":{"a":"b"}}}`))
}
