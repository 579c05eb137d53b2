package lifecycle_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// keptByHalt is the volumes, the credentials, the engine's state and the record.
var keptByHalt = []string{
	"PersistentVolumeClaim/data-shop-pg-0", "PersistentVolumeClaim/data-shop-pg-1", "PersistentVolumeClaim/data-shop-pg-2",
	"Secret/shop-pg-credentials", "Secret/shop-pg-internal",
	"ConfigMap/shop-pg-leader", "ConfigMap/shop-pg-config", "ConfigMap/shop-pg-sync", "ConfigMap/shop-pg-failover",
	"ConfigMap/shop-ballast",
}

func TestThePolicyDecidesWhatADeletionKeeps(t *testing.T) {
	t.Parallel()
	const backup = "ConfigMap/backup"
	for policy, kept := range map[topology.TerminationPolicy][]string{
		"":               append([]string{backup}, keptByHalt...),
		topology.Halt:    append([]string{backup}, keptByHalt...),
		topology.Delete:  {backup},
		topology.WipeOut: nil,
	} {
		for _, cascade := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
			t.Run(fmt.Sprintf("%s/%s", policy, cascade), func(t *testing.T) {
				s := running(t, withPolicy(policy))
				obj := &corev1.ConfigMap{ObjectMeta: objectNamed("backup")}
				obj.Labels = map[string]string{topology.ClusterLabel: "shop", topology.BackupLabel: "nightly"}
				s.add(obj)
				s.remove(s.shop(), client.PropagationPolicy(cascade))
				s.expectGone(kept...)
			})
		}
	}
}

func TestDoNotTerminateHoldsTheDeletionUntilThePolicyChanges(t *testing.T) {
	t.Parallel()
	for _, cascade := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		t.Run(string(cascade), func(t *testing.T) {
			s := running(t, withPolicy(topology.DoNotTerminate))
			pods := s.pods(nil)
			s.remove(s.shop(), client.PropagationPolicy(cascade))
			s.expectBlocked(plan.DeletionHeld, "DoNotTerminate")
			s.expectEqual("pods", s.pods(nil), pods)

			s.remove(fetch[corev1.Service](s, "shop-pg"))
			if s.Settle(); fetch[corev1.Service](s, "shop-pg") == nil {
				t.Error("a held cluster is no longer repaired")
			}
			s.edit(withPolicy(topology.Delete))
			s.expectGone()
		})
	}
}

func TestAnOrphanDeletionDeletesNothing(t *testing.T) {
	t.Parallel()
	s := running(t, withPolicy(topology.WipeOut))
	before := s.uids()
	s.remove(s.shop(), client.PropagationPolicy(metav1.DeletePropagationOrphan))
	if s.Settle(); s.shop() != nil {
		t.Fatal("the Database is still there")
	}
	after := s.uids()
	delete(before, "ConfigMap/shop-ballast-marker")
	delete(after, "ConfigMap/shop-ballast-marker")
	s.expectEqual("objects", after, before)

	s.create()
	s.expectReady("shop-pg-0")
	s.expectEqual("the primary's pod after the adoption", s.uids()["Pod/shop-pg-0"], before["Pod/shop-pg-0"])
}

func TestDeletedWhileTheOperatorIsDownLeavesNothing(t *testing.T) {
	t.Parallel()
	for store, change := range map[string]func(*topology.Spec){"ConfigMaps": func(*topology.Spec) {}, "Endpoints": withEndpoints} {
		t.Run(store, func(t *testing.T) {
			s := running(t, change)
			s.Kill()
			s.remove(s.shop())
			s.Advance(time.Hour)
			s.startOperator()
			s.expectGone()
		})
	}
}

func TestATeardownSurvivesACrashAfterEachWrite(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := running(t)
		arm(s)
		s.remove(s.shop())
		s.RunUntil(func() bool { return s.shop() == nil })
		s.expectEqual("objects left when the finalizer goes", len(s.objects()), 0)
		s.expectGone()
	})
}

func TestHaltBringsTheSameNameBackWithItsDataAndPassword(t *testing.T) {
	t.Parallel()
	crashAtEachWrite(t, func(t *testing.T, arm func(*scenario)) {
		s := running(t, withPolicy(topology.Halt))
		s.lead("shop-pg-2")
		password := fetch[corev1.Secret](s, "shop-pg-credentials").Data
		arm(s)
		s.remove(s.shop())
		s.expectGone(keptByHalt...)

		s.create()
		s.expectReady("shop-pg-2")
		s.expectEqual("credentials", fetch[corev1.Secret](s, "shop-pg-credentials").Data, password)

		s.edit(withPolicy(topology.Delete))
		s.remove(s.shop())
		s.expectGone()
	})
}

func TestDeletedAtAnyMomentOfTheBootstrapLeavesNothing(t *testing.T) {
	t.Parallel()
	for step, ready := 1, false; !ready && !t.Failed(); step++ {
		t.Run(fmt.Sprintf("step %d", step), func(t *testing.T) {
			s, steps := newScenario(t, lifecycletest.Options{}), 0
			s.create()
			s.RunUntil(func() bool { steps++; return steps == step })
			ready = s.condition(topology.ConditionReady).Status == metav1.ConditionTrue
			s.remove(s.shop())
			s.expectGone()
		})
	}
}

func TestDeletedWhileStoppingWithLargerVolumesLeavesNoRevision(t *testing.T) {
	t.Parallel()
	s := running(t, with("engine=quorum"))
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		switch {
		case r.Verb == "patch" && r.Name == "data-shop-pg-0":
			s.setStopped(true)
		case r.Verb == "delete" && r.Kind == "StatefulSet" && s.shop().DeletionTimestamp == nil:
			s.remove(s.shop())
		}
		return send()
	})
	s.run("set storage=2Gi")
	s.expectGone()
	var revisions appsv1.ControllerRevisionList
	s.must(s.Client().List(t.Context(), &revisions))
	s.expectEqual("revisions", len(revisions.Items), 0)
}

func TestATeardownNeedsNoSpecSecretsOrStatus(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.Kill()
	s.edit(func(spec *topology.Spec) {
		spec.Components = []topology.Component{{Name: "Not Valid", Engine: "unknown"}}
	})
	s.must(s.Client().DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace("default")))
	s.remove(s.shop())
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if r.Subresource == "status" {
			return apierrors.NewInternalError(errors.New("no status can be written"))
		}
		return send()
	})
	s.startOperator()
	s.expectGone()
}

func TestAStoppedClusterIsDeletedWithoutStarting(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.stop()
	s.remove(s.shop())
	s.Advance(0)
	s.expectPods()
	s.expectGone()
}

func TestANamespaceDeletionOverridesDoNotTerminate(t *testing.T) {
	t.Parallel()
	s := running(t, withPolicy(topology.DoNotTerminate))
	s.remove(fetch[corev1.Namespace](s, "default"))
	s.expectGone()
	if fetch[corev1.Namespace](s, "default") != nil {
		t.Error("the namespace is still there")
	}
}

func TestANamespaceDeletedAfterTheOperatorIsHeldByTheOwnerAlone(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.Kill()
	s.remove(fetch[corev1.Namespace](s, "default"))
	s.Settle()
	s.expectEqual("children", len(s.objects()), 0)
	s.expectEqual("finalizers", s.shop().Finalizers, []string{topology.Finalizer})

	s.patch(s.shop(), `{"metadata":{"finalizers":null}}`)
	if s.expectGone(); fetch[corev1.Namespace](s, "default") != nil {
		t.Error("the namespace is still there")
	}
}

func TestAStaleCacheReplayingADeletionSparesTheNewCluster(t *testing.T) {
	t.Parallel()
	s := running(t, withPolicy(topology.WipeOut))
	s.remove(s.shop())
	s.Advance(0)
	// The cache keeps the old, deleted owner, while a person removes it and creates its successor.
	resume := s.Lag(&Database{})
	s.patch(s.shop(), `{"metadata":{"finalizers":null}}`)
	s.create()
	before := s.uids()
	s.Advance(time.Minute)
	for _, name := range keptByHalt {
		s.expectEqual(name, s.uids()[name], before[name])
	}
	resume()
	s.expectReady("shop-pg-0")
}

func TestARestoreInAnyOrderFindsTheData(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprintf("order %d", seed), func(t *testing.T) {
			s := running(t)
			s.lead("shop-pg-1")
			stopped := seed%3 == 0
			if stopped {
				s.stop()
			}
			password := fetch[corev1.Secret](s, "shop-pg-credentials").Data

			backup := s.backUpAndDestroy()
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(backup), func(i, j int) { backup[i], backup[j] = backup[j], backup[i] })
			setAfterClaims(backup)
			s.startOperator()
			for _, obj := range backup {
				// Like Velero, this skips an object that someone has made in the meantime.
				s.must(client.IgnoreAlreadyExists(s.Client().Create(t.Context(), obj)))
				s.Advance(3 * time.Second)
			}
			s.setStopped(false)
			s.expect(topology.ConditionReady)
			s.expectNoLoss()
			s.expectEqual("credentials", fetch[corev1.Secret](s, "shop-pg-credentials").Data, password)
		})
	}
}

// setAfterClaims keeps the one order that no operator can make up for: Kubernetes itself gives a
// StatefulSet blank claims if it comes before its own.
func setAfterClaims(objects []client.Object) {
	set := -1
	for i, obj := range objects {
		switch obj.(type) {
		case *appsv1.StatefulSet:
			set = i
		case *corev1.PersistentVolumeClaim:
			if set >= 0 {
				objects[set], objects[i], set = objects[i], objects[set], i
			}
		}
	}
}

// backUpAndDestroy returns the namespace's objects but its pods, and replaces the namespace with an
// empty one. The volumes keep their data.
func (s *scenario) backUpAndDestroy() []client.Object {
	backup := slices.DeleteFunc(append(s.objects(), s.shop()), func(obj client.Object) bool {
		obj.SetResourceVersion("")
		_, isPod := obj.(*corev1.Pod)
		return isPod
	})
	s.Kill()
	s.patch(s.shop(), `{"metadata":{"finalizers":null}}`)
	s.remove(fetch[corev1.Namespace](s, "default"))
	s.Settle()
	s.add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default"}})
	return backup
}
