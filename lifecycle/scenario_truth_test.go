package lifecycle_test

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// These scenarios are about a spec that is written, and not in effect.

func withService(service topology.Service) func(*topology.Spec) {
	return func(spec *topology.Spec) { spec.Components[0].Services = []topology.Service{service} }
}

func withStorage(size string) func(*topology.Spec) {
	return func(spec *topology.Spec) { spec.Components[0].Storage = new(resource.MustParse(size)) }
}

// refuse answers the matching writes with an error from now on.
func (s *scenario) refuse(kind, name string, answer error) {
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if r.Writes() && r.Kind == kind && r.Name == name {
			return answer
		}
		return send()
	})
}

func TestReadyWaitsForTheMembersToConfirmParameters(t *testing.T) {
	t.Parallel()
	s := running(t)
	open := s.pg.Firewall("shop-pg-2")
	s.edit(withParameter("postgresql.work_mem", "16MB"))
	s.Advance(time.Minute)
	s.expectEqual("Ready, while one member has not said", s.condition(topology.ConditionReady).Status, metav1.ConditionFalse)
	open()
	s.expectNoWarning()

	s.edit(withParameter("postgresql.work_mem", "32MB"))
	s.Advance(5 * time.Second)
	ready := s.condition(topology.ConditionReady)
	s.expectEqual("Ready, well before the preset's delay", []any{ready.Status, ready.ObservedGeneration}, []any{metav1.ConditionTrue, s.shop().Generation})
}

func TestAnotherStorageClassIsNamedAndCanBeUndone(t *testing.T) {
	t.Parallel()
	class := func(name *string) func(*topology.Spec) {
		return func(spec *topology.Spec) {
			c := &spec.Components[0]
			c.Storage, c.Volumes = nil, []topology.Volume{{Name: "data", Size: resource.MustParse("1Gi"), StorageClassName: name}}
		}
	}
	s := running(t, class(nil))
	s.edit(class(new("fast")))
	s.expectWarning(plan.StorageClassDiffers, `"fast"`, "data-shop-pg-0")
	s.edit(class(nil))
	s.expectNoWarning()
	s.expectEqual("the class for new PVCs", fetch[appsv1.StatefulSet](s, "shop-pg").Spec.VolumeClaimTemplates[0].Spec.StorageClassName, (*string)(nil))
}

func TestAnEditedSecretIsNamedAtOnce(t *testing.T) {
	t.Parallel()
	for name, key := range map[string]string{"shop-pg-credentials": "password", "shop-pg-internal": "replication-password"} {
		s := running(t)
		secret := fetch[corev1.Secret](s, name)
		old := secret.Data[key]
		s.patch(secret, `{"data":{%q:"bmV3"}}`, key)
		s.expectWarning(plan.CredentialsChanged, name)
		s.patch(secret, `{"data":{%q:%q}}`, key, base64.StdEncoding.EncodeToString(old))
		s.expectNoWarning()
	}
}

func TestOthersFieldsOfAServiceSurviveAnEdit(t *testing.T) {
	t.Parallel()
	public := topology.Service{Name: "public", Type: corev1.ServiceTypeLoadBalancer, ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal}
	s := running(t, withService(public))
	s.expectWarning(plan.AddressPending, "shop-pg-public")
	s.patch(fetch[corev1.Service](s, "shop-pg-public"), `{"spec":{"loadBalancerSourceRanges":["10.0.0.0/8"],"loadBalancerClass":"example.com/lb"}}`)
	public.Annotations, public.Labels, public.ExternalTrafficPolicy = map[string]string{"a": "b"}, map[string]string{"tier": "db"}, ""
	s.edit(withService(public))
	s.expectReady("shop-pg-0")
	got := fetch[corev1.Service](s, "shop-pg-public")
	s.expectEqual("the Service",
		[]any{got.Annotations["a"], got.Labels["tier"], got.Spec.LoadBalancerSourceRanges, got.Spec.LoadBalancerClass, got.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal},
		[]any{"b", "db", []string{"10.0.0.0/8"}, new("example.com/lb"), false})
}

func TestARefusedServiceHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.refuse("Service", "shop-pg-public", apierrors.NewForbidden(corev1.Resource("services"), "shop-pg-public", errors.New("exceeded quota")))
	s.edit(withService(topology.Service{Name: "public"}))
	s.expectBlocked(plan.WriteRefused, "exceeded quota")

	s.edit(withStorage("2Gi"))
	s.annotate(topology.SwitchoverAnnotation, "shop-pg-1")
	s.expectBlocked(plan.WriteRefused, "exceeded quota")
	s.expectEqual("the primary and its volume", []string{s.pg.Primary(), fetch[corev1.PersistentVolumeClaim](s, "data-shop-pg-1").Status.Capacity.Storage().String()},
		[]string{"shop-pg-1", "2Gi"})
}

func TestAWriteThatKeepsFailingIsBlockedAtTheDeadline(t *testing.T) {
	t.Parallel()
	for reason, answer := range map[plan.Reason]error{
		plan.WriteFailed:  apierrors.NewInternalError(errors.New(`failed calling webhook "policy.example.com"`)),
		plan.WriteRefused: apierrors.NewRequestEntityTooLargeError("limit is 3145728"),
	} {
		s := running(t)
		s.refuse("Service", "shop-pg-public", answer)
		s.edit(withService(topology.Service{Name: "public"}))
		s.Advance(time.Minute)
		if ready := s.condition(topology.ConditionReady); !strings.Contains(ready.Message, answer.Error()) {
			t.Fatalf("after a minute of %v, Ready is %+v", answer, ready)
		}
		s.Advance(10 * time.Minute)
		s.expectBlocked(reason, answer.Error())
		s.Intercept(nil)
		s.expectNoWarning()
	}
}

func TestDriftThatComesBackAfterItsRepairIsReported(t *testing.T) {
	t.Parallel()
	s := running(t)
	const drift = `{"spec":{"selector":{"role":"replica"}}}`
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		err := send()
		if r.Writes() && r.Kind == "Service" {
			s.Intercept(nil)
			s.patch(fetch[corev1.Service](s, "shop-pg"), drift)
		}
		return err
	})
	s.patch(fetch[corev1.Service](s, "shop-pg"), drift)
	s.expectWarning(plan.DriftAccepted, "Service/shop-pg", "selector", "ballast.dev/repaired-")
	s.patch(fetch[corev1.Service](s, "shop-pg"), `{"metadata":{"annotations":{"ballast.dev/repaired":null}}}`)
	s.expectNoWarning()
	s.expectEqual("the role that the Service selects", fetch[corev1.Service](s, "shop-pg").Spec.Selector["role"], "master")
}

func TestASizeThatCannotBeHadCanBeCorrected(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.edit(withStorage("20Ti"))
	s.RunUntil(func() bool {
		return fetch[corev1.PersistentVolumeClaim](s, "data-shop-pg-2").Spec.Resources.Requests.Storage().String() == "20Ti"
	})
	pvc := fetch[corev1.PersistentVolumeClaim](s, "data-shop-pg-0")
	pvc.Status.Conditions = append(pvc.Status.Conditions, corev1.PersistentVolumeClaimCondition{Type: corev1.PersistentVolumeClaimControllerResizeError, Message: "over 16Ti"})
	pvc.Status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{corev1.ResourceStorage: corev1.PersistentVolumeClaimControllerResizeInfeasible}
	s.must(s.Client().Status().Update(s.Context(), pvc))
	s.Advance(0)
	if blocked := s.condition(topology.ConditionBlocked); !strings.Contains(blocked.Message, "over 16Ti") || !strings.Contains(blocked.Message, "above 1Gi") {
		t.Fatalf("Blocked is %+v", blocked)
	}
	s.edit(withStorage("200Gi"))
	s.expectReady("shop-pg-0")
	s.expectEqual("the capacity", fetch[corev1.PersistentVolumeClaim](s, "data-shop-pg-0").Status.Capacity.Storage().String(), "200Gi")
}

func TestAnOutageIsTheHeadlineOfARollout(t *testing.T) {
	t.Parallel()
	for engine, want := range map[string]string{"patroni": "shop-pg has no primary", "roster": "shop-pg has no quorum"} {
		s := running(t, func(spec *topology.Spec) { spec.Components[0].Engine = engine })
		s.edit(func(spec *topology.Spec) { spec.Components[0].Env = []corev1.EnvVar{{Name: "A", Value: "b"}} })
		s.Advance(0)
		for _, pod := range []string{"shop-pg-0", "shop-pg-1", "shop-pg-2"} {
			s.CrashLoop("default", pod)
		}
		s.Advance(time.Minute)
		if ready := s.condition(topology.ConditionReady); !strings.HasPrefix(ready.Message, want) || ready.Reason == string(plan.Updating) {
			t.Errorf("with %s, Ready is %+v", engine, ready)
		}
	}
}

func TestHelperPodsAreAdmittedWhereTheMembersAre(t *testing.T) {
	t.Parallel()
	var helpers []*corev1.Pod
	s := newScenario(t, lifecycletest.Options{Mutate: func(o client.Object) {
		if pod, ok := o.(*corev1.Pod); ok && pod.Labels[appsv1.StatefulSetPodNameLabel] == "" {
			helpers = append(helpers, pod.DeepCopy())
		}
	}})
	c := &s.spec.Components[0]
	c.Template = &runtime.RawExtension{Raw: []byte(`{"spec":{"securityContext":{"runAsUser":null,"runAsGroup":null,"fsGroup":null}}}`)}
	c.Hooks = []topology.Hook{{Event: topology.AfterCreate, Command: []string{"true"}}}
	c.PublishPeerPorts, c.HelperMetadata.Labels = true, map[string]string{"sidecar.istio.io/inject": "true"}
	s.create()
	s.Settle()
	s.edit(func(spec *topology.Spec) { spec.Components[0].Image = "patroni:5" })
	s.expectNoWarning()

	if len(lo.UniqBy(helpers, (*corev1.Pod).GetName)) < 2 {
		t.Fatalf("want a hook's pod and a pull check's, got %d", len(helpers))
	}
	for _, pod := range helpers {
		s.expectEqual(pod.Name, []any{pod.Spec.SecurityContext.RunAsUser, pod.Labels["sidecar.istio.io/inject"]}, []any{(*int64)(nil), "true"})
	}
	ports := lo.Map(fetch[corev1.Service](s, "shop-pg-headless").Spec.Ports, func(p corev1.ServicePort, _ int) int32 { return p.Port })
	s.expectEqual("the headless Service's ports", ports, []int32{5432, 8008})
}

func TestAMisspeltRequestIsNamed(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.annotate("ballast.dev/swichover", "shop-pg-1")
	s.expectWarning(plan.RequestRefused, `did you mean "ballast.dev/switchover"?`)
}

func TestDataThatNothingServesIsNamed(t *testing.T) {
	t.Parallel()
	s := running(t, withPolicy(topology.Halt), func(spec *topology.Spec) {
		spec.Components = append(spec.Components, topology.Component{Name: "old", Image: "old:1", Storage: new(resource.MustParse("1Gi"))})
	})
	s.edit(func(spec *topology.Spec) { spec.Components = spec.Components[:1] })
	s.expectWarning(plan.DataNotServed, "old has left the spec")
}

func TestARefusalFitsInACondition(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.refuse("Service", "shop-pg-public", apierrors.NewBadRequest(strings.Repeat("é", 40_000)))
	s.edit(withService(topology.Service{Name: "public"}))
	if message := s.expectBlocked(plan.WriteRefused); len(message) > 32768 || !utf8.ValidString(message) {
		t.Errorf("the message has %d bytes", len(message))
	}
}

func TestTheStatusNamesNoLineageThatTheRecordLacks(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.add(repositoryPVC())
	s.refuse("ConfigMap", "shop-ballast", apierrors.NewForbidden(corev1.Resource("configmaps"), "shop-ballast", errors.New("denied by a policy")))
	s.edit(withBackups)
	s.expectBlocked(plan.WriteRefused, "denied by a policy")
	s.expectEqual("the backups", s.shop().Status.Components[0].Backup, (*topology.BackupStatus)(nil))

	s.Intercept(nil)
	s.expectReady("shop-pg-1") // after the rollout that turns archiving on
	s.expectEqual("there is a lineage", s.shop().Status.Components[0].Backup.Lineage != "", true)
}
