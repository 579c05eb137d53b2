package harness

import "sync"

// Nodes are shared, so a test that calls anything in this file must not be parallel.

// Cordon marks a node unschedulable, until uncordon is called or the test ends.
func (e *Env) Cordon(node string) (uncordon func()) {
	e.Helper()
	e.Step("cordon %s", node)
	e.Kubectl("cordon", node)
	return e.undo(func() {
		e.Step("uncordon %s", node)
		e.Kubectl("uncordon", node)
	})
}

// Taint puts a NoSchedule taint on a node, until remove is called or the test ends.
func (e *Env) Taint(node, key string) (remove func()) {
	e.Helper()
	e.Step("taint %s with %s", node, key)
	e.Kubectl("taint", "node", node, key+":NoSchedule")
	return e.undo(func() { e.Kubectl("taint", "node", node, key+"-") })
}

// Drain runs `kubectl drain` to its end. The node stays cordoned until uncordon is called or the test ends.
func (l Lab) Drain(node string) (uncordon func()) {
	l.env.Helper()
	uncordon = l.env.Cordon(node)
	l.env.Kubectl("drain", node, "--delete-emptydir-data")
	l.env.Step("drained %s", node)
	return uncordon
}

// KillNode cuts a node's power, until restore is called or the test ends.
func (l Lab) KillNode(node string) (restore func()) {
	l.env.Helper()
	return l.breakNode(node, "kill-node", "start-node")
}

// CutNode cuts a node off from all others, the API server and the test, until restore is called or the test ends.
func (l Lab) CutNode(node string) (restore func()) {
	l.env.Helper()
	return l.breakNode(node, "cut-node", "heal-node")
}

func (l Lab) breakNode(node, fault, repair string) (restore func()) {
	l.env.Helper()
	l.run(fault, node)
	return l.env.undo(func() {
		l.run(repair, node)
		l.env.Kubectl("wait", "--for=condition=Ready", "--timeout=100s", "node/"+node)
	})
}

// undo returns a function that calls f once, and has the test's end call it.
func (e *Env) undo(f func()) func() {
	var once sync.Once
	undo := func() { once.Do(f) }
	e.Cleanup(undo)
	return undo
}
