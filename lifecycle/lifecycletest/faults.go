package lifecycletest

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// KillNode cuts a node's power until the returned function is called. Its pods die at once, but
// their objects change only when the node is found unreachable, 50 seconds later. They cannot
// finish terminating unless the Node is deleted or tainted out-of-service.
func (e *Env) KillNode(name string) (restart func()) {
	e.t.Helper()
	var known bool
	e.locked(func() {
		if known = e.api.Get(apiserver.Nodes, "", name) != nil; known {
			e.cluster.KillNode(name)
		}
	})
	if !known {
		e.t.Fatalf("there is no node %q", name)
	}
	return func() { e.locked(func() { e.cluster.StartNode(name) }) }
}

// CrashLoop makes the first container of every pod of that name crash, until the returned function
// is called.
func (e *Env) CrashLoop(namespace, pod string) (heal func()) {
	set := func(crashes bool) {
		e.locked(func() {
			e.cluster.Faults.CrashLoops[client.ObjectKey{Namespace: namespace, Name: pod}] = crashes
			e.cluster.Poke()
		})
	}
	set(true)
	return func() { set(false) }
}
