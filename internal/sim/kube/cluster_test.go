package kube_test

import (
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/kube"
)

// fixture is a cluster that runs the StatefulSet db, with three ready members.
type fixture struct {
	*testing.T
	*kube.Cluster
	client client.Client
	set    *appsv1.StatefulSet
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

func newFixture(t *testing.T) fixture {
	api, labels := apiserver.New(scheme.Scheme, time.Unix(1e9, 0)), map[string]string{"app": "db"}
	f := fixture{t, kube.New(api, "a", "b", "c"), &apiserver.Client{Server: api}, &appsv1.StatefulSet{ObjectMeta: named("db"), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(3)), PodManagementPolicy: appsv1.ParallelPodManagement,
		Selector:             &metav1.LabelSelector{MatchLabels: labels},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "db:1"}}},
		},
	}}}
	f.settle(f.client.Create(t.Context(), f.set))
	return f
}

// settle takes the error of the request that it follows.
func (f fixture) settle(err error) {
	f.Helper()
	for err == nil {
		err = f.Cluster.Run()
		next, pending := f.NextAlarm()
		if !pending {
			break
		}
		f.Jump(next)
	}
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) patch(patch string) {
	f.Helper()
	f.settle(f.client.Patch(f.Context(), f.set, client.RawPatch(types.StrategicMergePatchType, []byte(patch))))
}

func (f fixture) pod(name string) *corev1.Pod {
	return apiserver.Lookup[*corev1.Pod](f.API, apiserver.Pods, "default", name)
}

func (f fixture) expect(k *apiserver.Kind, want ...string) {
	f.Helper()
	var got []string
	for _, obj := range f.API.List(k) {
		got = append(got, obj.GetName())
	}
	if !slices.Equal(got, want) {
		f.Errorf("%ss are %v, want %v", k.GVK.Kind, got, want)
	}
}

func TestAWindowOfOrdinalsLeavesItsPodUntouched(t *testing.T) {
	f := newFixture(t)
	before := f.pod("db-1")
	f.patch(`{"spec":{"replicas":1,"ordinals":{"start":1}}}`)
	f.expect(apiserver.Pods, "db-1")
	f.expect(apiserver.Claims, "data-db-0", "data-db-1", "data-db-2")
	if f.pod("db-1") != before || !apiserver.PodReady(before) {
		t.Errorf("db-1 changed or is not ready: %+v", f.pod("db-1"))
	}
	f.patch(`{"spec":{"replicas":3}}`)
	f.expect(apiserver.Pods, "db-1", "db-2", "db-3")
}

func TestRetentionDeleteLosesTheClaimsOutsideTheWindow(t *testing.T) {
	f := newFixture(t)
	f.patch(`{"spec":{"replicas":1,"ordinals":{"start":1},"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}}`)
	f.expect(apiserver.Claims, "data-db-1")
}

func TestAClaimInUseOutlastsItsDeletion(t *testing.T) {
	f := newFixture(t)
	f.settle(f.client.Delete(t.Context(), &corev1.PersistentVolumeClaim{ObjectMeta: named("data-db-2")}))
	f.expect(apiserver.Claims, "data-db-0", "data-db-1", "data-db-2")
	f.patch(`{"spec":{"replicas":2}}`)
	f.expect(apiserver.Claims, "data-db-0", "data-db-1")
}

func TestCascades(t *testing.T) {
	for policy, want := range map[metav1.DeletionPropagation]struct {
		lingers bool
		pods    []string
	}{
		metav1.DeletePropagationBackground: {},
		metav1.DeletePropagationForeground: {lingers: true},
		metav1.DeletePropagationOrphan:     {pods: []string{"db-0", "db-1", "db-2"}},
	} {
		t.Run(string(policy), func(t *testing.T) {
			f := newFixture(t)
			if err := f.client.Delete(t.Context(), f.set, client.PropagationPolicy(policy)); err != nil || f.Cluster.Run() != nil {
				t.Fatal("deleting failed:", err)
			}
			if lingers := len(f.API.List(apiserver.StatefulSets)) > 0; lingers != want.lingers {
				t.Errorf("the set is there while its pods are: %t, want %t", lingers, want.lingers)
			}
			f.settle(nil)
			f.expect(apiserver.StatefulSets)
			f.expect(apiserver.Pods, want.pods...)
		})
	}
}

func TestDeletingANamespaceEmptiesIt(t *testing.T) {
	f := newFixture(t)
	f.settle(f.client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default"}}))
	for _, k := range []*apiserver.Kind{apiserver.Pods, apiserver.Claims, apiserver.StatefulSets, apiserver.Namespaces} {
		f.expect(k)
	}
}

func TestABudgetLetsOnePodGoAtATime(t *testing.T) {
	f := newFixture(t)
	f.settle(f.client.Create(t.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: named("db"), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: f.set.Spec.Selector, MaxUnavailable: new(intstr.FromInt32(1)),
	}}))
	evict := func(name string) error {
		return f.client.SubResource("eviction").Create(t.Context(), &corev1.Pod{ObjectMeta: named(name)}, &policyv1.Eviction{})
	}
	if first, second := evict("db-0"), evict("db-1"); first != nil || !apierrors.IsTooManyRequests(second) {
		t.Fatalf("two evictions at once: %v, and %v", first, second)
	}
	f.settle(nil)
	f.settle(evict("db-1"))
}

func TestARollingUpdateHaltsAtAnImageThatCannotBePulled(t *testing.T) {
	f := newFixture(t)
	f.Faults.Images["db:2"] = kube.Unpullable
	f.patch(`{"spec":{"template":{"spec":{"containers":[{"name":"db","image":"db:2"}]}}}}`)
	if waiting := f.pod("db-2").Status.ContainerStatuses[0].State.Waiting; waiting == nil || waiting.Reason != "ImagePullBackOff" {
		t.Errorf("db-2 waits for %+v", waiting)
	}
	if image := f.pod("db-1").Spec.Containers[0].Image; image != "db:1" {
		t.Errorf("db-1 runs %s", image)
	}
}

func TestAPodOnADeadNodeStaysUntilTheNodeIsOutOfService(t *testing.T) {
	f := newFixture(t)
	dead := f.pod("db-0")
	f.KillNode(dead.Spec.NodeName)
	f.settle(nil)
	if pod := f.pod("db-0"); pod.UID != dead.UID || pod.DeletionTimestamp == nil || apiserver.PodReady(pod) {
		t.Fatalf("db-0 is not stuck terminating: %+v", pod)
	}
	node := apiserver.Copy(apiserver.Lookup[*corev1.Node](f.API, apiserver.Nodes, "", dead.Spec.NodeName))
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoExecute})
	f.settle(f.client.Update(t.Context(), node))
	if pod := f.pod("db-0"); pod.Spec.NodeName == node.Name || !apiserver.PodReady(pod) {
		t.Errorf("db-0 did not move: %+v", pod)
	}
}
