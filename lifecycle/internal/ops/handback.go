package ops

import (
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// handBack undoes an adoption: it removes what Ballast has added, restores what it has changed, and forgets the
// component. The StatefulSet goes last, as its controller may then begin to judge the pods again.
func handBack() Operation {
	return Operation{
		Name: "hand-back",
		Next: continueHandBack, Priority: BeforeEverything,
		InProgress: func(e record.Component) bool { return e.Adoption.HandingBack }, RunsWhileStopped: true,
	}
}

func beginHandBack(c snapshot.Component) decision.Decision {
	return decision.Record("to hand "+c.Name()+" back", func(e *record.Component) {
		e.Adoption.Labelling, e.Adoption.HandingBack = false, true
	}).In(plan.Updating)
}

func continueHandBack(c snapshot.Component) decision.Decision {
	a := c.Entry().Adoption
	if !a.HandingBack {
		if !c.WantsHandBack() {
			return decision.Pass()
		}
		check := safety.MayHandBack(c)
		return lo.Ternary(check.OK, beginHandBack(c), check.Wait())
	}
	h := handover{c, a.Originals()}
	d := h.releaseOthers()
	if d.Passed() {
		d = d.And(h.restoreSet())
	}
	if d.Passed() {
		d.Forget, d.Listing = true, slices.Concat(snapshot.UsualKinds(), c.Kinds())
	}
	return d.In(plan.Updating)
}

// handover is a component that is being handed back, and what its adoption found.
type handover struct {
	snapshot.Component
	found record.Originals
}

func (h handover) releaseOthers() decision.Decision {
	var d decision.Decision
	var added []snapshot.Object
	for _, o := range h.Labelled(h.Name()) {
		takenOver := slices.Contains(h.found.Others, record.Object{Kind: o.Kind(), Name: o.Name()})
		holdsData := o.Kind() == objects.Claim && !h.IsHelper(o) || o.Kind() == objects.Secret || h.IsBackup(o)
		switch {
		case o.Ref() == h.SetRef():
		case h.IsHelper(o), h.Manages(o) && !takenOver && !holdsData:
			added = append(added, o)
		default:
			d = d.And(h.release(o))
		}
	}
	return d.And(decision.DeleteAll(decision.StageChildren, added, plan.Safe, plan.HandBack, "it was added for the adoption"))
}

func (h handover) release(o snapshot.Object) decision.Decision {
	const message = "take the cluster's labels off it"
	restored := o.Copy()
	reads := h.restoreMetadata(restored, o.Ref())
	// A pod that was made since has the hash of the labelled template, for which a RollingUpdate would restart it.
	if o.Kind() == objects.Pod && o.Annotation(objects.Revision) == h.Entry().Adoption.Marks[objects.Revision] {
		restored.SetLabels(objects.Merged(restored.GetLabels(), map[string]string{appsv1.StatefulSetRevisionLabel: h.found.Set.Status.UpdateRevision}))
	}
	if o.Ref() == h.PDBRef() && h.found.PDB != nil {
		pdb := h.PDB()
		pdb.Labels, pdb.Annotations, pdb.OwnerReferences, pdb.Spec = restored.GetLabels(), restored.GetAnnotations(), restored.GetOwnerReferences(), *h.found.PDB
		return reads.And(decision.Do(decision.Update(decision.StageChildren, pdb, plan.HandBack, "restore it as it was found")))
	}
	return reads.And(decision.Do(decision.Relabel(decision.StageChildren, o, snapshot.ObjectOf(restored).Metadata(), plan.HandBack, message)...))
}

// restoreMetadata gives an object back only those owners that are known to stay. A reference to any other would have it collected.
func (h handover) restoreMetadata(o metav1.Object, ref plan.Ref) (reads decision.Decision) {
	objects.Release(o, h.Binding().Selector())
	for _, was := range h.found.Owners[ref.String()] {
		owner, read := safety.ReadOwner(h.Cluster, was)
		has := slices.ContainsFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.UID == was.UID })
		if reads = reads.And(read); owner.Exists() && !owner.Terminating() && !has {
			o.SetOwnerReferences(append(o.GetOwnerReferences(), was))
		}
	}
	return reads
}

// restoreSet passes once there is a StatefulSet that is not Ballast's. It keeps the present number of members.
func (h handover) restoreSet() decision.Decision {
	live, was := h.Set(), h.found.Set
	switch {
	case !live.Exists():
		set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace(), Name: was.Name, Labels: was.Labels, Annotations: was.Annotations}, Spec: was.Spec}
		set.Spec.Replicas = new(h.Size())
		reads := h.restoreMetadata(set, h.SetRef())
		return reads.And(decision.Do(decision.Create(decision.StageWorkload, set, plan.HandBack, "create it as it was found, to take the running pods back")))
	case live.Terminating():
		return decision.WaitFor(decision.Terminating(live.Object))
	case !h.Binding().Selects(live.Object):
		return decision.Pass()
	case !live.Observed():
		return decision.WaitFor(ordinals.AwaitController(h.Workload()))
	case live.UID() != was.UID && h.Manages(live.Object):
		return decision.Do(decision.Orphan(live.Object, plan.HandBack, "make way for one with the policies and PVC templates that were found; its pods stay"))
	}
	set := live.Copy()
	reads := h.restoreMetadata(set, h.SetRef())
	objects.Release(&set.Spec.Template, h.Binding().Selector())
	set.Spec.UpdateStrategy, set.Spec.MinReadySeconds, set.Spec.Ordinals = was.Spec.UpdateStrategy, was.Spec.MinReadySeconds, was.Spec.Ordinals
	set.Spec.PersistentVolumeClaimRetentionPolicy = was.Spec.PersistentVolumeClaimRetentionPolicy
	return reads.And(decision.Do(decision.Update(decision.StageWorkload, set, plan.HandBack, "restore it as it was found")))
}
