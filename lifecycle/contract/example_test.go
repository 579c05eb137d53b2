package contract_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/contract"
	"github.com/ballast-k8s/ballast/topology"
)

// This tests PostgreSQL with nothing but the psql in its image. A client library writes faster.
func Example() {
	psql := func(ctx context.Context, c *contract.Cluster, sql string) (string, error) {
		primary, err := c.ServiceAddress(ctx)
		if err != nil {
			return "", err
		}
		const script = `PGPASSWORD=$PATRONI_SUPERUSER_PASSWORD psql -XqAt -h "$0" -c "CREATE TABLE IF NOT EXISTS ledger (n int); $1"`
		return c.Exec(ctx, c.Names().Member(0), "sh", "-c", script, primary, sql)
	}
	suite := contract.Suite{
		Planner: lifecycle.Planner{Engines: []ha.Engine{patroni.Engine(patroni.Options{})}},
		Spec: topology.Spec{Components: []topology.Component{{
			Name: "postgres", Engine: "patroni", Image: "registry.example.com/patroni:15",
			Replicas: new(int32(3)), Storage: new(resource.MustParse("1Gi")),
		}}},
		Write: func(ctx context.Context, c *contract.Cluster, n int) error {
			_, err := psql(ctx, c, "INSERT INTO ledger VALUES ("+strconv.Itoa(n)+")")
			return err
		},
		Verify: func(ctx context.Context, c *contract.Cluster, acknowledged []int) ([]int, error) {
			out, err := psql(ctx, c, "SELECT n FROM ledger")
			stored := strings.Fields(out)
			return slices.DeleteFunc(acknowledged, func(n int) bool { return slices.Contains(stored, strconv.Itoa(n)) }), err
		},
		Stall: func(ctx context.Context, c *contract.Cluster, member string) (func(context.Context) error, error) {
			return c.Freeze(ctx, member, "postgres: "+c.Names().Workload()+": walreceiver")
		},
	}

	// In your package, this is func TestContract.
	_ = func(t *testing.T) { contract.Run(t, suite) }
}
