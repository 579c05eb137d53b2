package lifecycletest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// WrapFake makes controller-runtime's fake client enough for a reconciler. Objects get UIDs. After each write,
// every StatefulSet has its PVCs and its ready pods at once, and a PodDisruptionBudget allows what it says.
//
// No program runs in those pods, so nobody elects a primary, answers a probe, pulls an image or finishes a Job. Use
// generic components with it, and [New] for engines, hooks and faults.
func WrapFake(fake client.WithWatch) client.WithWatch {
	f := &fakeCluster{c: fake}
	return interceptor.NewClient(fake, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, o ...client.GetOption) error {
			err := c.Get(ctx, key, obj, o...)
			if err == nil && obj.GetUID() == "" { // it was given to the builder
				obj.SetUID(types.UID(key.String()))
			}
			return err
		},
		Create: func(ctx context.Context, _ client.WithWatch, obj client.Object, o ...client.CreateOption) error {
			return f.write(ctx, func() error { return f.create(ctx, obj, o...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, o ...client.UpdateOption) error {
			return f.write(ctx, func() error { return c.Update(ctx, obj, o...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, o ...client.PatchOption) error {
			return f.write(ctx, func() error { return c.Patch(ctx, obj, patch, o...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, o ...client.DeleteOption) error {
			return f.write(ctx, func() error { return c.Delete(ctx, obj, o...) })
		},
		SubResourceCreate: func(ctx context.Context, c client.Client, name string, obj, body client.Object, o ...client.SubResourceCreateOption) error {
			return f.write(ctx, func() error { return c.SubResource(name).Create(ctx, obj, body, o...) })
		},
	})
}

// fakeCluster stands in for the controllers and the kubelets.
type fakeCluster struct {
	c client.Client

	mu      sync.Mutex
	created int
}

func (f *fakeCluster) create(ctx context.Context, obj client.Object, o ...client.CreateOption) error {
	f.created++
	obj.SetUID(types.UID(fmt.Sprint("uid-", f.created)))
	return f.c.Create(ctx, obj, o...)
}

// write sends a write, and then brings about what follows from it. The pods of a StatefulSet that is gone stay, as
// after an orphan deletion; a teardown deletes them itself.
func (f *fakeCluster) write(ctx context.Context, send func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var (
		sets        appsv1.StatefulSetList
		deployments appsv1.DeploymentList
		pdbs        policyv1.PodDisruptionBudgetList
	)
	if err := send(); err != nil {
		return err
	}
	err := errors.Join(f.c.List(ctx, &sets), f.c.List(ctx, &deployments), f.c.List(ctx, &pdbs))
	for i := range sets.Items {
		err = errors.Join(err, f.runSet(ctx, &sets.Items[i]))
	}
	for _, d := range deployments.Items {
		if n := lo.FromPtrOr(d.Spec.Replicas, 1); d.Status.Replicas != n {
			d.Status = appsv1.DeploymentStatus{Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
			err = errors.Join(err, f.c.Status().Update(ctx, &d))
		}
	}
	for i := range pdbs.Items {
		err = errors.Join(err, f.count(ctx, &pdbs.Items[i]))
	}
	return err
}

func (f *fakeCluster) runSet(ctx context.Context, set *appsv1.StatefulSet) error {
	wanted := map[string]bool{}
	for _, ordinal := range lo.RangeFrom(lo.FromPtr(set.Spec.Ordinals).Start, int(lo.FromPtrOr(set.Spec.Replicas, 1))) {
		wanted[fmt.Sprintf("%s-%d", set.Name, ordinal)] = true
	}
	var pods corev1.PodList
	err := f.c.List(ctx, &pods, client.InNamespace(set.Namespace))
	for _, pod := range pods.Items {
		if owner := metav1.GetControllerOf(&pod); owner != nil && owner.Name == set.Name && !wanted[pod.Name] {
			err = errors.Join(err, f.c.Delete(ctx, &pod))
		}
		delete(wanted, pod.Name)
	}
	for name := range wanted {
		for _, template := range set.Spec.VolumeClaimTemplates {
			pvc := template.DeepCopy()
			pvc.Namespace, pvc.Name = set.Namespace, template.Name+"-"+name
			pvc.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: pvc.Spec.Resources.Requests}
			err = errors.Join(err, client.IgnoreAlreadyExists(f.create(ctx, pvc)))
		}
		template := set.Spec.Template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		}}
		pod.Namespace, pod.Name = set.Namespace, name
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
		err = errors.Join(err, f.create(ctx, pod))
	}
	return err
}

func (f *fakeCluster) count(ctx context.Context, pdb *policyv1.PodDisruptionBudget) error {
	if pdb.Spec.Selector == nil || pdb.Spec.MinAvailable == nil {
		return nil
	}
	var pods corev1.PodList
	err := f.c.List(ctx, &pods, client.InNamespace(pdb.Namespace), client.MatchingLabels(pdb.Spec.Selector.MatchLabels))
	if allowed := int32(max(len(pods.Items)-pdb.Spec.MinAvailable.IntValue(), 0)); err == nil && allowed != pdb.Status.DisruptionsAllowed {
		pdb.Status.DisruptionsAllowed = allowed
		return f.c.Status().Update(ctx, pdb)
	}
	return err
}
