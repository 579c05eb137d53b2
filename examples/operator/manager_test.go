package main

import (
	"flag"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func parse(t *testing.T, args ...string) settings {
	t.Helper()
	var s settings
	f := flag.NewFlagSet("operator", flag.ContinueOnError)
	s.bind(f)
	if err := f.Parse(args); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestNamespaceAndLease(t *testing.T) {
	for _, tt := range []struct {
		args       string
		inPod      bool
		namespaces []string
		lease      string
	}{
		{"", false, nil, "default/ballast-operator"},
		{"", true, nil, "/ballast-operator"}, // the manager fills in the pod's namespace
		{"--leader-election-namespace=ops", false, nil, "ops/ballast-operator"},
		{"--namespace=prod", true, []string{"prod"}, "prod/ballast-operator-prod"},
		{"--namespace=prod --leader-election-namespace=ops", false, []string{"prod"}, "ops/ballast-operator-prod"},
	} {
		s := parse(t, strings.Fields("--leader-elect "+tt.args)...)
		o := s.managerOptions(tt.inPod)
		if got := o.LeaderElectionNamespace + "/" + o.LeaderElectionID; !o.LeaderElection || got != tt.lease {
			t.Errorf("%q: election = %t on %s, want one on %s", tt.args, o.LeaderElection, got, tt.lease)
		}
		for who, got := range map[string][]string{
			"reconciler": s.namespaces(),
			"cache":      slices.Collect(maps.Keys(o.Cache.DefaultNamespaces)),
		} {
			if diff := cmp.Diff(tt.namespaces, got); diff != "" {
				t.Errorf("%q: the %s's namespaces (-want +got):\n%s", tt.args, who, diff)
			}
		}
	}
}

func TestEachShardHasItsOwnLease(t *testing.T) {
	lease := func(selector string) string {
		s := parse(t, "--selector", selector)
		return s.managerOptions(true).LeaderElectionID
	}
	if got := lease(""); got != "ballast-operator" {
		t.Errorf("an empty selector gives the lease %s", got)
	}
	if a, b := lease("shard=a"), lease("shard=b"); a == b || a == lease("") {
		t.Errorf("two shards have the leases %s and %s", a, b)
	}
	if a, b := lease("shard in (a,b),tier=gold"), lease("tier = gold, shard in (b, a)"); a != b {
		t.Errorf("two spellings of one shard have the leases %s and %s", a, b)
	}
}

func TestABadSelectorIsRefused(t *testing.T) {
	f := flag.NewFlagSet("operator", flag.ContinueOnError)
	f.SetOutput(io.Discard)
	new(settings).bind(f)
	if err := f.Parse([]string{"--selector=shard in a"}); err == nil || !strings.Contains(err.Error(), "-selector") {
		t.Errorf("error = %v, want one that names the flag", err)
	}
}

func TestATakenPortIsExplained(t *testing.T) {
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()

	kubeconfig := filepath.Join(t.TempDir(), "config")
	err = os.WriteFile(kubeconfig, []byte(`
current-context: test
contexts: [{name: test, context: {cluster: test}}]
clusters: [{name: test, cluster: {server: "http://`+taken.Addr().String()+`"}}]
`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", kubeconfig)

	_, err = newManager(parse(t, "--health-probe-bind-address", taken.Addr().String()))
	if err == nil || !strings.Contains(explain(err).Error(), "--health-probe-bind-address") {
		t.Errorf("error = %v, want one that names the flag", explain(err))
	}
}
