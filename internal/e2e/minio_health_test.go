package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func minioMember(ordinal int) string { return minioName + "-" + strconv.Itoa(ordinal) }

func newMinIO(t *testing.T, members int32) *bucket {
	t.Helper()
	e := harness.New(t)
	e.StartOperator()
	s := applyStore(e, "minio", func(c *topology.Component) { c.Replicas = &members })
	s.Wait("Ready", "")
	return useBucket(s)
}

// eachSmall calls f for the names of n small objects, a few at a time. It tries one again that fails.
func (b *bucket) eachSmall(what string, n int, f func(ctx context.Context, name string) error) {
	b.Helper()
	const batch = 50
	for first := 0; first < n; first += batch {
		b.Eventually(what, func() error {
			var calls errgroup.Group
			calls.SetLimit(8)
			for i := first; i < min(first+batch, n); i++ {
				calls.Go(func() error { return f(b.Context(), "small/"+strconv.Itoa(i)) })
			}
			return calls.Wait()
		})
	}
	b.Step("%s: %d", what, n)
}

func (b *bucket) putSmall(ctx context.Context, name string) error {
	_, err := b.client.PutObject(ctx, bucketName, name, strings.NewReader(name), int64(len(name)), minio.PutObjectOptions{})
	return err
}

func (b *bucket) getSmall(ctx context.Context, name string) error {
	object, err := b.client.GetObject(ctx, bucketName, name, minio.GetObjectOptions{})
	if err != nil {
		return err
	}
	got, err := io.ReadAll(object)
	if err == nil && string(got) != name {
		err = fmt.Errorf("%s holds %q", name, got)
	}
	return errors.Join(err, object.Close())
}

// wantOnDrive looks at the member's files, as any request would be answered from the other drives.
func (b *bucket) wantOnDrive(member string, n int, when string) {
	b.Helper()
	listing := b.Kubectl("exec", member, "--", "find", "/data", "-path", "/data/drive/"+bucketName+"/small/*", "-prune", "-print")
	if got := len(strings.Fields(listing)); got != n {
		b.Fatalf("%s, but %s has %d of %d objects", when, member, got, n)
	}
}

func (s store) askToRebuild(component, member string) {
	s.Helper()
	s.Annotate(topology.RebuildAnnotation, member+"@"+s.Component(component).Identity)
}

// awaitSuccessor calls meanwhile once the member's pod is on its way out, and returns when the next is ready.
func (s store) awaitSuccessor(old *corev1.Pod, meanwhile func()) {
	s.Helper()
	s.AwaitPods(func(pods map[string]*corev1.Pod) bool {
		pod := pods[old.Name]
		return pod == nil || pod.UID != old.UID || pod.DeletionTimestamp != nil
	})
	meanwhile()
	s.AwaitPods(func(pods map[string]*corev1.Pod) bool {
		pod := pods[old.Name]
		return pod != nil && pod.UID != old.UID && harness.IsReady(pod)
	})
	s.Step("%s is ready again", old.Name)
}

// Four drives can lose two. Each rebuild is asked for as soon as the last pod is ready, while its drive is
// still empty and MinIO has not begun to heal it.
func TestDataLossByMinIORebuildsInQuickSuccession(t *testing.T) {
	t.Parallel()
	const objects = 100
	b := newMinIO(t, 4)
	b.eachSmall("objects written", objects, b.putSmall)
	for ordinal := range 3 {
		old := podNamed(b.Env, minioMember(ordinal))
		b.askToRebuild("minio", old.Name)
		b.awaitSuccessor(old, func() {
			if ordinal > 0 {
				b.wantOnDrive(minioMember(ordinal-1), objects, old.Name+" is being rebuilt")
			}
		})
	}
	b.Wait("Ready", "")
	b.wantOnDrive(minioMember(2), objects, "the cluster is Ready")
	b.eachSmall("objects read", objects, b.getSmall)
	b.verify()
}

// With two members MinIO never agrees to maintenance, and with six its health endpoints miss an empty drive.
func TestMinIOIsNotReadyUntilADriveHasHealed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ members, objects, rebuilds int }{{4, 4000, 3}, {2, 200, 1}, {6, 200, 1}} {
		t.Run(fmt.Sprint(c.members, " members"), func(t *testing.T) {
			t.Parallel()
			b := newMinIO(t, int32(c.members))
			b.Patience *= 3 // healing takes as long as the writing did
			b.eachSmall("objects written", c.objects, b.putSmall)
			for ordinal := range c.rebuilds {
				old := podNamed(b.Env, minioMember(ordinal))
				b.askToRebuild("minio", old.Name)
				b.awaitSuccessor(old, func() {})
				b.waitHealed(old.Name, minioMember(c.members-1), c.objects)
			}
			b.eachSmall("objects read", c.objects/10, b.getSmall)
			b.verify()
		})
	}
}

// A member that starts before its peers leaves their drives out for a while, although every API says that all is well.
func TestMinIOWritesToEveryDriveOnceItIsReady(t *testing.T) {
	t.Parallel()
	const starts, objects = 3, 24
	b := newMinIO(t, 4)
	for start := range starts {
		b.SetStopped(true)
		b.Wait("Stopped", "")
		b.SetStopped(false)
		b.Wait("Ready", "")
		for i := start * objects; i < (start+1)*objects; i++ {
			b.Must(b.putSmall(t.Context(), "small/"+strconv.Itoa(i)))
		}
		for ordinal := range 4 {
			b.wantOnDrive(minioMember(ordinal), (start+1)*objects, "the cluster was Ready")
		}
	}
}

func TestMinIORefusesToRebuildOneOfThreeMembers(t *testing.T) {
	t.Parallel()
	b := newMinIO(t, 3)
	b.askToRebuild("minio", minioMember(0))
	b.Eventually("the request to be refused", func() error { return b.Is("Warning", "RequestRefused") })
	b.verify()
}

// waitHealed requires that the cluster is not Ready, and that another member cannot be evicted, before the
// member has its objects.
func (b *bucket) waitHealed(member, other string, objects int) {
	b.Helper()
	copying := false
	b.Eventually("the cluster to be Ready", func() error {
		err := b.Is("Ready", "")
		switch {
		case err == nil:
			b.wantOnDrive(member, objects, "the cluster is Ready")
		case copying && evictable(b.Env, other):
			b.wantOnDrive(member, objects, other+" can be evicted")
		default:
			copying = copying || strings.Contains(err.Error(), member+" is copying")
		}
		return err
	})
	if !copying {
		b.Fatalf("the status never said that %s was copying", member)
	}
	b.Step("%s has healed", member)
}

func TestMinIOServesReadsWithHalfOfItsMembersDown(t *testing.T) {
	t.Parallel()
	const objects = 5
	b := newMinIO(t, 4)
	b.eachSmall("objects written", objects, b.putSmall)
	b.Kubectl("create", "quota", "half", "--hard=pods=2")
	b.Kubectl("wait", "quota/half", "--for=jsonpath={.status.used.pods}=4", patiently)
	b.Kubectl("delete", "pod", minioMember(1), minioMember(2))

	// Three failed readiness probes take nine seconds.
	b.Consistently("the other two to serve reads", 25*time.Second, func() error {
		return b.getSmall(t.Context(), "small/0")
	})
	b.eachSmall("objects read", objects, b.getSmall)
	// MinIO may refuse the write at once, or hold it for five minutes.
	brief, cancel := context.WithTimeout(t.Context(), 25*time.Second)
	defer cancel()
	if err := b.putSmall(brief, "refused"); err == nil {
		t.Error("two of four members took a write")
	}
	if err := b.Is("Ready", ""); err == nil || !strings.Contains(err.Error(), minioMember(1)) {
		t.Errorf("the status does not name a member that is down: %v", err)
	}
	if evictable(b.Env, minioMember(0)) {
		t.Error("a third member can be evicted")
	}

	b.Kubectl("delete", "quota", "half")
	// The StatefulSet controller has backed off, by as long as the quota has lasted. Any edit has it try again.
	b.Kubectl("annotate", "statefulsets", "--all", "example.com/retry=now")
	b.Wait("Ready", "")
	b.verify()
}

// A file-system restore that leaves the pods out brings back the PVCs with all their labels, on empty volumes.
func TestMinIONoticesEmptyVolumesAfterARestore(t *testing.T) {
	t.Parallel()
	for _, members := range []int32{1, 4} {
		t.Run(fmt.Sprint(members, " members"), func(t *testing.T) {
			t.Parallel()
			b := newMinIO(t, members)
			backup, owner := b.Objects(), b.Object()
			b.Must(b.Get(b.Name, owner))
			b.Delete(metav1.DeletePropagationBackground)
			b.WaitDeleted()
			b.WaitOnly()

			for _, saved := range backup {
				if kind := saved.GetKind(); kind == "PersistentVolumeClaim" || kind == "ConfigMap" || kind == "Secret" {
					restored := asRestored(saved)
					unstructured.RemoveNestedField(restored.Object, "spec", "volumeName")
					b.Must(client.IgnoreAlreadyExists(b.Client.Create(t.Context(), restored)))
				}
			}
			b.Must(b.Client.Create(t.Context(), asRestored(owner)))
			b.Eventually("the empty volumes to be noticed", func() error {
				if b.Is("Ready", "") == nil {
					t.Fatal("the cluster is Ready without its data")
				}
				return b.Is("Blocked", "DataMismatch")
			})

			b.Step("a person accepts the empty deployment")
			b.Shell(b.Remedy(b.Wait("Blocked", "DataMismatch"), "start-from"))
			b.Wait("Ready", "")
			useBucket(b.store)
		})
	}
}

// The operator cannot use the admin API then, and must still wait for a drive to heal.
func TestMinIOHealsWithoutRootAccess(t *testing.T) {
	t.Parallel()
	const objects = 100
	b := newMinIO(t, 4)
	b.eachSmall("objects written", objects, b.putSmall)
	before := b.incarnations()
	b.change(`[{"op": "add", "path": "/spec/components/0/env/-", "value": {"name": "MINIO_API_ROOT_ACCESS", "value": "off"}}]`)
	b.waitReplaced(before)
	if err := b.getSmall(t.Context(), "small/0"); err == nil {
		t.Fatal("the root credentials still work")
	}

	old := podNamed(b.Env, minioMember(1))
	b.askToRebuild("minio", old.Name)
	b.awaitSuccessor(old, func() {})
	b.Wait("Ready", "")
	b.wantOnDrive(old.Name, objects, "the cluster is Ready")
}
