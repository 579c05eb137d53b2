package watch

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// nodeAccess finds out whether Nodes may be listed, and remembers a refusal for an hour. A watch
// without that permission would retry for ever, and every read would wait for it.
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

// nodeChanged wakes the clusters that have a pod on the node, unless the change is a heartbeat.
func (c *Cache) nodeChanged(before, after client.Object, initial bool) {
	was, _ := before.(*corev1.Node)
	is, _ := after.(*corev1.Node)
	if was != nil && is != nil && equality.Semantic.DeepEqual(was.Spec, is.Spec) && equality.Semantic.DeepEqual(was.Status, is.Status) {
		return
	}
	name := cmp.Or(is, was).Name
	c.index.setNode(name, is)
	if initial {
		return
	}
	for _, cluster := range c.index.clustersOn(name) {
		c.wake(cluster)
	}
}
