package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/plan"
)

// Take returns the snapshot of a cluster. If it also returns needs, the snapshot is incomplete: meet
// them and take it again.
//
// This file and spec.go fill a snapshot in. Nothing writes to it once Take has returned.
func Take(in Input) (Cluster, []plan.Need) {
	c := Cluster{scope: index(in)}
	if c.HomeErr() != nil {
		return c, nil
	}
	if needs := c.Unmet(c.listings(UsualKinds())); len(needs) > 0 {
		return c, needs
	}
	c.openRecord()
	c.answers = Answers{Recorded: c.stored.Requests}
	if needs := c.Unmet(slices.Concat(c.listings(c.stored.Kinds), c.nodeNeeds())); len(needs) > 0 {
		return c, needs
	}
	sources := c.readSpec()
	if needs := c.Unmet(slices.Concat(sources, c.listings(c.kinds))); len(needs) > 0 {
		return c, needs
	}
	if needs := c.Unmet(slices.Concat(c.markerNeeds(), lo.FlatMap(c.Components(), func(c Component, _ int) []plan.Need { return c.adoptionNeeds() }))); len(needs) > 0 {
		return c, needs
	}
	for _, component := range c.Components() {
		component.gather()
		component.certificates = component.readCertificates()
		component.target = component.nextTarget(nil)
	}
	return c, c.Unmet(lo.FlatMap(c.Wanted(), func(component Component, _ int) []plan.Need {
		return append(component.credentialNeeds(), component.usersCertificateNeeds()...)
	}))
}

func index(in Input) *scope {
	s := &scope{in: in, byRef: make(map[plan.Ref]Object, len(in.Objects)), labelled: map[string][]Object{}, position: map[string]int{}}
	for _, object := range in.Objects {
		o := ObjectOf(object)
		s.byRef[o.Ref()] = o
		if s.HasLabel(o) && object.GetNamespace() == s.Namespace() {
			s.labelled[s.ComponentOf(o)] = append(s.labelled[s.ComponentOf(o)], o)
		}
	}
	for name, list := range s.labelled {
		s.labelled[name] = Sorted(list)
	}
	return s
}

func (c Cluster) listings(kinds []objects.Kind) []plan.Need {
	return lo.Map(kinds, func(kind objects.Kind, _ int) plan.Need { return plan.Need{Ref: c.Ref(kind, ""), From: plan.Cached} })
}

func (c Cluster) nodeNeeds() []plan.Need {
	var needs []plan.Need
	for _, name := range slices.Sorted(maps.Keys(c.labelled)) {
		for _, o := range c.labelled[name] {
			if pod, ok := o.object.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
				needs = append(needs, plan.Need{Ref: objects.Node.Ref("", pod.Spec.NodeName), From: plan.Cached, Optional: true})
			}
		}
	}
	return needs
}

// ErrForeignRecord is the error for a ConfigMap that has the record's name, and is someone else's.
var ErrForeignRecord = errors.New("it is not this cluster's record")

func (c Cluster) openRecord() {
	found := find[*corev1.ConfigMap](c, c.RecordRef())
	if found == nil {
		return
	}
	c.configMap = ObjectOf(found)
	if !c.belongs(c.configMap) {
		c.recordErr = ErrForeignRecord
		return
	}
	c.stored, c.recordErr = record.Decode(found)
	if c.recordErr == nil && c.stored.OwnerKind != c.OwnerKind() {
		c.stored, c.recordErr = record.Record{}, fmt.Errorf("%w, but that of a %s of the same name", ErrForeignRecord, c.stored.OwnerKind)
	}
	if c.recordErr == nil && c.stored.OwnerNamespace != c.OwnerNamespace() && c.stored.OwnerUID != c.in.Owner.UID {
		c.stored, c.recordErr = record.Record{}, fmt.Errorf("%w, but that of a %s of the same name in namespace %s",
			ErrForeignRecord, c.stored.OwnerKind, cmp.Or(c.stored.OwnerNamespace, c.Namespace()))
	}
	c.kinds = slices.Clone(c.stored.Kinds)
}

// find returns the object of this type at a reference, or nil.
func find[T plan.Object](c Cluster, ref plan.Ref) T {
	object, _ := c.byRef[ref].object.(T)
	return object
}

// gather picks the component's objects out of what was observed, and has the engine interpret them.
func (c Component) gather() {
	c.engine, _ = c.in.Builder.Engine(c.entry.Engine)
	if set := StatefulSetOf(find[*appsv1.StatefulSet](c.Cluster, c.SetRef())); c.Manages(set.Object) {
		c.set = set
	}
	for _, o := range c.labelled[c.name] {
		switch typed := o.object.(type) {
		case *corev1.Pod:
			if c.IsHelper(o) {
				c.helperPods = append(c.helperPods, PodOf(typed))
			} else if c.binding.IsMember(o.Name()) {
				c.pods = append(c.pods, PodOf(typed))
			}
		case *batchv1.Job:
			switch run, onBackups := backupRunOf(o); {
			case !c.IsHelper(o) || !c.Manages(o):
			case onBackups:
				c.backupJobs = append(c.backupJobs, BackupJob{Job{o, typed}, run})
			default:
				c.jobs = append(c.jobs, Job{o, typed})
			}
		case *corev1.PersistentVolumeClaim:
			if c.IsMemberPVC(o) {
				c.pvcs = append(c.pvcs, pvcOf(typed))
			}
		}
		if c.IsState(o) {
			c.engineState = append(c.engineState, o)
		}
	}
	c.gatherUnlabelled()
	slices.SortFunc(c.pods, func(a, b Pod) int { return cmp.Compare(a.Ordinal(), b.Ordinal()) })
	c.pvcsByName = lo.KeyBy(c.pvcs, PVC.Name)

	c.group = c.interpret()
	c.foundUnrecorded = !c.recorded && (c.adoptable() || c.set.Exists() || len(c.pvcs) > 0 || c.group.Initialized() == ha.Yes)
	c.unrecorded = c.foundUnrecorded
}
