package lifecycle_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// These scenarios are about remedies that would do harm if they were wrong.

func TestSomebodysPVCIsNotToBeDeleted(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.add(&corev1.PersistentVolumeClaim{ObjectMeta: objectNamed("data-shop-pg-0"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}})
	s.create()
	if remedy := s.expectBlocked(plan.NameTaken, "It may hold data", "label"); strings.Contains(strings.ToLower(remedy), "delete") {
		t.Errorf("the remedy is: %s", remedy)
	}
}

func TestNoMemberIsGuessedWithoutARecord(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.pg.Switchover("shop-pg-1")
	s.stop()
	s.Kill()
	for _, obj := range s.objects() {
		if _, is := obj.(*corev1.ConfigMap); is {
			s.patch(obj, `{"metadata":{"finalizers":null}}`)
			s.remove(obj)
		}
	}
	s.startOperator()
	s.setStopped(false)
	remedy := s.expectBlocked(plan.RecordMissing, "start-from=MEMBER@", "are then lost")
	s.follow(remedy, topology.StartFromAnnotation)
	s.expectBlocked(plan.RecordMissing)
	s.follow(strings.Replace(remedy, "MEMBER@", "shop-pg-1@", 1), topology.StartFromAnnotation)
	s.expectReady("shop-pg-1")
}

func TestASecretThatIsMadeAgainByHandIsUsed(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.stop()
	saved := fetch[corev1.Secret](s, "shop-pg-internal")
	s.remove(saved)
	s.setStopped(false)
	s.expectBlocked(plan.CredentialsMissing, "is missing")

	made := &corev1.Secret{ObjectMeta: objectNamed(saved.Name), Data: lo.PickByKeys(saved.Data, []string{"api-password"})}
	s.add(made)
	if remedy := s.expectBlocked(plan.CredentialsMissing, "has no key replication-password"); strings.Contains(remedy, "is missing") {
		t.Errorf("the remedy is: %s", remedy)
	}
	made.Data = saved.Data
	s.must(s.Client().Update(s.Context(), made))
	s.expectReady("shop-pg-0")
	s.expectNoWarning()
}

func TestAQuorumsLeaderCanLeaveAPVCThatIsBeingDeleted(t *testing.T) {
	t.Parallel()
	for engine, request := range map[string]string{"roster": topology.RestartAnnotation, "transferring": topology.RebuildAnnotation} {
		s := running(t, func(spec *topology.Spec) { spec.Components[0].Engine = engine })
		s.remove(fetch[corev1.PersistentVolumeClaim](s, "data-shop-pg-0"))
		s.follow(s.expectBlocked(plan.VolumeTerminating), request)
		s.expectNoWarning()
		s.expectNoLoss()
		// etcd panics on a member that comes back empty under its old identity.
		left := slices.ContainsFunc(s.Requests(), func(r lifecycletest.Request) bool { return r.Verb == "leave" && r.Name == "shop-pg-0" })
		s.expectEqual("whether it left the roster first", left, engine == "transferring")
	}
}

func TestANewRevisionHashRestartsNoPod(t *testing.T) {
	t.Parallel()
	s := running(t)
	before := s.uids()
	for _, pod := range s.pods(nil) {
		s.patch(&pod, `{"metadata":{"labels":{%q:"shop-pg-fromanolderrelease"}}}`, appsv1.StatefulSetRevisionLabel)
	}
	s.expectNoWarning()
	s.expectEqual("the objects", s.uids(), before)
}
