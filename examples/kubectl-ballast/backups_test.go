package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestBackups(t *testing.T) {
	w := newWorld(t, "")
	w.must(w.client.Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "backups"},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("5Gi")}},
		},
	}))
	w.apply(shop("engine: patroni", "engine: patroni\n    backup: {repository: {claimName: backups}, schedule: '0 2 * * *'}"))
	w.env.Settle()
	w.run(0, "take-backup shop --wait", "")
	w.run(0, "test-restore shop --wait", "")
	w.run(0, "backups", "")
	w.unchanged(func() {
		w.run(exitBlocked, "take-backup shop web", "")
		w.run(exitUsage, "restore shop postgres", "")
		w.run(exitUsage, "restore shop postgres --to latest", "")
		w.run(exitBlocked, "restore shop postgres --to 02:00 --yes", "")
		w.run(exitBlocked, "restore shop postgres --to restoreFrom --yes", "")
	})
	w.run(0, "restore shop postgres --to latest --yes --wait", "")
	w.env.Settle()
	w.run(0, "backups shop", "")
	w.env.DamageBackups()
	w.run(exitBlocked, "test-restore shop --wait", "")
	w.env.BreakRepositories()
	w.run(exitBlocked, "take-backup shop --wait", "")
	w.golden()
}
