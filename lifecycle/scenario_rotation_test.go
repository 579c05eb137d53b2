package lifecycle_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestNoPlanOrStatusHoldsAKeyOrAPassword(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	var shown strings.Builder
	secrets := map[string]string{}
	s.configure = func(o *reconciler.Options) {
		o.OnPlan = func(owner client.Object, p plan.Plan) {
			s.must(json.NewEncoder(&shown).Encode(struct {
				Owner client.Object
				Plan  plan.Plan
				Text  string
			}{owner, p, p.String()}))
			var list corev1.SecretList
			s.must(s.Client().List(s.Context(), &list))
			for _, secret := range list.Items {
				for key, value := range secret.Data {
					if strings.HasSuffix(key, "password") || strings.HasSuffix(key, ".key") {
						secrets[string(value)] = secret.Name + "/" + key
					}
				}
			}
		}
	}
	s.startOperator()
	s.run("password the-first-one", "create tls=on ownSecret", "wait 5m", "request rotate pg/ca", "wait 1h", "request rotate pg/credentials", "wait 1h", "password the-second-one", "wait 1h")
	s.expectNoWarning()
	s.expectEqual("the values: two each of the CA's key, the members', and three passwords", len(secrets), 10)
	for value, name := range secrets {
		lines := strings.Split(value, "\n")
		if text := shown.String(); strings.Contains(text, lines[len(lines)/2]) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(value))) {
			t.Errorf("%s is shown", name)
		}
	}
}

func TestRotationsWaitForASickMember(t *testing.T) {
	t.Parallel()
	for what, secret := range map[string][2]string{"credentials": {"shop-pg-credentials", "password"}, "ca": {"shop-pg-member-certificate", "tls.crt"}} {
		t.Run(what, func(t *testing.T) {
			s := running(t, with("tls=on"))
			old := s.secretValue(secret[0], secret[1])
			heal := s.CrashLoop("default", "shop-pg-1")
			s.annotate(topology.RotateAnnotation, "pg/"+what)
			s.expectBlocked(plan.CrashLoop, "shop-pg-1")
			s.expectEqual("the value in use", s.secretValue(secret[0], secret[1]), old)
			heal()
			s.Advance(time.Hour)
			s.expectNoWarning()
			s.expectNoLoss()
			s.expectEqual("whether it has changed", s.secretValue(secret[0], secret[1]) != old, true)
		})
	}
}

func TestAHookRotatesThePasswordOfAGenericComponent(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.run("password one", "create engine= ownSecret hooks=RotateCredentials replicas=1")
	s.edit(func(spec *topology.Spec) { spec.Components[0].Storage = nil })
	s.expectNoWarning()
	replaced, heal := s.replaced(), s.CrashImage("hook:1")
	s.run("password two")
	s.expectBlocked(plan.HookFailed, "RotateCredentials")
	applied := func() []string {
		return []string{s.secretValue("shop-pg-applied-credentials", "password"), s.secretValue("shop-pg-applied-credentials", "next-password")}
	}
	s.expectEqual("the passwords that are kept", applied(), []string{"one", "two"})
	s.expectEqual("replaced pods", replaced(), []string{})
	heal()
	s.annotate(topology.RerunHookAnnotation, "pg/RotateCredentials")
	s.expectNoWarning()
	s.expectEqual("the passwords that are kept", applied(), []string{"two", ""})
	s.expectEqual("replaced pods", replaced(), []string{"shop-pg-0"})
}

func TestARotationThatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	for want, given := range map[string][2]string{
		"COMPONENT/credentials or COMPONENT/ca": {"tls=on", "pg/password"},
		"pg has no TLS":                         {"tls=off", "pg/ca"},
		"neither an engine nor":                 {"engine=quorum", "pg/credentials"},
	} {
		t.Run(want, func(t *testing.T) {
			s := running(t, with(given[0]))
			replaced := s.replaced()
			s.annotate(topology.RotateAnnotation, given[1])
			s.expectWarning(plan.RequestRefused, want)
			s.expectEqual("replaced pods", replaced(), []string{})
		})
	}
}
