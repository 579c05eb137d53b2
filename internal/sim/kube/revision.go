package kube

import (
	"cmp"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// revision caches the hash of a StatefulSet's template for one generation.
type revision struct {
	generation int64
	name       string
}

// revisionOf names a set's template. It does not depend on the set's UID, so the successor of an
// orphaned set finds its pods up to date.
func (c *Cluster) revisionOf(set *appsv1.StatefulSet) string {
	if r := c.revisions[set.UID]; r.generation == set.Generation {
		return r.name
	}
	encoded, _ := set.Spec.Template.Marshal() // protobuf sorts maps, and cannot fail on a template
	hash := fnv.New32a()
	_, _ = hash.Write(encoded)
	name := set.Name + "-" + rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
	c.revisions[set.UID], c.templates[name] = revision{set.Generation, name}, &set.Spec.Template
	return name
}

// templateFor returns a copy of the template for a new pod: below a partition, the old one.
func (c *Cluster) templateFor(set *appsv1.StatefulSet, ordinal int) (_ *corev1.PodTemplateSpec, revision string) {
	revision = c.revisionOf(set)
	start, _ := ordinalRange(set)
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil && ordinal < start+int(*rolling.Partition) && c.templates[set.Status.CurrentRevision] != nil {
		revision = set.Status.CurrentRevision
	}
	return c.templates[revision].DeepCopy(), revision
}

// keepHistory gives the set's template the ControllerRevision with the highest number, and drops
// the oldest of those that are no longer in use.
func (c *Cluster) keepHistory(set *appsv1.StatefulSet, pods map[int]*corev1.Pod) {
	history, name := c.adoptRevisions(set), c.revisionOf(set)
	var last int64
	if len(history) > 0 {
		last = history[len(history)-1].Revision
	}
	switch i := slices.IndexFunc(history, func(r *appsv1.ControllerRevision) bool { return r.Name == name }); {
	case i < 0:
		c.create(apiserver.Revisions, &appsv1.ControllerRevision{Revision: last + 1, ObjectMeta: metav1.ObjectMeta{
			Namespace: set.Namespace, Name: name, Annotations: maps.Clone(set.Annotations),
			Labels:          labels.Merge(set.Spec.Template.Labels, labels.Set{"controller.kubernetes.io/hash": strings.TrimPrefix(name, set.Name+"-")}),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, apiserver.StatefulSets.GVK)},
		}})
	case i < len(history)-1:
		apiserver.Edit(c.API, apiserver.Revisions, history[i], func(r *appsv1.ControllerRevision) { r.Revision = last + 1 })
	}

	unused := slices.DeleteFunc(history, func(r *appsv1.ControllerRevision) bool {
		used := r.Name == name || r.Name == set.Status.CurrentRevision
		for _, pod := range pods {
			used = used || pod.Labels[appsv1.StatefulSetRevisionLabel] == r.Name
		}
		return used
	})
	for i := range min(len(unused), len(unused)-int(*set.Spec.RevisionHistoryLimit)) {
		c.remove(apiserver.Revisions, unused[i], gracefully)
	}
}

// adoptRevisions returns the StatefulSet's revisions, oldest first, after adopting orphans.
func (c *Cluster) adoptRevisions(set *appsv1.StatefulSet) (history []*appsv1.ControllerRevision) {
	for r := range apiserver.All[*appsv1.ControllerRevision](c.API, apiserver.Revisions) {
		switch owner := metav1.GetControllerOfNoCopy(r); {
		case owner != nil && owner.UID == set.UID:
			history = append(history, r)
		case owner == nil && r.Namespace == set.Namespace && apiserver.Selects(set.Spec.Selector, r.Labels):
			history = append(history, apiserver.Edit(c.API, apiserver.Revisions, r, func(r *appsv1.ControllerRevision) {
				r.OwnerReferences = append(slices.Clip(r.OwnerReferences), *metav1.NewControllerRef(set, apiserver.StatefulSets.GVK))
			}))
		}
	}
	slices.SortFunc(history, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	return history
}

// RunsPodSpec reports whether a pod was made from a template with the same pod spec as the StatefulSet's has now.
func (c *Cluster) RunsPodSpec(pod *corev1.Pod, set *appsv1.StatefulSet) bool {
	made := c.templates[pod.Labels[appsv1.StatefulSetRevisionLabel]]
	return made != nil && equality.Semantic.DeepEqual(made.Spec, set.Spec.Template.Spec)
}
