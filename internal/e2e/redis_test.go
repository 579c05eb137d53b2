package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

var redisMembers = []string{"cache-redis-0", "cache-redis-1", "cache-redis-2"}

// redis is the cluster of redis.yaml, and the number of keys that it has acknowledged.
type redis struct {
	*harness.Cluster
	keys int
}

// No Go code knows of Redis: its spec alone keeps the keys and the primary.
func TestLabRedisOnTheGenericEngine(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartOperator()
	r := &redis{Cluster: e.Apply("redis.yaml")}
	r.wantLedBy("cache-redis-0")
	r.stopAndStart("cache-redis-0")

	r.Annotate("ballast.dev/switchover", "cache-redis-2")
	r.wantLedBy("cache-redis-2")
	r.stopAndStart("cache-redis-2")

	e.Step("roll out a new template")
	history := r.Follow()
	e.Kubectl("patch", "clusters.ballast.dev", r.Name, "--type=json", "--patch",
		`[{"op": "replace", "path": "/spec/components/0/resources/limits/memory", "value": "160Mi"}]`)
	r.Wait("Ready", "")
	changes := history.End()
	primary := r.Component("redis").Primary
	if primary == "cache-redis-2" {
		t.Error("the primary restarted without handing over")
	}
	r.wantLedBy(primary)
	var hooks []string
	for _, change := range changes {
		if change.Stage == harness.Created && strings.Contains(change.Pod, "switchover") {
			hooks = append(hooks, change.Pod)
		}
	}
	if len(hooks) != 1 {
		t.Fatalf("the lead should move once: %v", changes)
	}
	for _, replica := range redisMembers[:2] {
		wantBefore(r.Cluster, changes, replica, harness.Ready, hooks[0], harness.Created)
	}
	wantBefore(r.Cluster, changes, hooks[0], harness.Created, "cache-redis-2", harness.Terminating)

	r.Delete(metav1.DeletePropagationBackground)
	r.WaitDeleted()
	e.WaitOnly()
}

func TestLabRedisReplicasOutliveABlankPrimary(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartOperator()
	r := &redis{Cluster: e.Apply("redis.yaml", func(spec *topology.Spec) { spec.ProgressDeadline = &metav1.Duration{Duration: 15 * time.Second} })}
	r.wantLedBy("cache-redis-0")

	e.Kubectl("delete", "--wait=false", "persistentvolumeclaim/data-cache-redis-0", "pod/cache-redis-0")
	waitBlockedOn(r.Cluster, "CrashLoop", "cache-redis-0")
	r.SetStopped(true)
	r.Wait("Stopped", "")
	r.Annotate("ballast.dev/start-from", "cache-redis-1@"+r.Component("redis").Identity)
	r.SetStopped(false)
	r.wantLedBy("cache-redis-1")
}

// stopAndStart checks that the primary stops last, starts first, and leads again.
func (r *redis) stopAndStart(primary string) {
	r.Helper()
	history := r.Follow()
	r.SetStopped(true)
	r.Wait("Stopped", "")
	r.SetStopped(false)
	r.wantLedBy(primary)
	changes := history.End()
	for _, replica := range redisMembers {
		if replica != primary {
			wantBefore(r.Cluster, changes, replica, harness.Gone, primary, harness.Terminating)
			wantBefore(r.Cluster, changes, primary, harness.Ready, replica, harness.Created)
		}
	}
}

// wantLedBy writes more keys through the Service, and asks each member for its role and for all keys so far.
func (r *redis) wantLedBy(primary string) {
	r.Helper()
	r.Eventually(primary+" to lead", func() error {
		if got := r.Component("redis").Primary; got != primary {
			return fmt.Errorf("the status names %q", got)
		}
		return r.Is("Ready", "")
	})
	set := []string{"-h", "cache-redis", "mset"}
	for range 100 {
		r.keys++
		set = append(set, "key"+strconv.Itoa(r.keys), "value")
	}
	// The nodes learn of a Service's new target a moment after the status does.
	r.Eventually("the Service to take a write", func() error {
		if got := r.cli(primary, set...); !slices.Equal(got, []string{"OK"}) {
			return fmt.Errorf("it answers %q", got)
		}
		return nil
	})
	for _, pod := range redisMembers {
		role := []string{"slave", primary + ".cache-redis-headless." + r.Namespace + ".svc", "6379", "connected"}
		if pod == primary {
			role = []string{"master"}
		}
		r.Eventually(pod+" to have its role and every key", func() error {
			if got := r.cli(pod, "role"); len(got) < len(role) || !slices.Equal(got[:len(role)], role) {
				return fmt.Errorf("its role is %q", got)
			}
			if got := r.cli(pod, "dbsize"); !slices.Equal(got, []string{strconv.Itoa(r.keys)}) {
				return fmt.Errorf("it has %q of %d keys", got, r.keys)
			}
			return nil
		})
	}
	r.Step("%s leads, and every member has %d keys", primary, r.keys)
}

// cli returns the words of an answer, or of the failure to get one.
func (r *redis) cli(pod string, args ...string) []string {
	r.Helper()
	return strings.Fields(r.Kubectl(append([]string{"exec", pod, "--", "sh", "-c", `timeout 10 redis-cli "$@" 2>&1 || true`, "sh"}, args...)...))
}
