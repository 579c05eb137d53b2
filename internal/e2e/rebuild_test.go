package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/topology"
)

func TestLabARebuildKeepsAGoodCopyUntilANewVolumeBinds(t *testing.T) {
	p := newPostgres(t, quick, replicas(2), func(s *topology.Spec) {
		s.Components[0].Storage, s.Components[0].Volumes = nil, []topology.Volume{{Name: "data", Size: resource.MustParse("1Gi")}}
	})
	primary, class := p.primary(), p.Namespace
	replica := member(1 - ordinalOf(primary))
	old := p.pod(replica)
	pvcKey := "PersistentVolumeClaim/data-" + replica
	oldPVC := p.UIDs()[pvcKey]
	intact := func() error {
		if uids := p.UIDs(); uids[pvcKey] != oldPVC || uids["Pod/"+replica] != old.UID {
			return fmt.Errorf("the PVC or the pod of %s has been deleted", replica)
		}
		return nil
	}

	p.edit("volumes/0/storageClassName", fmt.Sprintf("%q", class))
	p.Wait("Ready", "")
	p.Annotate("ballast.dev/rebuild", replica+"@"+p.Component("postgres").Identity)
	p.Consistently(replica+" to keep its data", 15*time.Second, intact)
	p.waitUnready(fmt.Sprintf("%q not found", class))
	p.Must(intact())
	p.waitStreaming(primary)

	p.Step("the class binds only for a pod, and has no volume")
	p.Must(p.Client.Create(p.Context(), &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: class}, Provisioner: "kubernetes.io/no-provisioner",
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}))
	t.Cleanup(func() { p.Kubectl("delete", "storageclass", class) })
	p.Consistently(replica+" to keep its data", 5*time.Second, intact)

	p.lendVolumes(class, 2) // one for the trial, and one for the member
	p.waitReplaced(old)
	p.wantPrimary(primary)
	rows := p.writer.Acknowledged()
	p.Eventually(replica+" to catch up", func() error { return p.hasRows(replica, rows) })
	var pvc corev1.PersistentVolumeClaim
	p.Must(p.Get("data-"+replica, &pvc))
	if *pvc.Spec.StorageClassName != class {
		t.Errorf("the new PVC has the class %s", *pvc.Spec.StorageClassName)
	}
	p.Eventually("the trial to be removed", func() error {
		for name := range p.Objects() {
			if strings.Contains(name, "-volumes-") {
				return fmt.Errorf("%s is left", name)
			}
		}
		return nil
	})
}

// lendVolumes moves free volumes of the lab's pool to another class, until the test ends.
func (p *postgres) lendVolumes(class string, n int) {
	p.Helper()
	p.Step("give the class %d volumes", n)
	var pool corev1.PersistentVolumeList
	p.Must(p.Client.List(p.Context(), &pool))
	for _, pv := range slices.Backward(pool.Items) {
		if n == 0 || pv.Status.Phase != corev1.VolumeAvailable || pv.Spec.StorageClassName != "standard" {
			continue
		}
		pv.Spec.StorageClassName = class
		if p.Client.Update(p.Context(), &pv) == nil { // or another test has just taken it
			n--
			p.Cleanup(func() { p.Kubectl("patch", "pv", pv.Name, "-p", `{"spec":{"storageClassName":"standard"}}`) })
		}
	}
	if n > 0 {
		p.Fatalf("the pool lacks %d volumes", n)
	}
}
