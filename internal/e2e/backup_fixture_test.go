package e2e

import (
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func createPVC(e *harness.Env, name string) {
	e.Helper()
	e.Must(e.Client.Create(e.Context(), &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("5Gi")}},
	}}))
}

func backedUp(s *topology.Spec) {
	s.Components[0].Backup = &topology.Backup{Repository: topology.Repository{ClaimName: "backups"}, ArchiveInterval: &metav1.Duration{Duration: 5 * time.Second}}
}

// withPVCs describes a pod of the first component's image and user, with each PVC mounted at /NAME.
func withPVCs(c *harness.Cluster, script string, pvcs ...string) corev1.PodSpec {
	spec := corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(999)), RunAsGroup: new(int64(999)), FSGroup: new(int64(999)), FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch)},
		Containers:      []corev1.Container{{Name: "shell", Image: c.Spec.Components[0].Image, Command: []string{"sh", "-ec", script}}},
	}
	for _, name := range pvcs {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}})
		spec.Containers[0].VolumeMounts = append(spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/" + name})
	}
	return spec
}

// inRepository runs a script in the first component's folder of the PVC backups.
func inRepository(c *harness.Cluster, script string) string {
	c.Helper()
	folder := strings.Join([]string{"/backups", c.Namespace, c.Name, c.Spec.Components[0].Name}, "/")
	return strings.TrimSpace(c.Run(withPVCs(c, "cd "+folder+"\n"+script, "backups")))
}

func request(c *harness.Cluster, key, value string) {
	c.Helper()
	c.Annotate(key, value+"#"+rand.String(4))
}

func waitBackups(c *harness.Cluster, what string, holds func(topology.BackupStatus) bool) (status topology.BackupStatus) {
	c.Helper()
	c.Eventually(what, func() error {
		if b := c.Component(c.Spec.Components[0].Name).Backup; b != nil {
			if status = *b; holds(status) {
				return nil
			}
		}
		return errors.Join(fmt.Errorf("the status is %+v", status), c.Is("Warning", "any"))
	})
	c.Step("%s: %v", what, status.Backups)
	return status
}

func waitBackedUp(c *harness.Cluster) topology.BackupStatus {
	c.Helper()
	return waitBackups(c, "a backup", func(b topology.BackupStatus) bool { return b.LastSuccess != nil })
}

func takeBackup(c *harness.Cluster) topology.BackupStatus {
	c.Helper()
	last := waitBackedUp(c).LastSuccess
	request(c, topology.TakeBackupAnnotation, c.Spec.Components[0].Name)
	return waitBackups(c, "another backup", func(b topology.BackupStatus) bool { return b.LastSuccess.After(last.Time) })
}

// testRestore asks for a restore test, and reports whether it has passed.
func testRestore(c *harness.Cluster) bool {
	c.Helper()
	last := waitBackups(c, "the first test", func(b topology.BackupStatus) bool { return b.LastTest != nil }).LastTest.Time
	request(c, topology.TestRestoreAnnotation, c.Spec.Components[0].Name)
	return waitBackups(c, "another test", func(b topology.BackupStatus) bool { return b.LastTest.Time.After(last.Time) }).LastTest.Passed
}

// restoreInPlace asks for it, and waits until the component is Ready with new data.
func restoreInPlace(c *harness.Cluster, target string) {
	c.Helper()
	name := c.Spec.Components[0].Name
	old := c.Component(name).Identity
	request(c, topology.RestoreAnnotation, target+"@"+old)
	c.Eventually("the restore", func() error {
		if now := c.Component(name); now.Identity == old || now.RestoredFrom == nil {
			return errors.Join(errors.New("it has the old data"), c.Is("Ready", ""))
		}
		return nil
	})
	c.Wait("Ready", "")
}

// waitSaying waits until a condition has a reason, and a message with some text.
func waitSaying(c *harness.Cluster, condition, reason, text string) {
	c.Helper()
	c.Eventually(fmt.Sprintf("%s to say %q", condition, text), func() error {
		if err := c.Is(condition, reason); err != nil {
			return errors.Join(err, c.Is("Ready", ""))
		}
		if err := c.Is(condition, "any"); !strings.Contains(err.Error(), text) {
			return err
		}
		return nil
	})
	c.Wait(condition, reason)
}

// cloneOf applies clone.yaml beside a cluster, with edits of its restoreFrom.
func cloneOf(e *harness.Env, edit func(*topology.RestoreSource), more ...harness.Edit) *postgres {
	e.Helper()
	source := func(s *topology.Spec) {
		s.Components[0].RestoreFrom.Time = ""
		edit(s.Components[0].RestoreFrom)
	}
	return asPostgres(e.Apply("clone.yaml", append(more, source)...))
}

// asPostgres returns a cluster to query, which no client writes to.
func asPostgres(c *harness.Cluster) *postgres {
	c.Spec.Components[0].CredentialsSecret = c.Name + "-postgres-credentials"
	return &postgres{Cluster: c}
}

// rows waits until the cluster is Ready, and returns a query's first column from its primary.
func (p *postgres) rows(sql string) []int {
	p.Helper()
	p.Wait("Ready", "")
	rows, err := query[int](p, p.primary(), sql)
	p.Must(err)
	return rows
}

// now returns the primary's time, for a restore.
func (p *postgres) now() string {
	p.Helper()
	now, err := query[time.Time](p, p.primary(), "SELECT clock_timestamp()")
	p.Must(err)
	return now[0].UTC().Format(time.RFC3339Nano)
}

func (p *postgres) remove() {
	p.Helper()
	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
}

func (p *postgres) wantNoMember() {
	p.Helper()
	if err := p.Get(p.Name+"-postgres", &appsv1.StatefulSet{}); !apierrors.IsNotFound(err) {
		p.Fatalf("%s has a StatefulSet: %v", p.Name, err)
	}
}
