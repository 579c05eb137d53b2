package promise_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/ha/redis"
	"github.com/ballast-k8s/ballast/ha/zookeeper"
	"github.com/ballast-k8s/ballast/internal/promise"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

var planner = lifecycle.Planner{Engines: []ha.Engine{
	patroni.Engine(patroni.Options{}), zookeeper.Engine(zookeeper.Options{}), minio.Engine(minio.Options{}), redis.Engine(redis.Options{}),
}}

func stored(t testing.TB, path string) (promise.Stored, lifecycle.Observed) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s, err := promise.Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	return s, lifecycle.Observed{
		Now: s.Owner.CreationTimestamp.Add(24 * time.Hour), Owner: s.Owner, Objects: s.Objects,
		Read: map[plan.Ref]plan.Source{}, Reports: map[string]ha.Report{}, Gate: ha.Yes,
	}
}

// decide meets each need with what the observation holds already.
func decide(want lifecycle.Desired, got lifecycle.Observed) plan.Plan {
	for {
		p := planner.Plan(want, got)
		if len(p.Needs) == 0 {
			return p
		}
		for _, n := range p.Needs {
			if got.Read[n.Ref] = n.From; n.From == plan.Probe {
				got.Reports[n.Ref.Name] = answerOf(n.Ref.Name)
			}
		}
	}
}

// answerOf is a member's answer to a probe, in a cluster that is well. Patroni's members publish theirs.
func answerOf(member string) ha.Report {
	well := ha.Report{Serving: ha.Yes, HasData: ha.Yes}
	switch workload, ordinal, _ := topology.Ordinal(member); {
	case workload == "store-minio":
	case workload != "store-zookeeper":
		return ha.Report{Err: "a settled Patroni needs no probe"}
	case ordinal > 0:
		well.Role = ha.Replica
	default:
		inSync := ha.Report{Following: ha.Yes, InSync: ha.Yes}
		well.Role, well.Followers = ha.Primary, map[string]ha.Report{workload + "-1": inSync, workload + "-2": inSync}
		well.Roster = map[string]ha.Standing{member: ha.Joined, workload + "-1": ha.Joined, workload + "-2": ha.Joined}
	}
	return well
}

// These files are never written again: an upgrade meets them as they are.
func TestWhatAReleaseStoredPlansToNothing(t *testing.T) {
	paths, _ := filepath.Glob("testdata/stored/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		s, got := stored(t, path)
		p := decide(lifecycle.Desired{Spec: s.Spec}, got)
		if len(p.Actions)+len(p.Waits) > 0 || p.Phase != plan.Running {
			t.Errorf("%s leads to\n%s", path, p)
		}
	}
}
