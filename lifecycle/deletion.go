package lifecycle

import (
	"slices"
	"time"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func (v *view) deleting() bool { return v.Owner.DeletionTimestamp != nil }

// held reports a deletion that the policy holds up.
func (v *view) held() bool { return v.deleting() && v.termination() == topology.DoNotTerminate }

// orphaned reports a deletion that asked to leave everything in place. The garbage collector
// disowns the marker before it takes its finalizer off, so one of the two always shows.
func (v *view) orphaned() bool {
	marker := v.byRef[v.markerRef()]
	return slices.Contains(v.Owner.Finalizers, metav1.FinalizerOrphanDependents) ||
		marker != nil && objects.OwnerOf(marker) == v.Owner.UID && len(marker.GetOwnerReferences()) == 0
}

func (v *view) namespaceTerminating() bool {
	ref := objects.Namespace.Ref("", v.Owner.Namespace)
	v.need(plan.Need{Ref: ref, From: plan.Live, Optional: true})
	namespace := find[*corev1.Namespace](&v.observation, ref)
	return namespace != nil && namespace.DeletionTimestamp != nil
}

// letGo releases the owner, and deletes nothing.
func letGo(v *view) step {
	next := step{phase: plan.Deleting}
	switch inv := v.inventory(nil); {
	case !v.holdsOwner():
	case v.orphaned():
		v.needLiveInOrder([]objects.Kind{objects.ConfigMap})
		next.actions = inv.release("an orphan deletion deletes nothing")
	default:
		next.actions = inv.release("its namespace is being deleted")
		if inv.Policy != topology.WipeOut {
			next.warnings = []plan.Wait{{
				Reason: plan.NamespaceTerminating, Target: objects.Namespace.Ref("", v.Owner.Namespace),
				Message: "the namespace is being deleted with all that is in it, whatever the termination policy would keep",
			}}
		}
	}
	return next
}

// tearDown deletes the cluster, from a live listing and the record. It needs no valid spec.
func (d *draft) tearDown() {
	if slices.ContainsFunc(d.wanted(), d.takeBack) {
		return
	}
	inv := d.inventory(d.components)
	if d.mayDelete() {
		if d.stored != nil {
			inv.Records = []plan.Object{d.stored}
		}
		for _, name := range append(lo.Keys(d.byName), "") {
			inv.Backups = append(inv.Backups, lo.Filter(d.labelled[name], func(o plan.Object, _ int) bool { return d.isBackup(o) })...)
		}
	}
	if d.farewell(d.components) || d.halt(inv, d.components) {
		return
	}
	next := inv.finish()
	if marker := d.byRef[d.markerRef()]; marker != nil && !inv.clear().claims && objects.OwnerOf(marker) == d.Owner.UID && marker.GetDeletionTimestamp() == nil {
		next.actions = append(next.actions, remove(stageLast, marker, plan.Safe, plan.RemoveObject, "the deletion is no orphan deletion"))
	}
	d.addRemoval(next, inv)
}

// takeBackTime bounds takeBack, so that a StatefulSet that cannot be created holds no deletion up.
const takeBackTime = time.Minute

// takeBack finishes the replacement of a StatefulSet that a deletion has overtaken, and reports
// whether it does. Only a set stops the pods in order, and takes its revisions with it.
func (d *draft) takeBack(c *component) bool {
	orphans := slices.ContainsFunc(c.pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && len(pod.OwnerReferences) == 0 })
	if !orphans || c.set != nil || !c.recorded || d.specErr != nil || !d.mayDelete() || d.Now.Sub(d.Owner.DeletionTimestamp.Time) > takeBackTime {
		return false
	}
	next := fence(c)
	next.actions = c.writeSet(next.move)
	d.decide(c, next.in(plan.Deleting))
	return true
}

// retire removes the components that have left the spec. Their data follows the termination policy.
func (d *draft) retire(leavers []*component) {
	inv := d.inventory(leavers)
	if len(leavers) == 0 || d.farewell(leavers) || d.halt(inv, leavers) {
		return
	}
	if next := inv.clear(); next.claims {
		d.addRemoval(next, inv)
		return
	}
	d.listEverything(inv)
	for _, c := range leavers {
		if c.facts.Kept = true; inv.keepsData() {
			d.next.Components[c.name] = c.facts
		} else {
			delete(d.next.Components, c.name)
		}
	}
	d.remembers = true
}

// farewell runs the BeforeDelete hooks while everything still runs, and reports whether that is under way.
func (d *draft) farewell(components []*component) bool {
	busy := false
	for _, c := range components {
		started := slices.ContainsFunc(c.jobs, func(job *batchv1.Job) bool { return c.isRunOf(job, topology.BeforeDelete) })
		if !c.recorded || !d.mayDelete() || c.set == nil || c.facts.Memo.Down || c.readyMembers() == 0 && !started {
			continue
		}
		next := c.hook(hookCall{event: topology.BeforeDelete})
		if next.claims || !slices.Equal(c.facts.Hooks.Done, d.was.Components[c.name].Hooks.Done) {
			d.decide(c, next.in(d.removalPhase()))
			busy = true
		}
	}
	return busy
}

// halt stops the components in order if their data is kept, and reports whether that is under way.
func (d *draft) halt(inv Inventory, components []*component) bool {
	if !inv.keepsData() || !d.mayDelete() || inv.protect().claims {
		return false
	}
	busy := false
	for _, c := range components {
		if !c.recorded || c.set != nil && c.set.DeletionTimestamp != nil || c.set == nil && len(c.pods) > 0 {
			continue
		}
		next := c.stopAfter(components)
		if next.move != nil {
			next.actions = []plan.Action{next.move.patch(c.set)}
		}
		if next.phase != plan.Stopped || c.facts.Memo != d.was.Components[c.name].Memo {
			d.decide(c, next.in(d.removalPhase()))
			busy = true
		}
	}
	return busy
}

func (d *draft) addRemoval(next step, inv Inventory) {
	if len(next.actions) > 0 {
		d.listEverything(inv)
	}
	for i, w := range next.waits {
		if pod := d.byRef[w.Target]; pod != nil && w.Reason == plan.MemberStopping {
			next.waits[i] = d.byName[componentOf(pod)].explain(w)
		}
	}
	d.add(next.in(d.removalPhase()))
}

func (v *view) removalPhase() plan.Reason {
	return lo.Ternary(v.deleting(), plan.Deleting, plan.Updating)
}

// listEverything asks for a live listing of every kind that the cluster may have.
func (v *view) listEverything(inv Inventory) {
	kinds := slices.Concat(usualKinds(), v.next.Kinds)
	if inv.Policy == topology.WipeOut {
		for _, gvk := range v.planner.BackupKinds {
			kinds = append(kinds, objects.Kind(gvk.GroupVersion().String()+"/"+gvk.Kind))
		}
	}
	v.needLiveInOrder(lo.Uniq(kinds))
}

// mayDelete reports whether this very owner, by its UID, has taken the cluster's data on.
func (v *view) mayDelete() bool {
	if v.stored != nil {
		return v.was.OwnerUID == v.Owner.UID
	}
	return v.Owner.Annotations[objects.ManagedAs] == v.managedAs()
}

func (v *view) isBackup(o plan.Object) bool {
	kind := objects.KindOf(o)
	return isBackup(o) && kind != objects.Pod && kind != objects.StatefulSet && o != plan.Object(v.stored)
}

func (v *view) inventory(components []*component) Inventory {
	inv := Inventory{Owner: &v.Owner, Finalizer: topology.Finalizer, Policy: v.termination()}
	for _, c := range components {
		inv.Parts = append(inv.Parts, c.part())
	}
	return inv
}

// part lists what the owner may delete of a component.
func (c *component) part() Part {
	p := Part{Name: c.name, Outlives: c.facts.Outlives}
	inherited := c.mayDelete() && (c.recorded || c.stored == nil)
	for _, o := range c.labelled[c.name] {
		claim, isClaim := o.(*corev1.PersistentVolumeClaim)
		own := objects.OwnerOf(o) == c.Owner.UID
		switch kind := objects.KindOf(o); {
		case c.isBackup(o), kind == objects.Pod && isHelper(o):
		case isClaim && c.isMembersClaim(claim):
			if own || inherited && claim.Annotations[objects.Data] == c.facts.DataID {
				p.Data = append(p.Data, o)
			}
		case slices.Contains(c.state, o):
			if inherited {
				p.Data = append(p.Data, o)
			}
		case !c.ours(o) || !own && (!inherited || !c.recorded):
		case kind == objects.StatefulSet || kind == objects.Deployment || kind == objects.Job:
			p.Workloads = append(p.Workloads, o)
		case kind == objects.Secret || kind == objects.Claim:
			p.Data = append(p.Data, o)
		default:
			p.Support = append(p.Support, o)
		}
	}
	if inherited && (c.set == nil || slices.Contains(p.Workloads, plan.Object(c.set))) {
		p.Pods = slices.Concat(c.pods, c.helperPods)
	}
	return p
}
