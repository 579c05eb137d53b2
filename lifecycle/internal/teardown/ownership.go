package teardown

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

// mayDelete reports whether this very owner, by its UID, has taken the cluster's data on.
func mayDelete(c snapshot.Cluster) bool {
	if c.RecordConfigMap().Exists() {
		return c.RecordIsOwners()
	}
	return c.Owner().Annotation(objects.ManagedAs) == c.ManagedAs()
}

func isBackup(c snapshot.Cluster, o snapshot.Object) bool {
	return c.IsBackup(o) && o.Kind() != objects.Pod && o.Kind() != objects.StatefulSet && o != c.RecordConfigMap()
}

// inventoryOf lists what the owner may delete of some components.
func inventoryOf(c snapshot.Cluster, components []snapshot.Component) Inventory {
	parts := lo.Map(components, func(c snapshot.Component, _ int) Part { return partOf(c) })
	return Inventory{Owner: c.Owner(), Finalizer: c.Key(topology.Finalizer), Policy: c.Termination(), Parts: parts}
}

// wholeInventory lists what the owner may delete of the cluster.
func wholeInventory(c snapshot.Cluster) Inventory {
	inv := inventoryOf(c, c.Components())
	if !mayDelete(c) {
		return inv
	}
	if c.RecordConfigMap().Exists() {
		inv.Records = []snapshot.Object{c.RecordConfigMap()}
	}
	labelled := c.Labelled("")
	for _, component := range c.Components() {
		labelled = append(labelled, c.Labelled(component.Name())...)
	}
	inv.Backups = lo.Filter(labelled, func(o snapshot.Object, _ int) bool { return isBackup(c, o) })
	return inv
}

// partOf takes the objects that were written for this owner, and those that it has inherited with the record.
func partOf(c snapshot.Component) Part {
	entry, state := c.Entry(), c.EngineState()
	p := Part{Name: c.Name(), Outlives: entry.Outlives}
	inherited := mayDelete(c.Cluster) && (c.Recorded() || !c.RecordConfigMap().Exists())
	for _, o := range c.Labelled(c.Name()) {
		own, kind := o.WrittenFor() == c.Owner().UID(), o.Kind()
		switch {
		case isBackup(c.Cluster, o), kind == objects.Pod && c.IsHelper(o):
		case c.IsMemberPVC(o):
			if own || inherited && o.Annotation(objects.Data) == entry.DataID {
				p.Data = append(p.Data, o)
			}
		case slices.Contains(state, o):
			if inherited {
				p.Data = append(p.Data, o)
			}
		case !c.Manages(o) || !own && (!inherited || !c.Recorded()):
		case kind == objects.StatefulSet || kind == objects.Deployment || kind == objects.Job:
			p.Workloads = append(p.Workloads, o)
		case kind == objects.Secret || kind == objects.Claim && !c.IsHelper(o):
			p.Data = append(p.Data, o)
		default:
			p.Support = append(p.Support, o)
		}
	}
	if inherited && (!c.Set().Exists() || slices.Contains(p.Workloads, c.Set().Object)) {
		p.Pods = snapshot.Objects(slices.Concat(c.Pods(), c.HelperPods()))
	}
	return p
}
