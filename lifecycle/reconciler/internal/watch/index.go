package watch

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// index holds what the watches have delivered, by cluster. It shares the objects with their
// informers, so a read copies nothing and costs the same in a fleet of any size. BenchmarkIndex
// compares it with a field index on controller-runtime's cache.
type index struct {
	// perNamespace says that a kind has a watch in each of several namespaces.
	perNamespace bool
	// label is the cluster label's key.
	label string

	mu        sync.RWMutex
	byCluster map[types.NamespacedName][]entry
	nodes     map[string]*corev1.Node
	// newest is the latest resource version that each watch has delivered. A watch delivers in order,
	// so all earlier writes have arrived too.
	newest map[stream]string
}

type entry struct {
	// kind points into the kindWatch, so that entries are small and quick to compare.
	kind   *schema.GroupVersionKind
	object client.Object
}

// stream identifies one watch request.
type stream struct {
	kind      schema.GroupVersionKind
	namespace string
}

func newIndex(namespaces []string, domain topology.Domain) *index {
	return &index{
		perNamespace: len(namespaces) > 1, label: domain.Key(topology.ClusterLabel),
		byCluster: map[types.NamespacedName][]entry{}, nodes: map[string]*corev1.Node{}, newest: map[stream]string{},
	}
}

func (x *index) clusterOf(o client.Object) types.NamespacedName {
	if s, reduced := o.(*stub); reduced {
		return types.NamespacedName{Namespace: s.Namespace, Name: s.cluster}
	}
	return types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetLabels()[x.label]}
}

func (x *index) streamOf(kind schema.GroupVersionKind, namespace string) stream {
	if !x.perNamespace {
		namespace = ""
	}
	return stream{kind, namespace}
}

// replace takes one version of an object out, and puts the next in. Either may be nil.
func (x *index) replace(kind *schema.GroupVersionKind, before, after client.Object) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if before != nil {
		cluster := x.clusterOf(before)
		x.byCluster[cluster] = slices.DeleteFunc(x.byCluster[cluster], func(e entry) bool {
			return e.kind == kind && e.object.GetName() == before.GetName()
		})
		if len(x.byCluster[cluster]) == 0 {
			delete(x.byCluster, cluster)
		}
	}
	last := before
	if after != nil {
		cluster := x.clusterOf(after)
		x.byCluster[cluster] = append(x.byCluster[cluster], entry{kind, after})
		last = after
	}
	if s := x.streamOf(*kind, last.GetNamespace()); !reader.Older(last.GetResourceVersion(), x.newest[s]) {
		x.newest[s] = last.GetResourceVersion()
	}
}

func (x *index) objectsOf(kind *schema.GroupVersionKind, cluster types.NamespacedName) (list []plan.Object) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, e := range x.byCluster[cluster] {
		if e.kind == kind {
			list = append(list, e.object)
		}
	}
	return list
}

func (x *index) behind(ref plan.Ref, version string) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	newest, delivered := x.newest[x.streamOf(ref.GroupVersionKind(), ref.Namespace)]
	return !delivered || reader.Older(newest, version)
}

// setNode removes the node if it is nil.
func (x *index) setNode(name string, node *corev1.Node) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if node == nil {
		delete(x.nodes, name)
		return
	}
	x.nodes[name] = node
}

func (x *index) node(name string) (*corev1.Node, bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	node, exists := x.nodes[name]
	return node, exists
}

// clustersOn returns the clusters that have a pod on the node.
func (x *index) clustersOn(node string) (clusters []types.NamespacedName) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	onNode := func(e entry) bool {
		pod, ok := e.object.(*corev1.Pod)
		return ok && pod.Spec.NodeName == node
	}
	for cluster, entries := range x.byCluster {
		if slices.ContainsFunc(entries, onNode) {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}
