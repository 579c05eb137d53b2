package ops

import (
	"slices"
	"strconv"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// unknownRevision is that of a template which the spec did not render. Its members are outdated.
const unknownRevision = "unknown"

// adoption takes over a StatefulSet that runs. It records what it finds, takes the StatefulSet out of the hands of
// its controller's rollouts, labels the other objects and cuts their ownerReferences, and last replaces the
// StatefulSet if it would start its pods one by one. No step touches a pod's containers.
func adoption() Operation {
	return Operation{
		Name: "adoption",
		Next: continueAdoption, Priority: BeforeEverything, Preview: previewAdoption,
		InProgress: func(e record.Component) bool { return e.Adoption.Labelling }, RunsWhileStopped: true,
	}
}

// BeginAdoption gives a component that awaits its adoption an entry in the record, if nothing stands in the way.
func BeginAdoption(c snapshot.Component) decision.Decision {
	if !c.AwaitsAdoption() || !c.Valid() || c.RecordErr() != nil || c.WantsHandBack() {
		return decision.Pass()
	}
	check := safety.MayAdopt(c)
	if missing, _ := c.MissingSources(); !check.OK || len(missing) > 0 {
		return check.Before(decision.Pass())
	}
	written, mirrored := c.WrittenTemplate()
	marks := lo.PickByKeys(written.Annotations, []string{objects.Revision, objects.Compatible, objects.Sources, objects.Dependencies})
	if mirrored { // the members pull from elsewhere than the policy says, and an ordinary rollout mends that
		marks[objects.Revision] = "unmirrored"
	}
	begun := record.Adoption{Found: originals(c).Encode(), Marks: marks, Labelling: true}
	return check.Before(decision.Record("that "+c.Name()+" is adopted", func(e *record.Component) {
		e.Adoption, e.Initialized, e.Memo.Down = begun, true, false
		e.LastGood, e.Settings.Hash = marks[objects.Revision], c.ParametersHash()
	}))
}

// AwaitAdoption says why a component has not been adopted.
func AwaitAdoption(c snapshot.Component) decision.Decision {
	missing, field := c.MissingSources()
	switch {
	case c.WantsHandBack():
		return decision.WaitFor(plan.Wait{
			Reason: plan.HandedBack, Target: c.SetRef(), Blocked: true, Message: c.SetRef().String() + " is not managed, as " + c.Field("adopt", "handBack") + " asks",
			Remedy: "Take " + c.Name() + " out of the spec, or delete the owner; neither touches it, and no data is lost. Unsetting handBack adopts it again.",
		})
	case len(missing) > 0:
		return decision.Block(decision.SourceMissing(missing[0], field))
	}
	return safety.MayAdopt(c).Wait()
}

func originals(c snapshot.Component) record.Originals {
	set := c.Set().Copy()
	found := record.Originals{Owners: map[string][]metav1.OwnerReference{}, Set: appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: set.Name, UID: set.UID, Generation: set.Generation, Labels: set.Labels, Annotations: set.Annotations},
		Spec:       set.Spec, Status: appsv1.StatefulSetStatus{UpdateRevision: set.Status.UpdateRevision},
	}}
	for _, o := range c.Named() {
		// The StatefulSet controller keeps its own references up, on the pods and by the retention policy.
		if owners := lo.Reject(o.OwnerReferences(), func(r metav1.OwnerReference, _ int) bool { return r.UID == set.UID }); len(owners) > 0 && o.Kind() != objects.Pod {
			found.Owners[o.Ref().String()] = owners
		}
		if o.Ref() == c.PDBRef() || c.IsEmbedders(o.Ref()) {
			found.Others = append(found.Others, record.Object{Kind: o.Kind(), Name: o.Name()})
		}
	}
	if pdb := c.PDB(); pdb != nil {
		found.PDB = &pdb.Spec
	}
	return found
}

func continueAdoption(c snapshot.Component) decision.Decision {
	set, a := c.Set(), c.Entry().Adoption
	switch noted, _ := set.NotedGeneration(); {
	case c.Contested():
		return decision.Block(oldManagerActive(c))
	case a.Labelling:
		return label(c).In(plan.Updating)
	case a.Begun() && set.Exists() && !set.Terminating() && !c.Manages(set.Object):
		return decision.Record("that "+c.Name()+" is taken back from its old manager", func(e *record.Component) { e.Adoption.Labelling = true }).In(plan.Updating)
	case noted > set.Generation(): // the last write changed nothing, and the next by anyone else must not pass for ours
		metadata := decision.Fields{"annotations": decision.Fields{objects.Generation: strconv.FormatInt(set.Generation(), 10)}}
		return decision.Do(decision.Patch(decision.StageChildren, set.Object, metadata, nil, plan.AdoptObject, "note its generation")).In(plan.Updating)
	case !c.Initialized() && len(c.Pods()) == 0: // state that is there already is somebody else's
		return decision.Pass()
	}
	if late := labelOthers(c); len(late) > 0 {
		return decision.Do(late...).In(plan.Updating)
	}
	return decision.Pass()
}

func oldManagerActive(c snapshot.Component) plan.Wait {
	set, did := c.Set(), "changed"
	if r := set.Range(); r != c.Workload().All() && !c.Down() {
		did = "scaled to " + decision.Count(r.Replicas, "replica")
	}
	takeBack := remedy.Kubectl(c.Cluster, "annotate --overwrite", c.SetRef().String(), objects.Generation+"="+strconv.FormatInt(set.Generation(), 10), objects.Rendered+"-")
	return plan.Wait{
		Reason: plan.OldManagerActive, Target: c.SetRef(),
		Message: c.SetRef().String() + " has been " + did + " by someone else, so its old manager may still be at work, and no step is taken",
		Remedy: "Stop whatever manages it. Then have the spec applied again, which may restart members, and removes any beyond its replicas with their data: " + takeBack +
			". Or set " + c.Field("adopt", "handBack") + ".",
	}
}

func label(c snapshot.Component) decision.Decision {
	set := c.Set()
	there := set.Exists() && !set.Terminating()
	switch others := labelOthers(c); {
	case there && !c.Manages(set.Object):
		return decision.Do(labelSet(c))
	case there && !set.Observed(): // under the old retention policy, the controller would put the PVCs' owners back
		return decision.WaitFor(ordinals.AwaitController(c.Workload()))
	case len(others) > 0:
		return decision.Do(others...)
	case there && set.Copy().Spec.PodManagementPolicy != appsv1.ParallelPodManagement:
		return decision.Do(replaceForPolicy(c))
	}
	return decision.Record("that the objects of "+c.Name()+" have been taken over", func(e *record.Component) { e.Adoption.Labelling = false })
}

func replaceForPolicy(c snapshot.Component) plan.Action {
	return decision.Orphan(c.Set().Object, plan.AdoptObject, "make way for one that can start any member alone; its pods stay")
}

// labelSet labels the template and turns the controller's rollouts off in one write, as the first would begin one.
func labelSet(c snapshot.Component) plan.Action {
	set := c.Set().Copy()
	metadata := taken(c, c.Set().Object)
	metadata.Annotations[objects.Generation] = c.Set().NextGeneration()
	template := set.Spec.Template.ObjectMeta.DeepCopy()
	mark(c, template, set.Status.UpdateRevision)
	spec := decision.Fields{
		"template":                             decision.Fields{"metadata": decision.MetadataChanges(&set.Spec.Template.ObjectMeta, template)},
		"updateStrategy":                       decision.Fields{"type": appsv1.OnDeleteStatefulSetStrategyType, "rollingUpdate": nil},
		"persistentVolumeClaimRetentionPolicy": decision.Fields{"whenDeleted": "Retain", "whenScaled": "Retain"},
	}
	return decision.Patch(decision.StageChildren, c.Set().Object, decision.MetadataChanges(c.Set().Metadata(), metadata), spec,
		plan.AdoptObject, "adopt it; from now on, only the operator restarts its pods")
}

// labelOthers takes over the component's objects, other than the StatefulSet, that lack its labels.
func labelOthers(c snapshot.Component) []plan.Action {
	var actions []plan.Action
	for _, o := range c.Named() {
		if o.Ref() != c.SetRef() && !c.Binding().Selects(o) && !c.WrittenForAnother(o) { // the Guard rule reports another's
			actions = append(actions, decision.Relabel(decision.StageChildren, o, taken(c, o), plan.AdoptObject, "label it as one of "+c.Name()+"'s")...)
		}
	}
	return actions
}

// taken returns the metadata that makes an object the component's.
func taken(c snapshot.Component, o snapshot.Object) *metav1.ObjectMeta {
	m := o.Metadata()
	if o.Kind() == objects.Pod {
		mark(c, m, o.Label(appsv1.StatefulSetRevisionLabel))
		m.Annotations[objects.Relabelled] = "true"
		return m
	}
	m.Labels, m.OwnerReferences = objects.Merged(m.Labels, c.Binding().Selector()), nil
	metav1.SetMetaDataAnnotation(m, objects.OwnerUID, string(c.Owner().UID()))
	switch {
	case slices.Contains(safety.PVCRefs(c, 0, c.Size()), o.Ref()):
		m.Annotations[objects.Data] = c.Entry().DataID
	case !c.IsState(o): // package children writes it anew
		m.Annotations[objects.Rendered] = o.Name() + "@"
	}
	return m
}

// mark has a pod or a template count as what the spec rendered at the adoption, if the controller's hash says that it is.
func mark(c snapshot.Component, m *metav1.ObjectMeta, controllersHash string) {
	a := c.Entry().Adoption
	marks := map[string]string{objects.Revision: unknownRevision}
	if controllersHash == a.Originals().Set.Status.UpdateRevision {
		marks = a.Marks
	}
	m.Labels, m.Annotations = objects.Merged(m.Labels, c.Binding().Selector()), objects.Merged(marks, m.Annotations)
}

func previewAdoption(c snapshot.Component) decision.Preview {
	if !c.Entry().Adoption.Labelling {
		return decision.Foresee(c)
	}
	var steps []plan.Action
	if c.Set().Exists() && !c.Manages(c.Set().Object) {
		steps = append(steps, labelSet(c))
	}
	steps = append(steps, labelOthers(c)...)
	if c.Set().Exists() && c.Set().Copy().Spec.PodManagementPolicy != appsv1.ParallelPodManagement {
		steps = append(steps, replaceForPolicy(c))
	}
	if c.Entry().Adoption.Marks[objects.Revision] != c.SpecRevision() {
		for _, m := range c.Members() {
			steps = append(steps, decision.PodStep(c, plan.Evict, m.Name, plan.Disruptive, plan.RestartMember, "restart it in its turn, on the images that the policy names"))
		}
	}
	return decision.Foresee(c, steps...)
}

// BeforeTeardown settles whose a StatefulSet is, before a teardown deletes anything. One that is only half adopted is
// handed back: whoever deletes the owner then is backing out.
func BeforeTeardown(c snapshot.Component) decision.Decision {
	a := c.Entry().Adoption
	if check := safety.MayHandBack(c); !a.HandingBack && (a.Labelling && check.OK || c.WantsHandBack()) {
		return lo.Ternary(check.OK, beginHandBack(c), check.Wait())
	}
	return decision.InOrder(c, continueHandBack, continueAdoption)
}
