package lifecycletest

import (
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/topology"
)

// history is what people have asked of the owners of one name. It is empty if there has been no
// such owner, or the Operator has no Spec. Then nothing is known, and so nothing is forbidden.
type history struct {
	wishes []wish
	// since is the place in the server's log at which the running reconcile began.
	since int
}

// wish is one version of an owner.
type wish struct {
	// at is its place in the server's log.
	at    int
	owner client.Object
	gone  bool
	spec  topology.Spec
}

// history calls Operator.Spec, so the simulation must not be locked.
func (e *Env) history(namespace, name string) history {
	var log []apiserver.Event
	e.locked(func() { log = e.api.Log() })
	for ; e.operator.Spec != nil && e.historyRead < len(log); e.historyRead++ {
		if event := log[e.historyRead]; event.Kind == e.ownerKind {
			e.noteWish(event)
		}
	}
	h := history{wishes: e.wishes[client.ObjectKey{Namespace: namespace, Name: name}], since: len(log)}
	if e.reconciling != nil {
		h.since = e.reconciling.began
	}
	return h
}

func (e *Env) noteWish(event apiserver.Event) {
	key := client.ObjectKeyFromObject(event.Object())
	w := wish{at: e.historyRead, owner: event.Object(), gone: event.New == nil}
	spec, err := e.operator.Spec(apiserver.Copy(w.owner))
	// While a spec is broken, the last one holds.
	if earlier := e.wishes[key]; len(earlier) > 0 && (err != nil || !spec.TerminationPolicy.Known()) {
		spec = earlier[len(earlier)-1].spec
	}
	w.spec = spec
	e.wishes[key] = append(e.wishes[key], w)
}

func (h history) latest() wish { return h.wishes[len(h.wishes)-1] }

// recently reports whether a wish that held at some time in this reconcile allows something. No
// operator can know of an edit that comes between its last read and its write.
func (h history) recently(allows func(wish) bool) bool {
	for _, w := range slices.Backward(h.wishes) {
		if allows(w) {
			return true
		}
		if w.at < h.since {
			return false
		}
	}
	return len(h.wishes) == 0
}

// askedSince reports whether a request whose value has that prefix was made after a place in the
// log. A request for older data allows nothing, however long its annotation stays.
func (h history) askedSince(at int, key, prefix string) bool {
	var before string
	for _, w := range h.wishes {
		value := w.owner.GetAnnotations()[key]
		if w.at >= at && value != "" && value != before && strings.HasPrefix(value, prefix) {
			return true
		}
		before = value
	}
	return false
}

// forfeits reports whether the data that began at a place in the log was ever given up.
func (h history) forfeits(at int, component string) bool {
	return len(h.wishes) == 0 || h.askedSince(at, topology.ReinitializeAnnotation, "") ||
		h.latest().volatile(component) || slices.ContainsFunc(h.wishes, func(w wish) bool { return w.at >= at && w.discards(component) })
}

func (w wish) component(name string) (topology.Component, bool) {
	for _, c := range w.spec.Components {
		if c.Name == name {
			return c, true
		}
	}
	return topology.Component{}, false
}

func (w wish) size(component string) int32 {
	c, _ := w.component(component)
	return c.Size()
}

// volatile reports a component whose data lasts only as long as its pods.
func (w wish) volatile(component string) bool {
	c, found := w.component(component)
	return found && len(c.AllVolumes()) == 0
}

func (w wish) removes(component string) bool {
	_, found := w.component(component)
	return !found || w.gone || w.owner.GetDeletionTimestamp() != nil && w.spec.TerminationPolicy != topology.DoNotTerminate
}

func (w wish) runs(component string) bool { return !w.spec.Stopped && !w.removes(component) }

func (w wish) discards(component string) bool {
	return w.removes(component) && !w.keepsData() || w.volatile(component) && !w.runs(component)
}

func (w wish) keepsData() bool {
	return w.spec.TerminationPolicy != topology.Delete && w.spec.TerminationPolicy != topology.WipeOut
}

// born returns the place in the server's log at which an object was created.
func (e *Env) born(k *apiserver.Kind, obj client.Object) (at int) {
	e.locked(func() {
		at = slices.IndexFunc(e.api.Log(), func(event apiserver.Event) bool { return event.Kind == k && event.Object().GetUID() == obj.GetUID() })
	})
	return at
}

func (e *Env) logLength() (n int) {
	e.locked(func() { n = len(e.api.Log()) })
	return n
}
