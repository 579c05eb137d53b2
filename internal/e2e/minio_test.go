package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	s3credentials "github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

const (
	minioName  = "store-minio"
	bucketName = "ledger"
)

// bucket is a MinIO with a client, and the objects that it has acknowledged.
type bucket struct {
	store
	client  *minio.Client
	objects int
	// verifying has the next client use TLS.
	verifying bool
}

func useBucket(s store) *bucket {
	s.Helper()
	b := &bucket{store: s}
	b.create()
	b.verify()
	return b
}

func (b *bucket) create() {
	b.Helper()
	b.useCredentials()
	b.retry("a bucket", func(ctx context.Context) error {
		err := b.client.MakeBucket(ctx, bucketName, minio.MakeBucketOptions{})
		if minio.ToErrorResponse(err).Code == "BucketAlreadyOwnedByYou" {
			return nil
		}
		return err
	})
}

// useCredentials makes a client with those that the Secret has now.
func (b *bucket) useCredentials() {
	b.Helper()
	secret := b.SecretData(minioName + "-credentials")
	b.client = b.s3(string(secret["username"]), string(secret["password"]))
}

func (b *bucket) s3(user, password string) *minio.Client {
	b.Helper()
	s, verifying := b.store, b.verifying
	client, err := minio.New(minioName+":9000", &minio.Options{
		Creds: s3credentials.NewStaticV4(user, password, ""), Region: "us-east-1", MaxRetries: 1,
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := s.dialService(ctx, minioName, "9000")
			if verifying {
				return secure(ctx, s.Env, minioName, conn, err)
			}
			return conn, err
		}},
	})
	s.Must(err)
	return client
}

func (b *bucket) retry(what string, f func(context.Context) error) {
	b.Helper()
	b.Eventually(what, func() error {
		ctx, cancel := context.WithTimeout(b.Context(), 20*time.Second)
		defer cancel()
		return f(ctx)
	})
}

// objectContent is by turns small enough to be kept in its metadata, and large enough for files of its own.
func objectContent(n int) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "object %8d\n", n), 1+n%2<<16)
}

// verify stores a few more objects, and reads every one back.
func (b *bucket) verify() {
	b.Helper()
	for range 6 {
		b.retry("a write", func(ctx context.Context) error {
			content := objectContent(b.objects)
			_, err := b.client.PutObject(ctx, bucketName, strconv.Itoa(b.objects), bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
			return err
		})
		b.objects++
	}
	for n := range b.objects {
		b.retry("object "+strconv.Itoa(n), func(ctx context.Context) error {
			object, err := b.client.GetObject(ctx, bucketName, strconv.Itoa(n), minio.GetObjectOptions{})
			if err != nil {
				return err
			}
			got, err := io.ReadAll(object)
			if err == nil && !bytes.Equal(got, objectContent(n)) {
				b.Fatalf("object %d has changed", n)
			}
			return errors.Join(err, object.Close())
		})
	}
	b.Step("all %d objects are there", b.objects)
}

// wantRestartedTogether requires that no old member was still meant to run once a new one was ready.
func (b *bucket) wantRestartedTogether(changes []harness.Change, n int) {
	b.Helper()
	stopped := 0
	for _, c := range changes {
		if c.Stage == harness.Terminating {
			stopped++
		}
		if c.Stage == harness.Ready && stopped < n {
			b.Fatalf("%s was ready when only %d of %d members had been stopped: %v", c.Pod, stopped, n, changes)
		}
	}
	if stopped != n {
		b.Fatalf("%d members were stopped, want %d: %v", stopped, n, changes)
	}
}

func TestMinIOKeepsItsObjects(t *testing.T) {
	t.Parallel()
	b := useBucket(newStore(t, "minio"))
	if _, err := b.s3("minioadmin", "minioadmin").ListBuckets(t.Context()); minio.ToErrorResponse(err).Code != "InvalidAccessKeyId" {
		t.Errorf("MinIO's default credentials got %v", err)
	}

	b.stopAndStart()
	b.verify()

	// The same program under a new name is a new image to the operator.
	image := b.Namespace + "/minio:next"
	b.CopyImage(b.Registry()+"/lab/minio:2025.01", b.Registry()+"/"+image)
	before, history := b.incarnations(), b.Follow()
	b.change(`[{"op": "replace", "path": "/spec/components/0/image", "value": %q}]`, image)
	b.waitReplaced(before)
	b.wantRestartedTogether(membersOnly(history.End()), 4)
	if events := b.Kubectl("get", "events", "--field-selector=involvedObject.name="+b.Name); !strings.Contains(events, "minio is down until they are back") {
		t.Errorf("no event states the outage:\n%s", events)
	}
	b.verify()

	before = b.incarnations()
	for size, why := range map[int]string{2: "cannot shrink from 4", 5: "add from 4 to 16 members"} {
		b.scale(size)
		if got := b.Wait("Blocked", "InvalidSpec").Message; !strings.Contains(got, why) {
			t.Errorf("%d replicas: the message does not say %q", size, why)
		}
		b.Must(b.untouched(before))
	}

	b.scale(8)
	b.waitReplaced(before)
	b.verify()
	if got := b.Kubectl("exec", minioName+"-7", "--", "ls", "/data/drive"); !strings.Contains(got, bucketName) {
		t.Errorf("the new pool lacks the bucket: its last drive holds %q", got)
	}

	// The pools are remembered, not derived from the number of members.
	b.stopAndStart()
	b.verify()
}

// Members that can work together restart one at a time, and the rest go on taking writes.
func TestMinIOKeepsItsQuorumThroughARestart(t *testing.T) {
	t.Parallel()
	b := useBucket(newStore(t, "minio"))
	writer := b.StartWriter(func(ctx context.Context, row int) error {
		_, err := b.client.PutObject(ctx, bucketName, "rows/"+strconv.Itoa(row), strings.NewReader("row"), 3, minio.PutObjectOptions{})
		return err
	})
	before, history := b.incarnations(), b.Follow()
	b.Step("writes paused for %v at most", writer.LongestPause(func() {
		b.Annotate("ballast.dev/restart", "minio")
		b.waitReplaced(before)
	}).Round(10*time.Millisecond))
	if changes := history.End(); history.FewestUp() < 3 {
		t.Errorf("more than one member was down: %v", changes)
	}
	writer.Verify(func() (rows []int) {
		b.retry("a listing", func(ctx context.Context) error {
			rows = nil
			for object := range b.client.ListObjects(ctx, bucketName, minio.ListObjectsOptions{Prefix: "rows/"}) {
				row, err := strconv.Atoi(strings.TrimPrefix(object.Key, "rows/"))
				if err != nil {
					return errors.Join(object.Err, err)
				}
				rows = append(rows, row)
			}
			return ctx.Err()
		})
		return rows
	})
}

// membersOnly leaves out the pods that prove a pull.
func membersOnly(changes []harness.Change) (members []harness.Change) {
	for _, c := range changes {
		if !strings.Contains(c.Pod, "-pull-") {
			members = append(members, c)
		}
	}
	return members
}
