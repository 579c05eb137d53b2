package topology_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/ballast-k8s/ballast/topology"
)

func TestOrdinal(t *testing.T) {
	type result struct {
		prefix  string
		ordinal int32
		ok      bool
	}
	for name, want := range map[string]result{
		"shop-db-0":       {"shop-db", 0, true},
		"data-shop-db-12": {"data-shop-db", 12, true},
		"db-1-2":          {"db-1", 2, true},
		"db-2147483647":   {"db", math.MaxInt32, true},
		// A StatefulSet gives none of these names.
		"": {}, "7": {}, "db": {}, "db-": {}, "db-x": {}, "db-01": {}, "db-+1": {}, "db-1a": {}, "db-2147483648": {},
	} {
		var got result
		if got.prefix, got.ordinal, got.ok = topology.Ordinal(name); got != want {
			t.Errorf("Ordinal(%q) = %+v, want %+v", name, got, want)
		}
	}
}

func TestOrdinalUndoesMemberAndClaim(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		label := rapid.StringMatching(`[a-z]([a-z0-9-]{0,8}[a-z0-9])?`)
		n := topology.Names{Cluster: label.Draw(t, "cluster"), Component: label.Draw(t, "component")}
		want := rapid.Int32Min(0).Draw(t, "ordinal")
		for name, wantPrefix := range map[string]string{
			n.Member(want):       n.Workload(),
			n.Claim("wal", want): "wal-" + n.Workload(),
		} {
			if prefix, got, ok := topology.Ordinal(name); !ok || prefix != wantPrefix || got != want {
				t.Fatalf("Ordinal(%q) = %q, %d, %t", name, prefix, got, ok)
			}
		}
	})
}
