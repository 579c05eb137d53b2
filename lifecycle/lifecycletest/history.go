package lifecycletest

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/model"
	"github.com/ballast-k8s/ballast/topology"
)

// history lists the versions of all owners that have had one name. It is empty if there has been no
// such owner, or if the Operator has no Spec. The user's intent is then unknown, so everything is
// allowed.
type history struct {
	versions []ownerVersion
	// since is the position in the server's log at which the running reconcile began.
	since  int
	domain topology.Domain
}

// ownerVersion is one version of an owner.
type ownerVersion struct {
	// at is the version's position in the server's log.
	at    int
	owner client.Object
	gone  bool
	spec  topology.Spec
}

// history returns the history of a name. It calls Operator.Spec, so the simulation must not be
// locked.
func (e *Env) history(namespace, name string) history {
	var log []apiserver.Event
	e.locked(func() { log = e.api.Log() })
	for ; e.operator.Spec != nil && e.historyRead < len(log); e.historyRead++ {
		if event := log[e.historyRead]; event.Kind == e.ownerKind {
			e.recordVersion(event)
		}
	}
	h := history{versions: e.versions[client.ObjectKey{Namespace: namespace, Name: name}], since: len(log), domain: e.operator.domain}
	if e.reconciling != nil {
		h.since = e.reconciling.current.began
	}
	return h
}

func (e *Env) recordVersion(event apiserver.Event) {
	key := client.ObjectKey{Namespace: homeOf(event.Object()), Name: event.Object().GetName()}
	w := ownerVersion{at: e.historyRead, owner: event.Object(), gone: event.New == nil}
	spec, err := e.operator.Spec(apiserver.Copy(w.owner))
	// While the spec is invalid, the last valid one applies.
	if earlier := e.versions[key]; len(earlier) > 0 && (err != nil || !spec.TerminationPolicy.Known()) {
		spec = earlier[len(earlier)-1].spec
	}
	w.spec = spec
	e.versions[key] = append(e.versions[key], w)
}

func (h history) latest() ownerVersion { return h.versions[len(h.versions)-1] }

// recently reports whether allows is true for any version that was current during this reconcile.
// An operator cannot know of an edit that happens between its last read and its write.
func (h history) recently(allows func(ownerVersion) bool) bool {
	for _, w := range slices.Backward(h.versions) {
		if allows(w) {
			return true
		}
		if w.at < h.since {
			return false
		}
	}
	return len(h.versions) == 0
}

// askedSince reports whether a request whose value has that prefix was made after a position in the
// log. An older request applies to older data, so it allows nothing even if its annotation remains.
func (h history) askedSince(at int, key, prefix string) bool {
	var before string
	for _, w := range h.versions {
		value := w.owner.GetAnnotations()[h.domain.Key(key)]
		if w.at >= at && value != "" && value != before && strings.HasPrefix(value, prefix) {
			return true
		}
		before = value
	}
	return false
}

// givesUp reports whether a request after a position in the log allows discarding a system's data. One for a
// restore does so only once that has been tried.
func (h history) givesUp(s *model.System, at int) bool {
	return h.askedSince(at, topology.ReinitializeAnnotation, "") || s.Tried() && h.askedSince(at, topology.RestoreAnnotation, "")
}

// allowsLoss reports whether the user ever agreed to lose the data that was created at a position
// in the log.
func (h history) allowsLoss(at int, component string) bool {
	return len(h.versions) == 0 || h.askedSince(at, topology.ReinitializeAnnotation, "") ||
		h.latest().volatile(component) || slices.ContainsFunc(h.versions, func(w ownerVersion) bool { return w.at >= at && w.discards(component) })
}

func (w ownerVersion) component(name string) (topology.Component, bool) {
	for _, c := range w.spec.Components {
		if c.Name == name {
			return c, true
		}
	}
	return topology.Component{}, false
}

func (w ownerVersion) size(component string) int32 {
	c, _ := w.component(component)
	return c.Size()
}

// volatile reports whether a component's data lasts only as long as its pods.
func (w ownerVersion) volatile(component string) bool {
	c, found := w.component(component)
	return found && len(c.AllVolumes()) == 0 && !keepsDataOnHost(c)
}

func keepsDataOnHost(c topology.Component) bool {
	var template corev1.PodTemplateSpec
	return c.Template != nil && json.Unmarshal(c.Template.Raw, &template) == nil &&
		slices.ContainsFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == topology.DataVolume && v.HostPath != nil })
}

func (w ownerVersion) removes(component string) bool {
	_, found := w.component(component)
	return !found || w.gone || w.owner.GetDeletionTimestamp() != nil && w.spec.TerminationPolicy != topology.DoNotTerminate
}

func (w ownerVersion) runs(component string) bool { return !w.spec.Stopped && !w.removes(component) }

func (w ownerVersion) discards(component string) bool {
	return w.removes(component) && !w.keepsData() || w.volatile(component) && !w.runs(component)
}

func (w ownerVersion) keepsData() bool {
	return w.spec.TerminationPolicy != topology.Delete && w.spec.TerminationPolicy != topology.WipeOut
}

// createdAt returns the position in the server's log at which an object was created.
func (e *Env) createdAt(k *apiserver.Kind, obj client.Object) (at int) {
	e.locked(func() {
		at = slices.IndexFunc(e.api.Log(), func(event apiserver.Event) bool { return event.Kind == k && event.Object().GetUID() == obj.GetUID() })
	})
	return at
}

func (e *Env) logLength() (n int) {
	e.locked(func() { n = len(e.api.Log()) })
	return n
}
