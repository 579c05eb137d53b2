package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/promise"
	"github.com/ballast-k8s/ballast/topology"
)

func clusterName(i int) string { return fmt.Sprintf("db%04d", i) }

// perNamespace is how many clusters share a namespace. The API server goes through all of a namespace's objects for each live listing.
const perNamespace = 1000

func namespaceOf(i int) string { return fmt.Sprint("fleet", i/perNamespace) }

// nameIn returns the name of one of cluster i's objects.
func nameIn(i int, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespaceOf(i), Name: clusterName(i) + suffix}
}

// sample returns the objects of postgres.yaml as the lab had them once it was settled, renamed for
// cluster i and ready to be created.
func sample(i int) (promise.Stored, error) {
	text, err := os.ReadFile(root + "/internal/promise/testdata/stored/v1-postgres.jsonl")
	if err != nil {
		return promise.Stored{}, err
	}
	s, err := promise.Decode(bytes.ReplaceAll(text, []byte("shop"), []byte(clusterName(i))))
	for _, o := range s.Objects {
		o.SetNamespace(namespaceOf(i))
		o.SetUID("")
		o.SetResourceVersion("")
		if service, ok := o.(*corev1.Service); ok && service.Spec.ClusterIP != corev1.ClusterIPNone {
			service.Spec.ClusterIP, service.Spec.ClusterIPs = "", nil
		}
	}
	return s, err
}

// madeByOthers reports what Kubernetes or Patroni makes, and not the operator.
func madeByOthers(o client.Object) bool {
	switch o.(type) {
	case *corev1.Pod, *corev1.PersistentVolumeClaim:
		return true
	}
	return strings.HasSuffix(o.GetName(), "-leader")
}

func newCluster(i int, spec topology.Spec) *Cluster {
	c := &Cluster{ObjectMeta: nameIn(i, ""), Spec: *spec.DeepCopy()}
	c.Labels = map[string]string{"shard": fmt.Sprint(i % 4)}
	return c
}

// batch is the clusters of one namespace: n of them, from the number first on.
type batch struct{ first, n int }

// batches divides a fleet of n clusters.
func batches(n int) (all []batch) {
	for first := 0; first < n; first += perNamespace {
		all = append(all, batch{first, min(perNamespace, n-first)})
	}
	return all
}

func (s *server) createNamespace(b batch) {
	s.Helper()
	s.must(s.client.Create(s.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceOf(b.first)}}))
}

// createClusters returns once the operator has reported on each new cluster, which is its last write for them.
func (s *server) createClusters(b batch) {
	s.Helper()
	stored, err := sample(0)
	s.must(err)
	s.createNamespace(b)
	s.awaitClusters(b, topology.ConditionProgressing, func() {
		s.each(b.n, func(ctx context.Context, i int) error {
			return s.client.Create(ctx, newCluster(b.first+i, stored.Spec))
		})
	})
}

// awaitClusters runs cause, and waits until each cluster has the condition.
func (s *server) awaitClusters(b batch, condition string, cause func()) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 20*time.Minute)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		holds := map[string]bool{}
		for len(holds) < b.n { // the server may end a watch at any time
			w, err := s.client.Watch(ctx, &ClusterList{}, client.InNamespace(namespaceOf(b.first)), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
			if err != nil {
				done <- fmt.Errorf("only %d of %d clusters are %s: %w", len(holds), b.n, condition, err)
				return
			}
			for event := range w.ResultChan() {
				if c, ok := event.Object.(*Cluster); ok && meta.IsStatusConditionTrue(c.Status.Conditions, condition) {
					if holds[c.Name] = true; len(holds) == b.n {
						break
					}
				}
			}
			w.Stop()
		}
		done <- nil
	}()
	cause()
	s.must(<-done)
}

// runClusters plays Kubernetes and Patroni until the new clusters are ready, each with three pods.
func (s *server) runClusters(b batch) {
	s.Helper()
	s.awaitClusters(b, topology.ConditionReady, func() {
		s.each(b.n, func(ctx context.Context, i int) error { return s.runMembers(ctx, b.first+i, 0, 1) })
		s.each(b.n, func(ctx context.Context, i int) error { return s.runMembers(ctx, b.first+i, 1, 3) })
	})
}

// runMembers waits until cluster i asks for that many members, and then runs those from the ordinal first on.
func (s *server) runMembers(ctx context.Context, i int, first, members int32) error {
	set := appsv1.StatefulSet{ObjectMeta: nameIn(i, "-postgres")}
	for {
		if err := s.client.Get(ctx, client.ObjectKeyFromObject(&set), &set); err != nil {
			return err
		}
		if *set.Spec.Replicas == members {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	stored, err := sample(i)
	errs := []error{err}
	for _, o := range stored.Objects {
		_, ordinal, _ := topology.Ordinal(o.GetName())
		switch o := o.(type) {
		case *corev1.PersistentVolumeClaim:
			if first <= ordinal && ordinal < members {
				maps.Copy(o.Annotations, set.Spec.VolumeClaimTemplates[0].Annotations)
				maps.Copy(o.Labels, set.Spec.VolumeClaimTemplates[0].Labels)
				status := o.Status
				errs, o.Status = append(errs, s.client.Create(ctx, o)), status
				o.ResourceVersion = "" // the operator may have written it since
				errs = append(errs, s.client.Status().Update(ctx, o))
			}
		case *corev1.Pod:
			if first <= ordinal && ordinal < members {
				maps.Copy(o.Annotations, set.Spec.Template.Annotations)
				maps.Copy(o.Labels, set.Spec.Template.Labels)
				o.Spec.NodeName, o.OwnerReferences[0].UID = nodeName(3*i+int(ordinal)), set.UID
				o.Status.PodIP, o.Status.PodIPs = "", nil // nothing runs, so nothing is dialled
				status := o.Status
				errs, o.Status = append(errs, s.client.Create(ctx, o)), status
				o.ResourceVersion = "" // the operator may have written it since
				errs = append(errs, s.client.Status().Update(ctx, o))
			}
		case *corev1.ConfigMap:
			if first == 0 && madeByOthers(o) {
				o.Annotations["renewTime"] = time.Now().Add(time.Minute).Format(time.RFC3339Nano)
				errs = append(errs, s.client.Create(ctx, o))
			} else if id := o.Annotations["initialize"]; first == 0 && id != "" {
				errs = append(errs, s.annotate(ctx, o, "initialize", id))
			}
		}
	}
	set.ResourceVersion = ""
	set.Status = appsv1.StatefulSetStatus{ObservedGeneration: set.Generation, Replicas: members, ReadyReplicas: members}
	return errors.Join(append(errs, s.client.Status().Update(ctx, &set))...)
}

func (s *server) annotate(ctx context.Context, o client.Object, key, value string) error {
	return s.client.Patch(ctx, o, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)))
}

// renewLock is what Patroni does every ten seconds, and so the usual cause of a settled reconcile.
func (s *server) renewLock(ctx context.Context, i int) error {
	lock := &corev1.ConfigMap{ObjectMeta: nameIn(i, "-postgres-leader")}
	return s.annotate(ctx, lock, "renewTime", time.Now().Add(time.Minute).Format(time.RFC3339Nano))
}

// settled returns an operator with n ready clusters.
func (s *server) settled(n int) *operator {
	s.Helper()
	o := s.startOperator()
	for _, b := range batches(n) {
		s.createClusters(b)
		s.runClusters(b)
	}
	o.awaitIdle()
	return o
}
