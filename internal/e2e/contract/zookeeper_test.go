//go:build contract

package contract

import (
	"context"
	"errors"
	"io"
	"log"
	"strconv"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha/zookeeper"
	"github.com/ballast-k8s/ballast/lifecycle/contract"
	"github.com/ballast-k8s/ballast/topology"
)

func TestContractZooKeeper(t *testing.T) {
	run(t, zookeeper.Engine(zookeeper.Options{}), topology.Component{
		Name: "zookeeper", Image: "lab/zookeeper:3.8.0", Replicas: new(int32(3)), Template: freezable(),
		Parameters: topology.Parameters{"heap": "64Mi"},
		// With these, Java needs less CPU to start.
		Env: []corev1.EnvVar{{Name: "JDK_JAVA_OPTIONS", Value: "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}},
	}, contract.Suite{
		Write: new(zooKeeperClient).create, Verify: missingZnodes,
		Stall: func(ctx context.Context, c *contract.Cluster, member string) (func(context.Context) error, error) {
			return c.Freeze(ctx, member, "java ")
		},
	})
}

func connectToZooKeeper(ctx context.Context, c *contract.Cluster) (*zk.Conn, error) {
	address, err := c.ServiceAddress(ctx)
	if err != nil {
		return nil, err
	}
	conn, _, err := zk.Connect([]string{address}, 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	return conn, err
}

// zooKeeperClient keeps its session until a write fails.
type zooKeeperClient struct{ conn *zk.Conn }

func (z *zooKeeperClient) create(ctx context.Context, c *contract.Cluster, n int) (err error) {
	if z.conn == nil {
		if z.conn, err = connectToZooKeeper(ctx, c); err != nil {
			return err
		}
	}
	// The client takes no context, but closing it ends a call.
	inTime := context.AfterFunc(ctx, z.conn.Close)
	_, err = z.conn.Create("/"+strconv.Itoa(n), nil, 0, zk.WorldACL(zk.PermAll))
	if !inTime() || err != nil {
		z.conn.Close()
		z.conn = nil
	}
	return err
}

func missingZnodes(ctx context.Context, c *contract.Cluster, acknowledged []int) ([]int, error) {
	conn, err := connectToZooKeeper(ctx, c)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	_, syncErr := conn.Sync("/")
	znodes, _, err := conn.Children("/")
	return absent(acknowledged, znodes), errors.Join(syncErr, err)
}

// absent returns the numbers that are not among the names.
func absent(numbers []int, names []string) []int {
	stored := lo.Keyify(names)
	return lo.Reject(numbers, func(n, _ int) bool { return lo.HasKey(stored, strconv.Itoa(n)) })
}
