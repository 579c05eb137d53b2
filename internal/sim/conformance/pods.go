package conformance

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// describe returns a pod's phase and the state of each container, init containers first.
func describe(pod *corev1.Pod) string {
	parts := []string{string(pod.Status.Phase)}
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch state := s.State; {
		case state.Waiting != nil:
			parts = append(parts, state.Waiting.Reason)
		case state.Terminated != nil:
			parts = append(parts, fmt.Sprintf("%s(%d)", state.Terminated.Reason, state.Terminated.ExitCode))
		default:
			parts = append(parts, "started")
		}
	}
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }) {
		parts = append(parts, "ready")
	}
	return strings.Join(parts, " ")
}

const serving = "Running started ready"

func (t trial) awaitPod(pod *corev1.Pod, want string) {
	t.Helper()
	await(t, "pod "+pod.Name, want, func() string { return describe(reload(t, pod)) })
}

func gracefulTermination(t trial) {
	pod := t.pod("slow", "trap 'sleep 5; exit' TERM; sleep 3600 & wait")
	t.awaitPod(create(t, pod), serving)
	t.remove(pod)
	t.equal("the grace period", reload(t, pod).DeletionGracePeriodSeconds, new(int64(30)))
	t.remove(pod, client.GracePeriodSeconds(60))
	t.equal("the grace period, after a longer one", reload(t, pod).DeletionGracePeriodSeconds, new(int64(30)))
	t.remove(pod, client.GracePeriodSeconds(20))
	t.equal("the grace period, after a shorter one", reload(t, pod).DeletionGracePeriodSeconds, new(int64(20)))
	t.awaitGone(pod)

	pod = t.pod("unscheduled", serve)
	pod.Spec.NodeSelector = map[string]string{"example.com/nowhere": ""}
	create(t, pod)
	await(t, "the pod is unschedulable", true, func() bool {
		return slices.ContainsFunc(reload(t, pod).Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
	})
	t.remove(pod)
	t.equal("a pod without a node outlasts its deletion", t.exists(pod), false)
}

func claims(t trial) {
	claim, pod := create(t, t.claim("data")), t.pod("user", serve)
	t.equal("a claim's finalizers", claim.Finalizers, []string{"kubernetes.io/pvc-protection"})
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	t.awaitPod(create(t, pod), serving)
	t.equal("its phase", reload(t, claim).Status.Phase, corev1.ClaimBound)

	const resize = `{"spec":{"resources":{"requests":{"storage":%q}}}}`
	t.refused("growth in a class that cannot expand", t.patch(claim, resize, "30Gi"), metav1.StatusReasonForbidden)
	t.refused("a shrink", t.patch(claim, resize, "1Mi"), metav1.StatusReasonInvalid)
	t.refused("another class", t.patch(claim, `{"spec":{"storageClassName":"other"}}`), metav1.StatusReasonInvalid)

	t.remove(claim)
	t.linger()
	t.equal("a claim in use outlasts its deletion", t.exists(claim), true)
	t.remove(pod)
	t.awaitGone(claim)
}

func evictions(t trial) {
	a, b, broken := create(t, t.pod("a", serve)), create(t, t.pod("b", serve)), t.pod("broken", serve)
	broken.Spec.Containers[0].Image = t.Images.Hanging
	broken.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(1)}}}
	lagging := broken.DeepCopy()
	lagging.Name = "lagging"
	t.awaitPod(create(t, broken), "Running started")
	evict := func(pod *corev1.Pod, uid types.UID) error {
		return t.Client.SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{DeleteOptions: metav1.NewPreconditionDeleteOptions(string(uid))})
	}
	t.refused("another UID", evict(broken, a.UID), metav1.StatusReasonConflict)

	budget := create(t, &policyv1.PodDisruptionBudget{ObjectMeta: t.named("db"), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: app()}, MinAvailable: new(intstr.FromInt32(3)),
	}})
	awaitBudget := func(want string) {
		t.Helper()
		await(t, "the budget", want, func() string {
			s := reload(t, budget).Status
			return fmt.Sprintf("generation %d: %d of %d healthy, %d may go: %t", s.ObservedGeneration, s.CurrentHealthy, s.DesiredHealthy,
				s.DisruptionsAllowed, meta.IsStatusConditionTrue(s.Conditions, policyv1.DisruptionAllowedCondition))
		})
	}

	awaitBudget("generation 1: 2 of 3 healthy, 0 may go: false")
	t.refused("an unready pod of a broken budget", evict(broken, broken.UID), metav1.StatusReasonTooManyRequests)
	t.must(t.patch(budget, `{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}`))
	awaitBudget("generation 2: 2 of 3 healthy, 0 may go: false")
	t.must(evict(broken, broken.UID))

	t.awaitGone(broken)
	t.awaitPod(create(t, lagging), "Running started")
	t.must(t.patch(budget, `{"spec":{"unhealthyPodEvictionPolicy":"IfHealthyBudget"}}`))
	awaitBudget("generation 3: 2 of 3 healthy, 0 may go: false")
	t.refused("an unready pod, unless the budget is healthy", evict(lagging, lagging.UID), metav1.StatusReasonTooManyRequests)
	t.must(t.patch(budget, `{"spec":{"minAvailable":2}}`))
	awaitBudget("generation 4: 2 of 2 healthy, 0 may go: false")
	t.must(evict(lagging, lagging.UID))

	t.must(t.patch(budget, `{"spec":{"minAvailable":1}}`))
	awaitBudget("generation 5: 2 of 1 healthy, 1 may go: true")
	t.must(evict(a, a.UID))
	awaitBudget("generation 5: 1 of 1 healthy, 0 may go: false")
	err := evict(b, b.UID)
	t.refused("the last pod", err, metav1.StatusReasonTooManyRequests)
	t.equal("the refusal names the budget", apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause), true)
	t.awaitGone(a)
	t.refused("a pod that is gone", evict(a, a.UID), metav1.StatusReasonNotFound)
	t.remove(b) // a PodDisruptionBudget does not block a deletion
	t.awaitGone(b)
}

func pulls(t trial) {
	pod := t.pod("proof", serve)
	pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, container("absent", t.Images.Missing, serve))
	t.awaitPod(create(t, pod), "Pending ImagePullBackOff started")
	absent, pulled := pod.Status.ContainerStatuses[0], pod.Status.ContainerStatuses[1]
	t.equal("which have an image ID", []bool{absent.ImageID != "", pulled.ImageID != ""}, []bool{false, true})
	t.equal("the message names the image", strings.Contains(absent.State.Waiting.Message, t.Images.Missing), true)
}

func missingSecret(t trial) {
	variable, volume := t.pod("variable", serve), t.pod("volume", serve)
	variable.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PASSWORD", ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "key"}, Key: "password"},
	}}}
	volume.Spec.Volumes = []corev1.Volume{{Name: "key", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "key"}}}}
	volume.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "key", MountPath: "/key"}}
	create(t, volume)
	t.awaitPod(create(t, variable), "Pending CreateContainerConfigError")
	t.equal("the message", variable.Status.ContainerStatuses[0].State.Waiting.Message, `secret "key" not found`)
	t.linger()
	t.awaitPod(volume, "Pending ContainerCreating")

	create(t, &corev1.Secret{ObjectMeta: t.named("key"), StringData: map[string]string{"password": "x"}})
	t.awaitPod(variable, serving)
	t.awaitPod(volume, serving)
}

func initContainers(t trial) {
	start := func(name string, policy corev1.RestartPolicy, image, script string) *corev1.Pod {
		pod := t.pod(name, serve)
		pod.Spec.RestartPolicy, pod.Spec.InitContainers = policy, []corev1.Container{container("init", image, script)}
		return create(t, pod)
	}
	for want, pod := range map[string]*corev1.Pod{
		"Running Completed(0) started ready":       start("passes", corev1.RestartPolicyAlways, t.Images.Shell, "exit 0"),
		"Pending started PodInitializing":          start("hangs", corev1.RestartPolicyAlways, t.Images.Hanging, serve),
		"Pending CrashLoopBackOff PodInitializing": start("crashes", corev1.RestartPolicyAlways, t.Images.Shell, "exit 1"),
		"Failed Error(2) PodInitializing":          start("fails", corev1.RestartPolicyNever, t.Images.Shell, "exit 2"),
	} {
		t.awaitPod(pod, want)
	}
}

func podsThatEnd(t trial) {
	succeeds, fails := t.pod("succeeds", "exit 0"), t.pod("fails", "exit 3")
	greedy, late := t.pod("greedy", "sleep 1; x=$(yes | head -c 100000000)"), t.pod("late", serve)
	greedy.Spec.Containers[0].Image = t.Images.Greedy
	greedy.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("32Mi")}
	late.Spec.Containers[0].Image, late.Spec.ActiveDeadlineSeconds = t.Images.Hanging, new(int64(5))
	for _, pod := range []*corev1.Pod{succeeds, fails, greedy, late} {
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		create(t, pod)
	}
	t.awaitPod(succeeds, "Succeeded Completed(0)")
	t.awaitPod(fails, "Failed Error(3)")
	t.awaitPod(greedy, "Failed OOMKilled(137)")
	await(t, "a pod past its deadline", "Failed DeadlineExceeded", func() string { return string(reload(t, late).Status.Phase) + " " + late.Status.Reason })
	t.equal("a pod that has ended keeps its image ID", fails.Status.ContainerStatuses[0].ImageID != "", true)
	t.remove(fails)
	t.equal("it outlasts its deletion", t.exists(fails), false)
}
