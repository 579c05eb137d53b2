package lifecycle_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/ballast-k8s/ballast/internal/certs"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
	"github.com/ballast-k8s/ballast/topology"
)

const day = 24 * time.Hour

var shopHosts = []string{"shop-pg.default.svc", "*.shop-pg-headless.default.svc"}

// issue makes a certificate outside the operator, in a Secret of its own. Without an issuer, it is a CA.
func (s *scenario) issue(issuer *corev1.Secret, left time.Duration, hosts ...string) *corev1.Secret {
	s.Helper()
	secret, keys := &corev1.Secret{ObjectMeta: objectNamed(rand.String(8))}, plan.KeyPair{Certificate: "tls.crt", Key: "tls.key"}
	edit := plan.SecretEdit{Issue: &plan.Certificate{To: keys, DNSNames: hosts, NotBefore: s.Now().Add(-day), NotAfter: s.Now().Add(left)}}
	if issuer != nil {
		edit.Issue.Issuer, edit.Issue.IssuerKeys = plan.SecretVersion{Name: issuer.Name, ResourceVersion: issuer.ResourceVersion}, keys
		edit.Public = map[string]string{"ca.crt": string(issuer.Data["tls.crt"])}
	}
	a := plan.Action{Verb: plan.Fill, Target: plan.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "default", Name: secret.Name}, Object: secret, Secret: &edit}
	_, err := executor.Executor{Client: s.Client(), Secrets: s.Client()}.Apply(s.Context(), plan.Plan{Actions: []plan.Action{a}})
	s.must(err)
	return fetch[corev1.Secret](s, secret.Name)
}

// putSecret creates or edits one of the user's.
func (s *scenario) putSecret(name string, data map[string][]byte) {
	s.Helper()
	if secret := fetch[corev1.Secret](s, name); secret != nil {
		secret.Data = data
		s.must(s.Client().Update(s.Context(), secret))
		return
	}
	s.add(&corev1.Secret{ObjectMeta: objectNamed(name), Data: data})
}

func (s *scenario) secretValue(name, key string) string {
	if secret := fetch[corev1.Secret](s, name); secret != nil {
		return string(secret.Data[key])
	}
	return ""
}

func (s *scenario) membersCertificate() string {
	return s.secretValue("shop-pg-member-certificate", "tls.crt")
}

func (s *scenario) certificateExpires() time.Time {
	return s.shop().Status.Components[0].TLS.CertificateExpires.Time
}

func withOwnCertificate(spec *topology.Spec) { spec.Components[0].TLS = &topology.TLS{Secret: "own"} }

// runningWithOwnCertificate also returns the CA. The certificate lasts for 11 days.
func runningWithOwnCertificate(t *testing.T) (*scenario, *corev1.Secret) {
	s := newScenario(t, lifecycletest.Options{})
	ca := s.issue(nil, 1000*day)
	s.putSecret("own", s.issue(ca, 11*time.Hour, shopHosts...).Data)
	withOwnCertificate(&s.spec)
	s.create()
	s.Settle()
	s.pg.Write(1)
	s.expectReady("shop-pg-0")
	return s, ca
}

func TestASettledClusterWakesOnlyForItsRenewal(t *testing.T) {
	t.Parallel()
	s := running(t, with("tls=short"), withWindow)
	replaced, first := s.replaced(), s.certificateExpires()
	s.expectSilence("before the renewal", func() { s.Advance(first.Sub(s.Now()) - 190*time.Minute) })
	s.Advance(80 * time.Minute)
	s.expectEqual("the time that the renewal has added", s.certificateExpires().Sub(first).Round(time.Hour), 4*time.Hour)
	s.expectEqual("replaced pods", replaced(), []string{})
	s.expectSilence("after the renewal", func() { s.Advance(s.certificateExpires().Sub(s.Now()) - 190*time.Minute) })
	s.expectNoWarning()
}

func TestAStaleRecordDoesNotBeginARenewalAgain(t *testing.T) {
	t.Parallel()
	s := running(t, with("tls=short"))
	patches := 0
	s.Intercept(func(r lifecycletest.Request, send func() error) error {
		if r.Verb == "patch" && r.Kind == "Pod" {
			if patches++; patches == 4 { // the first pod loses its annotation, and the cached record still lists it
				s.Lag(&corev1.ConfigMap{})
			}
		}
		return send()
	})
	s.Advance(270 * time.Minute)
	if patches != 6 {
		t.Errorf("%d patches of pods, want two for each", patches)
	}
}

func TestARenewalByRolloutWaitsForItsWindowOnlyWhileThereIsTime(t *testing.T) {
	t.Parallel()
	s := running(t, with("engine=roster", "tls=short"), withWindow)
	replaced, expires := s.replaced(), s.certificateExpires()
	s.Advance(expires.Sub(s.Now()) - 70*time.Minute)
	s.expectEqual("replaced pods, with over a sixth left", replaced(), []string{})
	s.expectEqual("the expiry in the status", s.certificateExpires(), expires)
	s.Advance(20 * time.Minute)
	s.expectEqual("replaced pods", len(replaced()), 3)
	s.expectEqual("whether the expiry has moved", s.certificateExpires().After(expires), true)
}

func TestABrokenCertificateOfTheUsersReachesNoMember(t *testing.T) {
	t.Parallel()
	other := func(key string) func(*scenario, *corev1.Secret) map[string][]byte {
		return func(s *scenario, ca *corev1.Secret) map[string][]byte {
			data := s.issue(ca, 30*day, shopHosts...).Data
			data[key] = s.issue(s.issue(nil, day), day).Data[key]
			return data
		}
	}
	for cause, broken := range map[string]func(s *scenario, ca *corev1.Secret) map[string][]byte{
		"not the private key of tls.crt": other("tls.key"),
		"ca.crt does not verify":         other("ca.crt"),
		"not for shop-pg-0.":             func(s *scenario, ca *corev1.Secret) map[string][]byte { return s.issue(ca, day, shopHosts[0]).Data },
		"expired at": func(s *scenario, ca *corev1.Secret) map[string][]byte {
			return s.issue(ca, -time.Hour, shopHosts...).Data
		},
		"or whose CA did": func(s *scenario, _ *corev1.Secret) map[string][]byte {
			return s.issue(s.issue(nil, -time.Hour), day, shopHosts...).Data
		},
		"has no key ca.crt": func(_ *scenario, ca *corev1.Secret) map[string][]byte { return ca.Data },
	} {
		t.Run(cause+", for a new cluster", func(t *testing.T) {
			s := newScenario(t, lifecycletest.Options{})
			ca := s.issue(nil, 1000*day)
			s.putSecret("own", broken(s, ca))
			withOwnCertificate(&s.spec)
			s.create()
			s.expectBlocked(plan.CertificateInvalid, "Secret/own", cause)
			s.expectPods()
			s.putSecret("own", s.issue(ca, 30*day, shopHosts...).Data)
			s.expectLeader("shop-pg-0")
		})
		t.Run(cause+", for one that runs", func(t *testing.T) {
			s, ca := runningWithOwnCertificate(t)
			replaced, good := s.replaced(), s.membersCertificate()
			s.putSecret("own", broken(s, ca))
			s.expectWarning(plan.CertificateInvalid, "Secret/own", cause, "they keep one")
			s.expectReady("shop-pg-0")
			s.expectEqual("the members' certificate", s.membersCertificate(), good)
			s.expectEqual("replaced pods", replaced(), []string{})
		})
	}
}

func TestTheUsersRenewalsAreFollowed(t *testing.T) {
	t.Parallel()
	s, ca := runningWithOwnCertificate(t)
	replaced := s.replaced()
	s.Advance(10 * time.Hour)
	s.expectWarning(plan.CertificateExpiring, "Secret/own")
	renewed := s.issue(ca, 90*day, shopHosts...).Data
	s.putSecret("own", renewed)
	s.Advance(time.Minute)
	s.expectNoWarning()
	s.expectEqual("the members' certificate", s.membersCertificate(), string(renewed["tls.crt"]))
	s.expectEqual("replaced pods", replaced(), []string{})

	// The simulation fails as soon as one member would refuse another.
	foreign := s.issue(s.issue(nil, 1000*day), 90*day, shopHosts...).Data
	s.putSecret("own", foreign)
	s.Advance(time.Hour)
	s.expectNoWarning()
	s.expectEqual("the members' certificate", s.membersCertificate(), string(foreign["tls.crt"]))
	s.expectEqual("the bundle", s.secretValue("shop-pg-ca", "ca.crt"), string(foreign["ca.crt"]))
	s.remove(s.shop())
	s.Settle()
	s.expectEqual("the user's Secret", fetch[corev1.Secret](s, "own").Data, foreign)
}

func TestTLSCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"patroni", "roster", "pools", "sentinel"} {
		t.Run(engine, func(t *testing.T) {
			s := running(t, with("engine="+engine, "tls=on"))
			s.edit(with("tls=off"))
			s.expectNoWarning()
			s.expectNoLoss()
			s.expectEqual("the status", s.shop().Status.Components[0].TLS, (*topology.TLSStatus)(nil))
			for _, pod := range s.pods(nil) {
				s.expectEqual("whether "+pod.Name+" mounts a certificate", slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Projected != nil }), false)
			}
		})
	}
}

func TestLostTLSSecretsAreMadeAgain(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"shop-pg-ca", "shop-pg-ca-key", "shop-pg-member-certificate"} {
		t.Run(name, func(t *testing.T) {
			s := running(t, with("tls=on", "client"))
			s.remove(fetch[corev1.Secret](s, name))
			s.Advance(time.Hour)
			s.expectNoWarning()
			s.expectNoLoss()
			data := fetch[corev1.Secret](s, "shop-pg-member-certificate").Data
			data["ca.crt"] = []byte(s.secretValue("shop-pg-ca", "ca.crt"))
			_, err := certs.Read(data, certs.Use{Hosts: shopHosts[:1]})
			s.must(err)
		})
	}
}

func TestGenericComponentsHooksAndDependantsGetTheFiles(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	with("engine=", "tls=on", "client", "hooks=AfterCreate")(&s.spec)
	s.spec.Components[0].Storage = nil
	s.create()
	hook := func() int {
		return slices.IndexFunc(s.pods(nil), func(p corev1.Pod) bool { return strings.Contains(p.Name, "aftercreate") })
	}
	s.RunUntil(func() bool { return hook() >= 0 })
	expectFile := func(pod corev1.Pod, variable string) {
		s.Helper()
		main := pod.Spec.Containers[0]
		i := slices.IndexFunc(main.Env, func(v corev1.EnvVar) bool { return v.Name == variable })
		if i < 0 || !slices.ContainsFunc(main.VolumeMounts, func(m corev1.VolumeMount) bool { return strings.HasPrefix(main.Env[i].Value, m.MountPath+"/") }) {
			t.Errorf("%s has no file in %s: %v", pod.Name, variable, main.VolumeMounts)
		}
	}
	expectFile(s.pods(nil)[hook()], "BALLAST_CA_FILE")
	s.expectNoWarning()
	expectFile(*fetch[corev1.Pod](s, "shop-pg-0"), "BALLAST_KEY_FILE")
	expectFile(*fetch[corev1.Pod](s, "shop-app-0"), "BALLAST_PG_CA_FILE")
}

func TestTLSThatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	set := func(t topology.TLS) func(*topology.Spec) { return func(s *topology.Spec) { s.Components[0].TLS = &t } }
	for want, change := range map[string]func(*topology.Spec){
		`tls: Forbidden: the engine "quorum" has no TLS`: with("engine=quorum", "tls=on"),
		"tls.allowPlain: Forbidden":                      with("engine=pools", "tls=allowPlain"),
		"parameters[postgresql.ssl]: Forbidden":          with("tls=on", "postgresql.ssl=off"),
		"tls.secret: Invalid value":                      set(topology.TLS{Secret: "shop-pg-ca"}),
		"tls.dnsNames[0]: Invalid value":                 set(topology.TLS{DNSNames: []string{"a b"}}),
		"tls.lifetime: Invalid value":                    set(topology.TLS{Lifetime: &metav1.Duration{Duration: time.Second}}),
	} {
		t.Run(want, func(t *testing.T) {
			s := newScenario(t, lifecycletest.Options{})
			change(&s.spec)
			s.create()
			s.expectBlocked(plan.InvalidSpec, want)
		})
	}
}
