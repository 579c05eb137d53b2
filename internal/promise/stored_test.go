package promise_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/ha/pgbouncer"
	"github.com/ballast-k8s/ballast/ha/redis"
	"github.com/ballast-k8s/ballast/ha/zookeeper"
	"github.com/ballast-k8s/ballast/internal/promise"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

var planner = lifecycle.Planner{Engines: []ha.Engine{
	patroni.Engine(patroni.Options{}), zookeeper.Engine(zookeeper.Options{}), minio.Engine(minio.Options{}), redis.Engine(redis.Options{}),
	pgbouncer.Engine(pgbouncer.Options{}),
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
	now := s.Owner.CreationTimestamp.Add(24 * time.Hour)
	for _, c := range s.Status.Components {
		if c.Backup != nil {
			now = c.Backup.Next.Add(-time.Minute)
		}
	}
	return s, lifecycle.Observed{
		Now: now, Owner: s.Owner, Objects: s.Objects,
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
				got.Reports[n.Ref.Name] = answerOf(n.Ref.Name, want.Spec.Components[0], got.Now)
			}
		}
	}
}

// answerOf is a member's answer to a probe, in a cluster that is well and whose first component is this one.
func answerOf(member string, first topology.Component, now time.Time) ha.Report {
	well := ha.Report{Serving: ha.Yes, HasData: ha.Yes}
	workload, ordinal, _ := topology.Ordinal(member)
	switch {
	case workload == "store-minio":
		return well
	case first.Engine == "patroni" && first.Backup == nil && !first.OwnTemplate:
		return ha.Report{Err: "a settled Patroni needs no probe"}
	case ordinal > 0:
		well.Role = ha.Replica
		return well
	}
	inSync := ha.Report{Following: ha.Yes, InSync: ha.Yes}
	well.Role, well.Followers = ha.Primary, map[string]ha.Report{workload + "-1": inSync, workload + "-2": inSync}
	if first.Engine == "zookeeper" {
		well.Roster = map[string]ha.Standing{member: ha.Joined, workload + "-1": ha.Joined, workload + "-2": ha.Joined}
	}
	if first.Backup != nil {
		well.Inspection = &ha.Inspection{Archive: &ha.Archive{Until: now}}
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

// Going back to the first release stays possible for as long as nothing would be lost by it.
func TestAStepLeavesARecordOfTheFirstReleaseAtItsVersion(t *testing.T) {
	paths, _ := filepath.Glob("testdata/stored/v1-*.jsonl")
	for _, path := range paths {
		s, got := stored(t, path)
		s.Spec.Stopped = true
		p := decide(lifecycle.Desired{Spec: s.Spec}, got)
		if written := p.Actions[0].Object.(*corev1.ConfigMap).Data; written["version"] != "1" {
			t.Errorf("a stop of %s writes %v", path, written)
		}
	}
}
