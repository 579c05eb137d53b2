package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	cache0, cache1, cache2 = "cache-redis-0", "cache-redis-1", "cache-redis-2"

	cacheServer, cacheSentinel = "6379", "26379"
)

// sentinelCache is the cluster of sentinel.yaml, its operator, and a client that writes to it throughout.
type sentinelCache struct {
	*harness.Cluster
	operator *harness.Operator
	writer   *harness.Writer
	size     int
	// verifying has clients use the ports with TLS.
	verifying atomic.Bool
}

// newSentinelCache returns once member 0 is the primary of a Ready cluster. The test becomes parallel.
func newSentinelCache(t *testing.T, edits ...harness.Edit) *sentinelCache {
	t.Helper()
	t.Parallel()
	return applySentinelCache(harness.New(t), edits...)
}

func applySentinelCache(e *harness.Env, edits ...harness.Edit) *sentinelCache {
	e.Helper()
	s := &sentinelCache{operator: e.StartOperator()}
	s.Cluster = e.Apply("sentinel.yaml", edits...)
	s.size = int(s.Spec.Components[0].Size())
	s.startWriter()
	s.wantPrimary(cache0)
	return s
}

// admin runs a command that must succeed.
func (s *sentinelCache) admin(member, port string, command ...string) []string {
	s.Helper()
	s.Step("%s: %s", member, strings.Join(command, " "))
	reply, err := s.sendTo(member, port, true, command...)
	s.Must(err)
	return reply
}

// answers returns nil if the reply to a client's command begins with want.
func (s *sentinelCache) answers(member, port, command string, want ...string) error {
	got, err := s.sendTo(member, port, false, strings.Fields(command)...)
	if err == nil && !slices.Equal(got[:min(len(got), len(want))], want) {
		err = fmt.Errorf("%s answers %s with %q, not %q", member, command, got, want)
	}
	return err
}

func (s *sentinelCache) members() (names []string) {
	for i := range s.size {
		names = append(names, fmt.Sprint("cache-redis-", i))
	}
	return names
}

// port returns the one that clients use in place of a plain one.
func (s *sentinelCache) port(plain string) string {
	if s.verifying.Load() {
		return strings.TrimSuffix(plain, "79") + "80"
	}
	return plain
}

func (s *sentinelCache) host(member string) string {
	return member + ".cache-redis-headless." + s.Namespace + ".svc"
}

// view returns what a member's Sentinel knows of the primary.
func (s *sentinelCache) view(member string) (map[string]string, error) {
	reply, err := s.sendTo(member, cacheSentinel, false, "SENTINEL", "MASTER", "cache-redis")
	view := map[string]string{}
	for pair := range slices.Chunk(reply, 2) {
		view[pair[0]] = pair[1]
	}
	return view, err
}

// ledBy returns nil if every server and every Sentinel agrees on the primary, whatever the operator says.
func (s *sentinelCache) ledBy(primary string) error {
	var errs []error
	for _, member := range s.members() {
		role := []string{"slave", s.host(primary), s.port(cacheServer), "connected"}
		if member == primary {
			role = []string{"master"}
		}
		errs = append(errs, s.answers(member, cacheServer, "ROLE", role...),
			s.answers(member, cacheSentinel, "SENTINEL GET-MASTER-ADDR-BY-NAME cache-redis", s.host(primary)))
	}
	return errors.Join(errs...)
}

// waitPrimaryOtherThan waits until all members agree on a new primary.
func (s *sentinelCache) waitPrimaryOtherThan(old string) (primary string) {
	s.Helper()
	s.Eventually("a primary other than "+old, func() error {
		for _, primary = range s.members() {
			if primary != old && s.answers(primary, cacheServer, "ROLE", "master") == nil {
				return s.ledBy(primary)
			}
		}
		return errors.New("there is none")
	})
	s.Step("%s is the primary", primary)
	return primary
}

// wantPrimary requires that the members, the status and the Service agree, and that no key is lost.
func (s *sentinelCache) wantPrimary(primary string) {
	s.Helper()
	s.Eventually(primary+" to be the primary", func() error {
		if got := s.Component("redis").Primary; got != primary {
			return fmt.Errorf("the status names %q", got)
		}
		return errors.Join(s.Is("Ready", ""), s.HasPods(s.members()...), s.ledBy(primary))
	})
	s.writer.Verify(func() (rows []int) {
		keys, err := s.sendTo(primary, cacheServer, false, "KEYS", "[0-9]*")
		s.Must(err)
		for _, key := range keys {
			row, err := strconv.Atoi(key)
			s.Must(err)
			rows = append(rows, row)
		}
		return rows
	})
}

// waitSentinelsAreWhole waits until each Sentinel knows all the members and no others, and reaches them.
func (s *sentinelCache) waitSentinelsAreWhole() {
	s.Helper()
	others := strconv.Itoa(s.size - 1)
	want := []string{"master", others, others, strconv.Itoa(s.size/2 + 1)}
	for _, member := range s.members() {
		s.Eventually("the Sentinel of "+member+" to know the members", func() error {
			view, err := s.view(member)
			if got := []string{view["flags"], view["num-slaves"], view["num-other-sentinels"], view["quorum"]}; !slices.Equal(got, want) {
				return errors.Join(err, fmt.Errorf("its flags, replicas, peers and quorum are %q, not %q", got, want))
			}
			for _, list := range []string{"SENTINELS", "REPLICAS"} {
				reply, err := s.sendTo(member, cacheSentinel, false, "SENTINEL", list, "cache-redis")
				if text := strings.Join(reply, " "); err != nil || strings.Contains(text, "s_down") || strings.Contains(text, "disconnected") {
					return errors.Join(err, fmt.Errorf("it does not reach all of: %s", text))
				}
			}
			return nil
		})
	}
	s.Step("every Sentinel knows the %d members", s.size)
}

// stopAndStart requires that the primary stops last, starts first, and leads again.
func (s *sentinelCache) stopAndStart(primary string, history *harness.History) {
	s.Helper()
	s.SetStopped(true)
	s.Wait("Stopped", "")
	s.SetStopped(false)
	s.wantPrimary(primary)
	changes := history.End()
	for _, replica := range s.members() {
		if replica != primary {
			wantBefore(s.Cluster, changes, replica, harness.Gone, primary, harness.Terminating)
			wantBefore(s.Cluster, changes, primary, harness.Created, replica, harness.Created)
		}
	}
}

// failOverUnseen has Sentinel replace member 0 while the operator is down, and writes keys that member 0
// gets only as a replica. The operator stays down.
func (s *sentinelCache) failOverUnseen() (primary string) {
	s.Helper()
	s.waitSentinelsAreWhole()
	s.operator.Kill()
	s.replacePod(cache0)
	primary = s.waitPrimaryOtherThan(cache0)
	s.stall(cache0)
	for _, row := range s.writer.Reserve(50) {
		s.Must(s.answers(primary, cacheServer, fmt.Sprint("SET ", row, " value"), "OK"))
		s.writer.Acknowledge(row)
	}
	return primary
}

// replacePod deletes a member's pod, and waits for the next.
func (s *sentinelCache) replacePod(member string) {
	s.Helper()
	var old, pod corev1.Pod
	s.Must(s.Get(member, &old))
	s.Must(s.Client.Delete(s.Context(), &old))
	s.Eventually("a new pod for "+member, func() error {
		if err := s.Get(member, &pod); err != nil || pod.UID != old.UID {
			return err
		}
		return errors.New("the old one is there")
	})
}

// stall stops a replica from applying writes. It goes on answering, and its link stays up.
func (s *sentinelCache) stall(replica string) {
	s.Helper()
	s.admin(replica, cacheServer, "CLIENT", "PAUSE", "3600000", "WRITE")
}

func (s *sentinelCache) resume(replica string) {
	s.Helper()
	s.admin(replica, cacheServer, "CLIENT", "UNPAUSE")
}

func (s *sentinelCache) switchOver(to string) {
	s.Helper()
	s.Annotate(topology.SwitchoverAnnotation, to)
	s.wantPrimary(to)
}

func (s *sentinelCache) edit(path, value string) {
	s.Helper()
	s.Step("set %s to %s", path, value)
	s.Kubectl("patch", "clusters.ballast.dev", s.Name, "--type=json", "--patch",
		fmt.Sprintf(`[{"op": "add", "path": "/spec/components/0/%s", "value": %s}]`, path, value))
}
