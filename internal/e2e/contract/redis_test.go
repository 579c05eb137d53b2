//go:build contract

package contract

import (
	"context"
	"errors"
	"net"
	"testing"

	redigo "github.com/gomodule/redigo/redis"
	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha/redis"
	"github.com/ballast-k8s/ballast/lifecycle/contract"
	"github.com/ballast-k8s/ballast/topology"
)

func TestContractRedis(t *testing.T) {
	run(t, redis.Engine(redis.Options{}), topology.Component{
		Name: "redis", Image: "lab/redis-sentinel:7.0", Replicas: new(int32(3)),
	}, contract.Suite{Write: new(redisClient).add, Verify: missingElements, Stall: pauseWrites, HoldCopy: delayFullSync})
}

func connectToRedis(ctx context.Context, c *contract.Cluster) (redigo.Conn, error) {
	address, addressErr := c.ServiceAddress(ctx)
	user, password, err := c.Credentials(ctx)
	if err := errors.Join(addressErr, err); err != nil {
		return nil, err
	}
	return redigo.DialContext(ctx, "tcp", net.JoinHostPort(address, "6379"), redigo.DialUsername(user), redigo.DialPassword(password))
}

// redisClient stays with one server until that fails it, so it writes to an old primary for as long as it can.
type redisClient struct{ conn redigo.Conn }

func (r *redisClient) add(ctx context.Context, c *contract.Cluster, n int) (err error) {
	if r.conn == nil {
		if r.conn, err = connectToRedis(ctx, c); err != nil {
			return err
		}
	}
	if _, err = redigo.DoContext(r.conn, ctx, "SADD", "ledger", n); err != nil {
		_ = r.conn.Close()
		r.conn = nil
	}
	return err
}

func missingElements(ctx context.Context, c *contract.Cluster, acknowledged []int) ([]int, error) {
	conn, err := connectToRedis(ctx, c)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	stored, err := redigo.Ints(redigo.DoContext(conn, ctx, "SMEMBERS", "ledger"))
	return lo.Without(acknowledged, stored...), err
}

func asAdmin(command ...string) []string {
	return append([]string{"redis-cli", "-e", "--user", "ballast"}, command...)
}

// pauseWrites stops a replica from applying what the primary sends. It goes on answering, and its link stays up.
func pauseWrites(ctx context.Context, c *contract.Cluster, member string) (func(context.Context) error, error) {
	_, err := c.Exec(ctx, member, asAdmin("client", "pause", "3600000", "write")...)
	return func(ctx context.Context) error {
		_, err := c.Exec(ctx, member, asAdmin("client", "unpause")...)
		return err
	}, err
}

// delayFullSync has the other members accept the member as a replica, and put off sending it the data.
func delayFullSync(ctx context.Context, c *contract.Cluster, member string) (func(context.Context) error, error) {
	setDelay := func(ctx context.Context, seconds string) error {
		return execInOthers(ctx, c, member, asAdmin("config", "set", "repl-diskless-sync-delay", seconds)...)
	}
	return func(ctx context.Context) error { return setDelay(ctx, "0") }, setDelay(ctx, "3600")
}
