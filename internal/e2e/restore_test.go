package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// A backup tool brings every object back with a new UID and no status, in an order of its own, while the operator runs.
// This order is the worst: at each point, what is there could be mistaken for a new or a broken cluster.
func TestRestoreWithNewUIDs(t *testing.T) {
	p := newPostgres(t, quick)
	primary := p.primary()
	password, database, identity := p.password(), p.systemID(primary), p.Component("postgres").Identity

	p.isolate(primary)
	backup := p.Objects()
	owner := p.Object()
	p.Must(p.Get(p.Name, owner))
	backup["Cluster/"+p.Name] = owner
	p.stop(primary) // settles the volumes, as a snapshot would
	p.loseAllButVolumes(backup)

	seen := len(p.operator.Requests())
	restore := func(prefixes ...string) {
		for _, prefix := range prefixes {
			p.Step("restore %s", prefix)
			for name, obj := range backup {
				if strings.HasPrefix(name, prefix) {
					p.Must(client.IgnoreAlreadyExists(p.Client.Create(t.Context(), asRestored(obj))))
				}
			}
		}
	}
	blocked := func(reason string) {
		p.Wait("Blocked", reason)
		p.Consistently("nothing to be started or generated", 2*time.Second, func() error {
			secrets, err := p.Names("Secret")
			if len(secrets) > 0 {
				return fmt.Errorf("there are the Secrets %v", secrets)
			}
			return errors.Join(err, p.HasPods())
		})
	}
	restore("Cluster/")
	blocked("RecordMissing")
	restore("PersistentVolumeClaim/")
	blocked("RecordMissing")
	restore("ConfigMap/")
	blocked("CredentialsMissing")
	restore("Secret/", "ServiceAccount/", "Role", "Service/", "PodDisruptionBudget/")

	p.reconnect(primary)
	restore("StatefulSet/")
	p.wantPrimary(primary)
	if p.password() != password || p.systemID(primary) != database {
		t.Error("the password or the database changed")
	}
	if p.Component("postgres").Identity == identity {
		t.Error("the identity is the old one, which a restored request to reinitialize would fit")
	}
	if deleted := p.operator.RequestsSince(seen, func(r harness.Request) bool {
		return r.Method == http.MethodDelete && r.Name != "shop-ballast-marker"
	}); len(deleted) > 0 {
		t.Errorf("the operator deleted restored objects: %v", deleted)
	}

	p.Step("the new owner may delete what it adopted")
	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
	p.WaitOnly()
}

// loseAllButVolumes empties the namespace, and leaves each volume waiting for a new claim of the old name.
func (p *postgres) loseAllButVolumes(backup map[string]*unstructured.Unstructured) {
	p.Helper()
	volumes := map[string]corev1.PersistentVolumeReclaimPolicy{}
	for name := range backup {
		if name, ok := strings.CutPrefix(name, "PersistentVolumeClaim/"); ok {
			var claim corev1.PersistentVolumeClaim
			var volume corev1.PersistentVolume
			p.Must(p.Get(name, &claim))
			p.Must(p.Get(claim.Spec.VolumeName, &volume))
			volumes[volume.Name] = volume.Spec.PersistentVolumeReclaimPolicy
			p.Kubectl("patch", "pv", volume.Name, "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)
		}
	}
	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
	p.WaitOnly()
	for name, policy := range volumes {
		p.Kubectl("patch", "pv", name, "-p", `{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}`)
		p.Kubectl("wait", "--for=jsonpath={.status.phase}=Available", "pv/"+name)
		p.Kubectl("patch", "pv", name, "-p", fmt.Sprintf(`{"spec":{"persistentVolumeReclaimPolicy":%q}}`, policy))
	}
}

// asRestored drops what a backup tool drops.
func asRestored(saved *unstructured.Unstructured) *unstructured.Unstructured {
	obj := saved.DeepCopy()
	for _, field := range []string{
		"status", "metadata uid", "metadata resourceVersion", "metadata generation", "metadata creationTimestamp", "metadata managedFields",
		"metadata annotations pv.kubernetes.io/bind-completed", "metadata annotations pv.kubernetes.io/bound-by-controller",
	} {
		unstructured.RemoveNestedField(obj.Object, strings.Fields(field)...)
	}
	if address, _, _ := unstructured.NestedString(obj.Object, "spec", "clusterIP"); address != corev1.ClusterIPNone {
		unstructured.RemoveNestedField(obj.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(obj.Object, "spec", "clusterIPs")
	}
	return obj
}
