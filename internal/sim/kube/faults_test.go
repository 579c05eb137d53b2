package kube_test

import (
	"errors"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/kube"
)

func (f fixture) restart(pod string) {
	f.Helper()
	f.settle(f.client.Delete(f.Context(), &corev1.Pod{ObjectMeta: named(pod)}))
}

func TestARegistryRefusesOnlyNewContainersAndCanRecover(t *testing.T) {
	f := newFixture(t)
	f.Faults.Pull = func(*corev1.Pod, string) error { return errors.New("no route to host") }
	f.restart("db-0")
	if waiting := f.pod("db-0").Status.ContainerStatuses[0].State.Waiting; waiting == nil || !strings.HasSuffix(waiting.Message, `"db:1": no route to host`) || !apiserver.PodReady(f.pod("db-1")) {
		t.Errorf("db-0 waits for %+v, and db-1 is %+v", waiting, f.pod("db-1").Status)
	}
	f.Faults.Pull = nil
	f.Poke()
	if f.settle(nil); !apiserver.PodReady(f.pod("db-0")) {
		t.Errorf("db-0 is %+v", f.pod("db-0").Status)
	}
}

func TestAnOOMKillShowsInTheLastState(t *testing.T) {
	f := newFixture(t)
	f.Faults.OOMKills[client.ObjectKeyFromObject(f.pod("db-0"))] = true
	f.Poke()
	f.settle(nil)
	s := f.pod("db-0").Status.ContainerStatuses[0]
	if last := s.LastTerminationState.Terminated; last == nil || last.Reason != "OOMKilled" || last.ExitCode != 137 || s.Ready || s.RestartCount == 0 {
		t.Errorf("db-0 is %+v", s)
	}
}

func TestVolumeGrowth(t *testing.T) {
	for name, tc := range map[string]struct {
		fault                kube.ClassFault
		online, afterRestart string
	}{
		"online":  {0, "2Gi", "2Gi"},
		"offline": {kube.GrowsOffline, "0", "2Gi"},
		"never":   {kube.NeverGrows, "0", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Faults.Classes["standard"] = tc.fault
			pvc := &corev1.PersistentVolumeClaim{ObjectMeta: named("data-db-0")}
			capacity := func() string {
				return apiserver.Lookup[*corev1.PersistentVolumeClaim](f.API, apiserver.Claims, "default", pvc.Name).Status.Capacity.Storage().String()
			}
			f.settle(f.client.Patch(t.Context(), pvc, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`))))
			online := capacity()
			if f.restart("db-0"); online != tc.online || capacity() != tc.afterRestart {
				t.Errorf("it holds %s, and after a restart %s", online, capacity())
			}
		})
	}
}

func TestAPodWaitsForItsClaimToBind(t *testing.T) {
	f := newFixture(t)
	f.Faults.Classes["standard"] = kube.NeverBinds
	f.patch(`{"spec":{"replicas":4}}`)
	if pod := f.pod("db-3"); pod.Spec.NodeName != "" || !strings.Contains(pod.Status.Conditions[0].Message, "unbound") {
		t.Errorf("db-3 is %+v", pod.Status)
	}
}

func TestAJobThatRestartsInPlaceFailsInTheEnd(t *testing.T) {
	f := newFixture(t)
	f.Faults.Images["hook:1"] = kube.Crashes
	job := &batchv1.Job{ObjectMeta: named("hook")}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyOnFailure, Containers: []corev1.Container{{Name: "hook", Image: "hook:1"}}}
	f.settle(f.client.Create(t.Context(), job))
	f.expect(apiserver.Pods, "db-0", "db-1", "db-2")
	if got := apiserver.Lookup[*batchv1.Job](f.API, apiserver.Jobs, "default", "hook").Status.Conditions; len(got) != 2 || got[1].Type != batchv1.JobFailed {
		t.Errorf("its conditions are %+v", got)
	}
}

func TestAPodBelowThePartitionComesBackAsItWas(t *testing.T) {
	f := newFixture(t)
	f.patch(`{"spec":{"updateStrategy":{"rollingUpdate":{"partition":2}},"template":{"spec":{"containers":[{"name":"db","image":"db:2"}]}}}}`)
	f.restart("db-1")
	if below, above := f.pod("db-1").Spec.Containers[0].Image, f.pod("db-2").Spec.Containers[0].Image; below != "db:1" || above != "db:2" {
		t.Errorf("db-1 runs %s, and db-2 %s", below, above)
	}
}

// Kubernetes 1.34 does the same. The conformance suite leaves it out, since a real client obeys
// the answer's Retry-After for 100 seconds.
func TestEvictingTheUnreadySuccessorOfAPodIsAnsweredWith429(t *testing.T) {
	f := newFixture(t)
	old := f.pod("db-0")
	f.Faults.CrashLoops[client.ObjectKeyFromObject(old)] = true
	f.restart("db-0")
	f.settle(f.client.Create(t.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: named("db"), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: f.set.Spec.Selector, UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}}))
	err := f.client.SubResource("eviction").Create(t.Context(), old.DeepCopy(), &policyv1.Eviction{DeleteOptions: metav1.NewPreconditionDeleteOptions(string(old.UID))})
	if !apierrors.IsTooManyRequests(err) || f.pod("db-0").DeletionTimestamp != nil {
		t.Errorf("got %v", err)
	}
}
