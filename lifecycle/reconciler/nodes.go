package reconciler

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// nodeAccess remembers that Nodes may not be read. A watch without that right would retry for ever, and block every read.
type nodeAccess struct {
	refusal error
	until   time.Time
}

func (a *nodeAccess) check(ctx context.Context, live client.Reader) error {
	if time.Now().Before(a.until) {
		return a.refusal
	}
	err := live.List(ctx, &corev1.NodeList{}, client.Limit(1))
	if apierrors.IsForbidden(err) {
		a.refusal, a.until = err, time.Now().Add(time.Hour)
	}
	return err
}

// slimNode keeps only what a plan reads, so that a heartbeat changes nothing.
func slimNode(object any) (any, error) {
	node, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	slim := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion},
		Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
	}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			slim.Status.Conditions = []corev1.NodeCondition{{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}}
		}
	}
	return slim, nil
}

func nodeChanged(before, after client.Object) bool {
	a, b := before.(*corev1.Node), after.(*corev1.Node)
	return !equality.Semantic.DeepEqual(a.Spec, b.Spec) || !equality.Semantic.DeepEqual(a.Status, b.Status)
}

// wakeNode wakes the clusters that have a pod on a node.
func (w *watches) wakeNode(node client.Object) {
	ctx, cancel := context.WithTimeout(context.Background(), syncTimeout)
	defer cancel()
	var pods corev1.PodList
	if w.cache.List(ctx, &pods, client.MatchingFields{nodeIndex: node.GetName()}, client.UnsafeDisableDeepCopy) != nil {
		return // the cache has stopped, and so has the controller
	}
	for i := range pods.Items {
		w.wakeCluster(&pods.Items[i])
	}
}
