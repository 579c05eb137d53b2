package lifecycletest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/kube"
)

// KillNode cuts a node's power until the returned function is called. Its pods die at once, but
// their objects change only when the node is found unreachable, 50 seconds later. They cannot
// finish terminating unless the Node is deleted or tainted out-of-service.
func (e *Env) KillNode(name string) (restart func()) {
	e.t.Helper()
	e.withNode(name, func(*corev1.Node) { e.cluster.KillNode(name) })
	return func() { e.locked(func() { e.cluster.StartNode(name) }) }
}

// CutOffNode is like [Env.KillNode], but cuts only the network. A primary on the node acknowledges
// one more write before it steps down, unless it has a synchronous replica to wait for.
func (e *Env) CutOffNode(name string) (reconnect func()) {
	e.t.Helper()
	e.withNode(name, func(*corev1.Node) { e.cluster.CutOffNode(name) })
	return func() { e.locked(func() { e.cluster.StartNode(name) }) }
}

// Drain cordons a node. From then on it tries to evict the node's pods after every change, until
// none is left or the node is uncordoned. The invariants also apply to the evictions that the
// PodDisruptionBudgets allow.
func (e *Env) Drain(name string) {
	e.t.Helper()
	e.withNode(name, func(node *corev1.Node) {
		apiserver.Edit(e.api, apiserver.Nodes, node, func(n *corev1.Node) { n.Spec.Unschedulable = true })
		e.drains = append(e.drains, name)
	})
}

// evict takes the next step of the drains, and reports whether it evicted a pod.
func (e *Env) evict() bool {
	e.drains = slices.DeleteFunc(e.drains, func(name string) bool {
		node := apiserver.Lookup[*corev1.Node](e.api, apiserver.Nodes, "", name)
		return node == nil || !node.Spec.Unschedulable
	})
	for pod := range apiserver.All[*corev1.Pod](e.api, apiserver.Pods) {
		if pod.DeletionTimestamp == nil && slices.Contains(e.drains, pod.Spec.NodeName) && e.api.Evict(pod.Namespace, pod.Name, metav1.DeleteOptions{}) == nil {
			e.trace("the drain of " + pod.Spec.NodeName + " evicts " + pod.Name)
			return true
		}
	}
	return false
}

func (e *Env) withNode(name string, f func(*corev1.Node)) {
	e.t.Helper()
	var node *corev1.Node
	e.locked(func() {
		if node = apiserver.Lookup[*corev1.Node](e.api, apiserver.Nodes, "", name); node != nil {
			f(node)
		}
	})
	if node == nil {
		e.t.Fatalf("there is no node %q", name)
	}
}

// CrashLoop makes the first container of every pod of that name crash, until the returned function
// is called.
func (e *Env) CrashLoop(namespace, pod string) (heal func()) {
	e.locked(func() { e.noteUnseenLoss(namespace, pod) })
	return e.toggle(func(on bool) { e.cluster.Faults.CrashLoops[client.ObjectKey{Namespace: namespace, Name: pod}] = on })
}

// CrashSidecars is like [Env.CrashLoop] for the pod's other containers, if it has any. The member goes on
// working, but its pod is not ready. Init containers are left alone.
func (e *Env) CrashSidecars(namespace, pod string) (heal func()) {
	return e.toggle(func(on bool) { e.cluster.Faults.SidecarCrashes[client.ObjectKey{Namespace: namespace, Name: pod}] = on })
}

// CrashImage makes every container that runs the image crash, until the returned function is called.
func (e *Env) CrashImage(image string) (heal func()) { return e.breakImage(image, kube.Crashes) }

// WithholdImage makes every pull of the image fail, until the returned function is called.
func (e *Env) WithholdImage(image string) (publish func()) {
	return e.breakImage(image, kube.Unpullable)
}

// BreakRepositories makes every access to a repository of backups fail, until the returned function is called.
func (e *Env) BreakRepositories() (mend func()) { return e.toggle(e.model.BreakRepositories) }

// DamageBackups makes every backup that exists now fail when it is restored.
func (e *Env) DamageBackups() { e.locked(e.model.DamageBackups) }

// ImageVersions says which major versions of an engine an image can run, the newest last. New data has that one. An image
// that is not named here runs any.
func (e *Env) ImageVersions(image string, versions ...string) {
	e.locked(func() { e.model.ImageVersions(image, versions) })
}

func (e *Env) breakImage(image string, fault kube.ImageFault) (undo func()) {
	return e.toggle(func(on bool) {
		if delete(e.cluster.Faults.Images, image); on {
			e.cluster.Faults.Images[image] = fault
		}
	})
}

func (e *Env) toggle(set func(on bool)) (undo func()) {
	turn := func(on bool) {
		e.locked(func() {
			set(on)
			e.cluster.Poke()
		})
	}
	turn(true)
	return func() { turn(false) }
}
