package harness

import (
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pods lists the cluster's pods, terminating ones included.
func (c *Cluster) Pods() []corev1.Pod {
	c.Helper()
	var pods corev1.PodList
	c.Must(c.Client.List(c.Context(), &pods, c.selector()))
	return pods.Items
}

func (c *Cluster) selector() client.MatchingLabels {
	return client.MatchingLabels{c.Domain.Key("ballast.dev/cluster"): c.Name}
}

// HasPods returns nil if the cluster has the named pods and no others.
func (c *Cluster) HasPods(want ...string) error {
	c.Helper()
	var got []string
	for _, pod := range c.Pods() {
		got = append(got, pod.Name)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("the pods are %v, not %v", got, want)
	}
	return nil
}

// IsReady reports whether a pod's Ready condition is true.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Backends returns the addresses to which a Service sends traffic.
func (e *Env) Backends(service string) ([]string, error) {
	var list discoveryv1.EndpointSliceList
	if err := e.Client.List(e.Context(), &list, client.MatchingLabels{discoveryv1.LabelServiceName: service}); err != nil {
		return nil, err
	}
	var addresses []string
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				addresses = append(addresses, endpoint.Addresses...)
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}

// Run runs a pod of one container to its successful end, removes it, and returns the output.
// This is how a test reaches a Service's address or a volume. It adds what restricted Pod Security asks for.
func (e *Env) Run(spec corev1.PodSpec) string {
	e.Helper()
	out, _ := e.RunTimed(spec)
	return out
}

// RunTimed is like Run, and also returns when the pod was seen to have ended.
func (e *Env) RunTimed(spec corev1.PodSpec) (out string, ended time.Time) {
	e.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: spec.Containers[0].Name + "-"}, Spec: *spec.DeepCopy()}
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	if pod.Spec.SecurityContext == nil {
		pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(65534))}
	}
	pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
		RunAsNonRoot:             new(true),
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	e.Must(e.Client.Create(e.Context(), pod))
	e.Eventually(pod.Name+" to end", func() error {
		if e.Must(e.Get(pod.Name, pod)); pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			return fmt.Errorf("it is %s", pod.Status.Phase)
		}
		return nil
	})
	ended, out = time.Now(), e.Kubectl("logs", pod.Name)
	if pod.Status.Phase == corev1.PodFailed {
		e.Fatalf("%s failed:\n%s", pod.Name, out)
	}
	e.Must(e.Client.Delete(e.Context(), pod))
	e.WaitGone(pod.Name, pod)
	return out, ended
}

// Stage is a point in a pod's life.
type Stage string

// The stages, in the order in which a pod passes them.
const (
	Created     Stage = "created"
	Ready       Stage = "ready"
	Terminating Stage = "terminating"
	Gone        Stage = "gone"
)

// Change is a pod reaching a stage for the first time.
type Change struct {
	Pod   string
	Stage Stage
}

// History follows a cluster's pods with a watch, so that no change slips between two polls.
type History struct {
	cluster *Cluster
	watch   watch.Interface

	mu      sync.Mutex
	seen    map[types.UID][]Stage
	changes []Change
	up      map[types.UID]bool
	fewest  int
}

// Follow starts a history of the cluster's pods.
func (c *Cluster) Follow() *History {
	c.Helper()
	h := &History{cluster: c, seen: map[types.UID][]Stage{}, up: map[types.UID]bool{}}
	var pods corev1.PodList
	c.Must(c.Client.List(c.Context(), &pods, c.selector()))
	for i := range pods.Items {
		h.note(&pods.Items[i], false)
	}
	h.changes, h.fewest = nil, len(h.up)
	var err error
	h.watch, err = suite.client.Watch(c.Context(), &corev1.PodList{}, client.InNamespace(c.Namespace), c.selector(),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: pods.ResourceVersion}})
	c.Must(err)
	go func() {
		for event := range h.watch.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok {
				h.note(pod, event.Type == watch.Deleted)
			}
		}
	}()
	return h
}

func (h *History) note(pod *corev1.Pod, gone bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	reached := map[Stage]bool{Created: true, Ready: IsReady(pod), Terminating: gone || pod.DeletionTimestamp != nil, Gone: gone}
	for _, stage := range []Stage{Created, Ready, Terminating, Gone} {
		if reached[stage] && !slices.Contains(h.seen[pod.UID], stage) {
			h.seen[pod.UID] = append(h.seen[pod.UID], stage)
			h.changes = append(h.changes, Change{pod.Name, stage})
		}
	}
	if reached[Ready] && !reached[Terminating] {
		h.up[pod.UID] = true
	} else {
		delete(h.up, pod.UID)
	}
	h.fewest = min(h.fewest, len(h.up))
}

// FewestUp returns the lowest number of pods that were ready, and not terminating, at any one moment.
func (h *History) FewestUp() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.fewest
}

// End waits until the history has caught up with the pods that exist, and returns the changes in order.
func (h *History) End() []Change {
	h.cluster.Helper()
	defer h.watch.Stop()
	var changes []Change
	h.cluster.Eventually("the watch on pods to catch up", func() error {
		pods := h.cluster.Pods()
		h.mu.Lock()
		defer h.mu.Unlock()
		alive := 0
		for _, stages := range h.seen {
			if !slices.Contains(stages, Gone) {
				alive++
			}
		}
		if alive != len(pods) || slices.ContainsFunc(pods, func(p corev1.Pod) bool { return h.seen[p.UID] == nil }) {
			return fmt.Errorf("it has seen only %v", h.changes)
		}
		changes = slices.Clone(h.changes)
		return nil
	})
	return changes
}
