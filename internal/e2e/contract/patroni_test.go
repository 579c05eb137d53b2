//go:build contract

package contract

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle/contract"
	"github.com/ballast-k8s/ballast/topology"
)

func TestContractPatroni3Async(t *testing.T) { runPatroni(t, "3.0.2", false) }
func TestContractPatroni3Sync(t *testing.T)  { runPatroni(t, "3.0.2", true) }
func TestContractPatroni4Async(t *testing.T) { runPatroni(t, "4.1.0", false) }
func TestContractPatroni4Sync(t *testing.T)  { runPatroni(t, "4.1.0", true) }

func runPatroni(t *testing.T, version string, synchronous bool) {
	run(t, patroni.Engine(patroni.Options{}), topology.Component{
		Name: "postgres", Image: "lab/patroni:" + version, Replicas: new(int32(3)),
		// A frozen walreceiver holds up the shutdown of its server, and of the primary, for the whole grace period.
		Template: &runtime.RawExtension{Raw: []byte(`{"spec": {"terminationGracePeriodSeconds": 20}}`)},
		Parameters: topology.Parameters{
			"loop_wait": "2", "synchronous_mode": strconv.FormatBool(synchronous),
			"postgresql.shared_buffers": "16MB",
		},
	}, contract.Suite{Write: new(postgresClient).insert, Verify: missingRows, Stall: freezeWALReceiver, HoldCopy: rejectClone})
}

func connectToPostgres(ctx context.Context, c *contract.Cluster) (*pgx.Conn, error) {
	address, addressErr := c.ServiceAddress(ctx)
	user, password, err := c.Credentials(ctx)
	if err := errors.Join(addressErr, err); err != nil {
		return nil, err
	}
	target := url.URL{Scheme: "postgres", User: url.UserPassword(user, password), Host: net.JoinHostPort(address, "5432"), Path: "postgres", RawQuery: "connect_timeout=5"}
	return pgx.Connect(ctx, target.String())
}

// postgresClient stays with one server until that fails it, as a connection pool does.
type postgresClient struct{ conn *pgx.Conn }

func (p *postgresClient) insert(ctx context.Context, c *contract.Cluster, n int) (err error) {
	if p.conn == nil {
		if p.conn, err = connectToPostgres(ctx, c); err != nil {
			return err
		}
		_, err = p.conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS ledger (n int PRIMARY KEY)")
	}
	if err == nil {
		_, err = p.conn.Exec(ctx, "INSERT INTO ledger VALUES ($1)", n)
	}
	if err != nil {
		_ = p.conn.Close(ctx)
		p.conn = nil
	}
	return err
}

func missingRows(ctx context.Context, c *contract.Cluster, acknowledged []int) ([]int, error) {
	conn, err := connectToPostgres(ctx, c)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close(ctx) }()
	rows, _ := conn.Query(ctx, "SELECT n FROM ledger") // CollectRows returns the error
	stored, err := pgx.CollectRows(rows, pgx.RowTo[int])
	return lo.Without(acknowledged, stored...), err
}

// freezeWALReceiver leaves the replica ready, and its connection to the primary open.
func freezeWALReceiver(ctx context.Context, c *contract.Cluster, member string) (func(context.Context) error, error) {
	return c.Freeze(ctx, member, "postgres: "+c.Names().Workload()+": walreceiver")
}

// rejectClone has the other members turn the member's pg_basebackup away, so Patroni runs there and keeps trying.
func rejectClone(ctx context.Context, c *contract.Cluster, member string) (func(context.Context) error, error) {
	var empty corev1.Pod
	if err := c.Client.Get(ctx, client.ObjectKey{Name: member}, &empty); err != nil {
		return nil, err
	}
	editHBA := func(ctx context.Context, sed string) error {
		const script = `cd "$PATRONI_POSTGRESQL_DATA_DIR" && sed -i "$0" pg_hba.conf && kill -HUP "$(head -n 1 postmaster.pid)"`
		return execInOthers(ctx, c, member, "sh", "-c", script, sed)
	}
	release := func(ctx context.Context) error { return editHBA(ctx, "/# held$/d") }
	return release, editHBA(ctx, "1i host replication all "+empty.Status.PodIP+"/32 reject # held")
}
