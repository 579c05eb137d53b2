package executor_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/certs"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// fill edits a Secret as it was last read, or creates one that has never been, and reads it into itself.
func fill(t *testing.T, c client.Client, secret *corev1.Secret, edit plan.SecretEdit, generate ...string) error {
	t.Helper()
	a := plan.Action{Verb: plan.Fill, Target: ref("Secret", secret.Name), Secret: &edit, Generate: generate}
	if a.Preconditions.ResourceVersion = secret.ResourceVersion; secret.ResourceVersion == "" {
		a.Object = secret.DeepCopy()
	}
	_, err := executor.Executor{Client: c, Secrets: c}.Apply(t.Context(), plan.Plan{Actions: []plan.Action{a}})
	secret.Data = nil
	exists(t, c, secret)
	return err
}

func versionOf(secret *corev1.Secret) plan.SecretVersion {
	return plan.SecretVersion{Name: secret.Name, ResourceVersion: secret.ResourceVersion}
}

func TestFillMovesPasswordsInOneWrite(t *testing.T) {
	secret := &corev1.Secret{ObjectMeta: named("s"), Data: map[string][]byte{"password": []byte("old"), "next": []byte("new"), "other": []byte("x")}}
	c := cluster(secret).Build()
	exists(t, c, secret)
	observed := secret.DeepCopy()
	edit := plan.SecretEdit{
		Copy:   []plan.SecretCopy{{From: versionOf(secret), Key: "next", To: "password"}, {From: versionOf(secret), Key: "password", To: "previous"}},
		Remove: []string{"next"},
	}
	want := map[string][]byte{"password": []byte("new"), "previous": []byte("old"), "other": []byte("x")}
	if err := fill(t, c, secret, edit); err != nil || !cmp.Equal(secret.Data, want) {
		t.Fatalf("the Secret has %q, and the error is %v", secret.Data, err)
	}
	for name, again := range map[string]func(*corev1.Secret) error{
		"the same edit": func(s *corev1.Secret) error { return fill(t, c, s, edit) },
		"a new value":   func(s *corev1.Secret) error { return fill(t, c, s, plan.SecretEdit{}, "password") },
	} {
		late := observed.DeepCopy()
		if err := again(late); !executor.IsStale(err) || !cmp.Equal(late.Data, want) {
			t.Errorf("%s, from the old observation: the Secret has %q, and the error is %v", name, late.Data, err)
		}
	}
}

func TestFillIssuesCertificatesThatVerify(t *testing.T) {
	c, begins := cluster().Build(), time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	ca, leaf := &corev1.Secret{ObjectMeta: named("ca")}, &corev1.Secret{ObjectMeta: named("leaf")}
	keys := plan.KeyPair{Certificate: certs.CertificateKey, Key: certs.PrivateKeyKey}
	if err := fill(t, c, ca, plan.SecretEdit{Issue: &plan.Certificate{To: keys, NotBefore: begins, NotAfter: begins.Add(time.Hour)}}); err != nil {
		t.Fatal(err)
	}
	err := fill(t, c, leaf, plan.SecretEdit{
		Public: map[string]string{certs.BundleKey: string(ca.Data[keys.Certificate])},
		Issue:  &plan.Certificate{To: keys, DNSNames: []string{"*.db"}, NotBefore: begins, NotAfter: begins.Add(2 * time.Hour), Issuer: versionOf(ca), IssuerKeys: keys},
	})
	got, readErr := certs.Read(leaf.Data, certs.Use{Hosts: []string{"db-0.db"}, Client: true})
	if err != nil || readErr != nil || !got.Expires.Equal(begins.Add(time.Hour)) {
		t.Errorf("it expires at %v, want with its CA; the errors are %v and %v", got.Expires, err, readErr)
	}
}

func TestFillStoresAKeyAsPKCS8(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	sec1, _ := x509.MarshalECPrivateKey(key)
	own := &corev1.Secret{ObjectMeta: named("own"), Data: map[string][]byte{"sec1": pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: sec1}), "text": []byte("hunter2")}}
	c, copied := cluster(own).Build(), &corev1.Secret{ObjectMeta: named("copy")}
	exists(t, c, own)
	from := func(key string) plan.SecretEdit {
		return plan.SecretEdit{Copy: []plan.SecretCopy{{From: versionOf(own), Key: key, To: "key", PrivateKey: true}}}
	}
	if err := fill(t, c, copied, from("text")); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("for a value that is no key, the error is %v", err)
	}
	if err := fill(t, c, copied, from("sec1")); err != nil {
		t.Fatal(err)
	}
	block, _ := pem.Decode(copied.Data["key"])
	if got, err := x509.ParsePKCS8PrivateKey(block.Bytes); err != nil || !key.Equal(got) {
		t.Errorf("the copy is another key: %v", err)
	}
}
