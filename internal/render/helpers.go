package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

// helperMeta returns the metadata of a short-lived pod. It omits the component's label, so that no
// Service, PodDisruptionBudget or engine treats the pod as a member. It also opts out of service
// mesh sidecars, which would keep the pod from finishing.
func helperMeta(names topology.Names) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Labels:      objects.Merged(helperLabels(names), map[string]string{"sidecar.istio.io/inject": "false"}),
		Annotations: map[string]string{"linkerd.io/inject": "disabled"},
	}
}

func helperLabels(names topology.Names) map[string]string {
	return map[string]string{names.Domain.Key(topology.ClusterLabel): names.Cluster, names.Domain.Key(objects.HelperOf): names.Component}
}

// helperPodMeta is helperMeta with the labels and annotations that the spec gives such pods.
func helperPodMeta(names topology.Names, own topology.Metadata) metav1.ObjectMeta {
	meta := helperMeta(names)
	meta.Labels, meta.Annotations = objects.Merged(meta.Labels, own.Labels), objects.Merged(meta.Annotations, own.Annotations)
	return meta
}

// withMetadata returns the hash of a helper pod, so that an edit of its metadata makes a new one.
func withMetadata(hash string, own topology.Metadata) string {
	if len(own.Labels)+len(own.Annotations) == 0 {
		return hash
	}
	return objects.Digest(hash, objects.Hash(own))
}

// helperName returns a name that fits in a label value, as a Job's name must.
func helperName(names topology.Names, purpose, hash string) string {
	name := names.Workload() + "-" + strings.ToLower(purpose)
	return strings.TrimRight(name[:min(len(name), 52)], "-") + "-h" + hash[:8]
}

// helperPodSpec returns a pod spec that can run on the same nodes as the members, with their
// service account. It omits pod affinity and anti-affinity, because the members' anti-affinity
// could leave it no node to run on.
func helperPodSpec(member *corev1.PodSpec) corev1.PodSpec {
	member = member.DeepCopy()
	pod := corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, EnableServiceLinks: member.EnableServiceLinks,
		ServiceAccountName: member.ServiceAccountName, ImagePullSecrets: member.ImagePullSecrets,
		NodeSelector: member.NodeSelector, Tolerations: member.Tolerations,
		PriorityClassName: member.PriorityClassName, RuntimeClassName: member.RuntimeClassName, SchedulerName: member.SchedulerName,
	}
	if a := member.Affinity; a != nil && a.NodeAffinity != nil {
		pod.Affinity = &corev1.Affinity{NodeAffinity: a.NodeAffinity}
	}
	return pod
}

// Proof returns the pod for the image pull check. It pulls the images as the members would, but
// runs none of their code. Its containers fail to start, and by then their status has an image ID. The exception is
// one that lists the engine's major versions.
func (c Component) Proof(images []string) *corev1.Pod {
	own := c.in.Site.Component.HelperMetadata
	pod := &corev1.Pod{ObjectMeta: helperPodMeta(c.in.Site.Names(), own), Spec: helperPodSpec(&c.Template.Spec)}
	pod.Spec.AutomountServiceAccountToken, pod.Spec.TerminationGracePeriodSeconds = new(false), new(int64(1))
	pod.Spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), RunAsUser: c.memberUser(), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	policies := map[string]corev1.PullPolicy{}
	for _, member := range containers(&c.Template.Spec) {
		policies[member.Image] = member.ImagePullPolicy
	}
	for i, image := range images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: ProofContainer(i), Image: image, ImagePullPolicy: policies[image], Command: []string{"/ballast-only-pulls-this-image"},
			Resources:       leastResources(),
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
		})
		c.listVersions(&pod.Spec.Containers[i])
	}
	pod.Namespace, pod.Name = c.in.Site.Namespace, helperName(c.in.Site.Names(), "pull", withMetadata(objects.Hash(pod.Spec), own))
	objects.Stamp(pod, c.in.Owner)
	return pod
}

// memberUser returns the user that the main container runs as, since a site may admit only some. It returns nil
// for root, and where the site or the image chooses. The kubelet refuses to run a root image then, but only once
// it has pulled it.
func (c Component) memberUser() *int64 {
	main := cmp.Or(containerNamed(&c.Template.Spec, c.in.Site.Component.Name), &corev1.Container{})
	user := cmp.Or(lo.FromPtr(main.SecurityContext).RunAsUser, lo.FromPtr(c.Template.Spec.SecurityContext).RunAsUser)
	return lo.EmptyableToPtr(lo.FromPtr(user))
}

// leastResources are for a container that runs nothing. A quota may require both requests and limits.
func leastResources() corev1.ResourceRequirements {
	least := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}
	return corev1.ResourceRequirements{Requests: least, Limits: least.DeepCopy()}
}

// ProofContainer names the container that pulls the i-th image.
func ProofContainer(i int) string { return fmt.Sprintf("image-%d", i) }

// hook returns the spec of a hook's Job. It copies the main container, without the parts that only
// a member needs, such as PVCs and probes.
func (in Input) hook(h topology.Hook, member *corev1.PodSpec) batchv1.JobSpec {
	member = member.DeepCopy()
	pod := helperPodSpec(member)
	pod.SecurityContext, pod.AutomountServiceAccountToken = member.SecurityContext, member.AutomountServiceAccountToken
	pod.DNSPolicy, pod.DNSConfig, pod.HostAliases = member.DNSPolicy, member.DNSConfig, member.HostAliases

	main := cmp.Or(containerNamed(member, in.Site.Component.Name), &corev1.Container{})
	c := corev1.Container{
		Name: "hook", Image: cmp.Or(h.Image, main.Image), ImagePullPolicy: main.ImagePullPolicy, Command: slices.Clone(h.Command), WorkingDir: main.WorkingDir,
		Env: main.Env, EnvFrom: main.EnvFrom, SecurityContext: main.SecurityContext,
		Resources:                corev1.ResourceRequirements{Requests: main.Resources.Requests, Limits: main.Resources.Limits},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	for _, v := range slices.Concat(in.hookVariables(h.Event), h.Env) {
		setEnv(&c, *v.DeepCopy())
	}
	for _, v := range member.Volumes {
		mounts := slices.DeleteFunc(slices.Clone(main.VolumeMounts), func(m corev1.VolumeMount) bool { return m.Name != v.Name })
		if len(mounts) > 0 && v.PersistentVolumeClaim == nil && v.Ephemeral == nil {
			pod.Volumes, c.VolumeMounts = append(pod.Volumes, v), append(c.VolumeMounts, mounts...)
		}
	}
	pod.Containers = []corev1.Container{c}
	if !in.wired() {
		in.readVariables(&pod)
	}

	deadline, retries := h.Limits()
	return batchv1.JobSpec{
		Template:     corev1.PodTemplateSpec{ObjectMeta: helperPodMeta(in.Site.Names(), in.Site.Component.HelperMetadata), Spec: pod},
		BackoffLimit: &retries, ActiveDeadlineSeconds: new(int64(deadline.Seconds())),
		PodReplacementPolicy: new(batchv1.Failed), // never two attempts at once
	}
}

// Run is one run of a hook.
type Run struct {
	Names     topology.Names
	Namespace string
	Owner     types.UID
	Event     topology.Event
	// ID identifies this run uniquely. Env holds the variables that describe the event.
	ID  string
	Env []corev1.EnvVar
}

// Job returns the run's Job. Its name is derived from its content, so creating it twice runs it
// only once.
func (r Run) Job(spec batchv1.JobSpec) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: helperMeta(r.Names), Spec: *spec.DeepCopy()}
	for i, c := range job.Spec.Template.Spec.Containers {
		job.Spec.Template.Spec.Containers[i].Env = slices.Concat(r.Env, c.Env)
	}
	job.Annotations = map[string]string{objects.HookRun: r.ID}
	job.Namespace, job.Name = r.Namespace, helperName(r.Names, string(r.Event), objects.Digest(r.ID, string(r.Owner), objects.Hash(job.Spec)))
	objects.Stamp(job, r.Owner)
	return job
}
