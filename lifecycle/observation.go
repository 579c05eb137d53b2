package lifecycle

import (
	"cmp"
	"slices"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// observation indexes what was seen, and collects what must still be.
type observation struct {
	Observed
	byRef map[plan.Ref]plan.Object
	// labelled holds the objects with this cluster's label, sorted, by component.
	labelled map[string][]plan.Object
	needs    []plan.Need
	// readsEvents says that the plan rests on events, which are not watched.
	readsEvents bool
}

func observe(got Observed) observation {
	o := observation{Observed: got, byRef: make(map[plan.Ref]plan.Object, len(got.Objects)), labelled: map[string][]plan.Object{}}
	for _, object := range got.Objects {
		o.byRef[objects.RefOf(object)] = object
		if labels := object.GetLabels(); labels[topology.ClusterLabel] == got.Owner.Name && object.GetNamespace() == got.Owner.Namespace {
			o.labelled[componentOf(object)] = append(o.labelled[componentOf(object)], object)
		}
	}
	for _, list := range o.labelled {
		sortObjects(list)
	}
	return o
}

func componentOf(o plan.Object) string {
	return cmp.Or(o.GetLabels()[topology.ComponentLabel], o.GetLabels()[objects.HelperOf])
}

func sortObjects(list []plan.Object) {
	slices.SortFunc(list, func(a, b plan.Object) int { return objects.Compare(objects.RefOf(a), objects.RefOf(b)) })
}

// usualKinds are listed for every cluster. A live listing goes in this order, with pods before
// the state that they write.
func usualKinds() []objects.Kind {
	return []objects.Kind{objects.StatefulSet, objects.Claim, objects.Pod, objects.Secret, objects.Budget, objects.Service, objects.ConfigMap}
}

func (o *observation) subject() string { return o.Owner.Namespace + "/" + o.Owner.Name }

func (o *observation) ref(kind objects.Kind, name string) plan.Ref {
	return kind.Ref(o.Owner.Namespace, name)
}

func (o *observation) ownerRef() plan.Ref { return objects.RefOf(&o.Owner) }

// find returns the object of this type at a reference, or nil.
func find[T plan.Object](o *observation, ref plan.Ref) T {
	object, _ := o.byRef[ref].(T)
	return object
}

// ours reports whether Ballast rendered an object for a cluster of this name.
func (o *observation) ours(object plan.Object) bool {
	return objects.Stamped(object) && o.belongs(object)
}

// belongs goes by the cluster's label, or by the owner's UID if someone has taken that off.
func (o *observation) belongs(object plan.Object) bool {
	cluster := object.GetLabels()[topology.ClusterLabel]
	return cluster == o.Owner.Name || cluster == "" && objects.OwnerOf(object) == o.Owner.UID
}

// need asks for an observation, unless it has been made.
func (o *observation) need(n plan.Need) {
	if !o.met(n) {
		o.ask(n)
	}
}

func (o *observation) met(n plan.Need) bool {
	if n.From == plan.Probe {
		_, ok := o.Reports[n.Ref.Name]
		return ok
	}
	if n.From == plan.Events {
		_, ok := o.Events[n.Ref]
		return ok
	}
	return o.Read[n.Ref] == plan.Live || o.Read[n.Ref] == n.From || n.Optional && o.Forbidden[n.Ref]
}

func (o *observation) ask(n plan.Need) {
	if !slices.Contains(o.needs, n) {
		o.needs = append(o.needs, n)
	}
}

func (o *observation) needCached(kinds ...objects.Kind) {
	for _, kind := range kinds {
		o.need(plan.Need{Ref: o.ref(kind, ""), From: plan.Cached})
	}
}

func (o *observation) needLive(ref plan.Ref) { o.need(plan.Need{Ref: ref, From: plan.Live}) }

// needLiveInOrder asks for the owner and then each kind, live. Once one is missing, all that
// follow are read again, so that none is older than the one before it.
func (o *observation) needLiveInOrder(kinds []objects.Kind) {
	o.needLive(o.ownerRef())
	again := false
	for _, kind := range kinds {
		n := plan.Need{Ref: o.ref(kind, ""), From: plan.Live}
		if again = again || !o.met(n); again {
			o.ask(n)
		}
	}
}
