package e2e

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// setVolumes gives the first component volumes, each as NAME:SIZE:CLASS, and allows their replacement.
func (p *postgres) setVolumes(walVolume string, volumes ...string) {
	p.Helper()
	list := lo.Map(volumes, func(text string, _ int) string {
		parts := strings.Split(text, ":")
		return fmt.Sprintf(`{"name": %q, "size": %q, "storageClassName": %q}`, parts[0], parts[1], parts[2])
	})
	p.editComponent(fmt.Sprintf(`{"replaceVolumes": true, "storage": null, "volumes": [%s], "parameters": %s}`,
		strings.Join(list, ","), lo.Ternary(walVolume == "", `{"wal_volume": null}`, `{"wal_volume": "`+walVolume+`"}`)))
}

// hasVolumes requires that the namespace has just these for each member.
func hasVolumes(c *harness.Cluster, volumes ...string) error {
	var pvcs corev1.PersistentVolumeClaimList
	c.Must(c.Client.List(c.Context(), &pvcs))
	got := lo.CountValuesBy(pvcs.Items, func(pvc corev1.PersistentVolumeClaim) string {
		name, _, _ := strings.Cut(pvc.Name, "-")
		return fmt.Sprintf("%s:%s:%s", name, pvc.Spec.Resources.Requests.Storage(), *pvc.Spec.StorageClassName)
	})
	want := lo.SliceToMap(volumes, func(v string) (string, int) { return v, int(c.Spec.Components[0].Size()) })
	return lo.Validate(maps.Equal(got, want), "the PVCs are %v", got)
}

func (p *postgres) wantVolumes(walVolume string, volumes ...string) {
	p.Helper()
	history := p.Follow()
	p.wantOneSwitchover(func() {
		p.setVolumes(walVolume, volumes...)
		p.Eventually("the new volumes", func() error { return hasVolumes(p.Cluster, volumes...) })
	})
	p.waitUnwarned()
	if history.End(); history.FewestUp() < 2 {
		p.Fatalf("only %d members were up at one time", history.FewestUp())
	}
}

func TestLabMembersMoveToAnotherClassAndASmallerSize(t *testing.T) {
	for _, killed := range []bool{false, true} {
		t.Run(fmt.Sprint("killed=", killed), func(t *testing.T) {
			p := newPostgres(t, quick)
			p.Lab()
			p.Patience = 6 * time.Minute
			if killed {
				crashes := p.operator.CrashAfterEachWrite()
				defer func() { p.Step("the operator was killed %d times", crashes()) }()
			}
			p.wantVolumes("", "data:1Gi:fast")
			p.wantVolumes("", "data:600Mi:fast")
		})
	}
}

func TestLabAVolumeForTheWALIsAddedAndRemoved(t *testing.T) {
	p := newPostgres(t, quick)
	p.Lab()
	p.wantVolumes("wal", "data:1Gi:standard", "wal:1Gi:standard")
	for ordinal := range 3 {
		if link := p.Kubectl("exec", member(ordinal), "--", "readlink", "/var/lib/postgresql/data/pgdata/pg_wal"); strings.TrimSpace(link) != "/wal/pg_wal" {
			t.Errorf("the WAL of %s is in %q", member(ordinal), link)
		}
	}
	p.wantVolumes("", "data:1Gi:standard")
}

func TestLabASizeThatIsTooSmallHaltsAndARevertHeals(t *testing.T) {
	p := newPostgres(t, quick, func(s *topology.Spec) { s.ProgressDeadline = &metav1.Duration{Duration: 30 * time.Second} })
	primary := p.primary()
	p.exec(primary, "CREATE TABLE filler AS SELECT n, repeat('x', 1000) FROM generate_series(1, 40000) n")
	pods := store{p.Cluster}.incarnations()

	p.Step("a class without volumes, and a replica that is stalled, cost no member its data")
	p.setVolumes("", "data:64Mi:tiny")
	waitSaying(p.Cluster, "Blocked", "CheckVolume", `class "tiny"`)
	resume := p.mustStall(member(1))
	p.waitUnready(member(1) + " is not replicating")
	p.Lab().AddDisk(p.Namespace+"-trial", "64Mi", "tiny")
	p.Lab().AddDisk(p.Namespace+"-member", "64Mi", "tiny")
	p.Consistently("every member to stay", 10*time.Second, func() error { return store{p.Cluster}.untouched(pods) })
	resume()

	waitSaying(p.Cluster, "Blocked", "VolumesChanging", member(2)+" has yet to copy the data")
	if log := p.Kubectl("logs", member(2)); !strings.Contains(log, "No space left on device") {
		t.Fatalf("its disk is not full:\n%s", log)
	}
	p.verifyRows(primary)
	p.setVolumes("", "data:1Gi:standard")
	p.Eventually("the old size", func() error { return hasVolumes(p.Cluster, "data:1Gi:standard") })
	p.wantPrimary(primary)
	for _, intact := range []string{member(0), member(1)} {
		if (store{p.Cluster}).incarnations()[intact] != pods[intact] {
			t.Errorf("%s has restarted", intact)
		}
	}
}

func TestLabAFullDiskGrowsBetweenRestarts(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}, Provisioner: "kubernetes.io/no-provisioner", AllowVolumeExpansion: new(true)}
	e.Must(e.Client.Create(e.Context(), class))
	t.Cleanup(func() { e.Must(e.Client.Delete(context.WithoutCancel(e.Context()), class)) })
	e.Lab().AddDisk(e.Namespace, "128Mi", class.Name)
	p := applyPostgres(e, e.StartOperator(), quick, replicas(1), func(s *topology.Spec) {
		s.Components[0].Storage = nil
		s.Components[0].Volumes = []topology.Volume{{Name: "data", Size: resource.MustParse("128Mi"), StorageClassName: &class.Name}}
	})
	p.waitServing()
	_, err := query[string](p, member(0), "CREATE TABLE filler AS SELECT n, repeat('x', 1000) FROM generate_series(1, 200000) n")
	if log := p.Kubectl("logs", member(0)); err == nil || !strings.Contains(log, "No space left on device") {
		t.Fatalf("the disk is not full: %v", err)
	}
	p.editsVolumes = true
	p.edit("volumes/0/size", `"512Mi"`)
	p.Eventually("the PVC to ask for it", func() error { return hasVolumes(p.Cluster, "data:512Mi:"+class.Name) })
	p.waitUnready("")
	p.SetStopped(true)
	p.waitStopped()
	e.Lab().GrowDisk(e.Namespace, "512Mi")
	p.SetStopped(false)
	p.exec(p.waitServing(), "CREATE TABLE filler AS SELECT n, repeat('x', 1000) FROM generate_series(1, 100000) n")
	p.waitUnwarned()
}

func TestLabThePrimaryIsMovedOffItsNode(t *testing.T) {
	p := newPostgres(t, quick)
	p.Lab()
	old := p.pod(p.primary())
	p.wantOneSwitchover(func() {
		request(p.Cluster, topology.MoveAnnotation, old.Name+"@"+p.Component("postgres").Identity)
		p.waitReplaced(old)
	})
	if p.nodeOf(old.Name) == old.Spec.NodeName {
		t.Errorf("it is on %s again", old.Spec.NodeName)
	}
	p.Eventually("the helper pods to go", func() error { return p.HasPods(member(0), member(1), member(2)) })
}
