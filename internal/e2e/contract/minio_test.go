//go:build contract

package contract

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	s3 "github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha/minio"
	"github.com/ballast-k8s/ballast/lifecycle/contract"
	"github.com/ballast-k8s/ballast/topology"
)

const bucket = "ledger"

func TestContractMinIO(t *testing.T) {
	run(t, minio.Engine(minio.Options{}), topology.Component{
		Name: "minio", Image: "lab/minio:2025.01", Replicas: new(int32(4)), Template: freezable(),
		// The lab's volumes are on the root disk, which MinIO otherwise refuses.
		Env: []corev1.EnvVar{{Name: "MINIO_CI_CD", Value: "1"}},
	}, contract.Suite{
		Write: putObject, Verify: unreadableObjects,
		// Each cell reads every object, and each new drive heals every one.
		WriteInterval: time.Second,
		Stall: func(ctx context.Context, c *contract.Cluster, member string) (func(context.Context) error, error) {
			return c.Freeze(ctx, member, "minio server")
		},
		// Nothing can hold a healing. The server is let start all the same, because the threat is a member that is
		// ready while it heals, and MinIO begins that only ten seconds after its start.
		HoldCopy: func(context.Context, *contract.Cluster, string) (func(context.Context) error, error) {
			return func(context.Context) error { return nil }, nil
		},
	})
}

func connectToMinIO(ctx context.Context, c *contract.Cluster, transport *http.Transport) (*s3.Client, error) {
	address, addressErr := c.ServiceAddress(ctx)
	user, password, err := c.Credentials(ctx)
	if err := errors.Join(addressErr, err); err != nil {
		return nil, err
	}
	return s3.New(net.JoinHostPort(address, "9000"), &s3.Options{
		Creds: credentials.NewStaticV4(user, password, ""), Region: "us-east-1", MaxRetries: 1, Transport: transport,
	})
}

// putObject stores an object that holds its own name.
func putObject(ctx context.Context, c *contract.Cluster, n int) error {
	client, err := connectToMinIO(ctx, c, &http.Transport{DisableKeepAlives: true})
	if err != nil {
		return err
	}
	name := strconv.Itoa(n)
	_, err = client.PutObject(ctx, bucket, name, strings.NewReader(name), int64(len(name)), s3.PutObjectOptions{})
	if s3.ToErrorResponse(err).Code == "NoSuchBucket" {
		return errors.Join(err, client.MakeBucket(ctx, bucket, s3.MakeBucketOptions{}))
	}
	return err
}

// unreadableObjects reads each object, because one with too few shards left may still be listed.
func unreadableObjects(ctx context.Context, c *contract.Cluster, acknowledged []int) ([]int, error) {
	const readers = 4
	transport := &http.Transport{MaxIdleConnsPerHost: readers}
	defer transport.CloseIdleConnections()
	client, err := connectToMinIO(ctx, c, transport)
	if err != nil {
		return nil, err
	}
	contents := make([]string, len(acknowledged))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, n := range acknowledged {
		group.Go(func() (err error) {
			contents[i], err = readObject(ctx, client, strconv.Itoa(n))
			return err
		})
	}
	err = group.Wait()
	return lo.Reject(acknowledged, func(n, i int) bool { return contents[i] == strconv.Itoa(n) }), err
}

// readObject returns "" for an object that does not exist.
func readObject(ctx context.Context, client *s3.Client, name string) (string, error) {
	object, err := client.GetObject(ctx, bucket, name, s3.GetObjectOptions{})
	if err != nil {
		return "", err
	}
	defer func() { _ = object.Close() }()
	content, err := io.ReadAll(object)
	if s3.ToErrorResponse(err).StatusCode == http.StatusNotFound {
		return "", nil
	}
	return string(content), err
}
