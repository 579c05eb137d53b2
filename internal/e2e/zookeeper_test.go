package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

const ensembleName = "store-zookeeper"

// ensemble is a ZooKeeper with a client that creates znodes throughout.
type ensemble struct {
	store
	client *zk.Conn
	writer *harness.Writer
}

func useEnsemble(s store) *ensemble {
	s.Helper()
	return useEnsembleThrough(s, func(ctx context.Context) (net.Conn, error) { return s.dialService(ctx, ensembleName, "2181") })
}

func useEnsembleThrough(s store, connect func(context.Context) (net.Conn, error)) *ensemble {
	s.Helper()
	dial := func(_, _ string, timeout time.Duration) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(s.Context(), timeout)
		defer cancel()
		return connect(ctx)
	}
	// The address only has to parse: dial chooses the member.
	client, _, err := zk.Connect([]string{"127.0.0.1"}, 40*time.Second, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	s.Must(err)
	z := &ensemble{store: s, client: client}
	z.writer = s.StartWriter(func(_ context.Context, row int) error { return z.create("/row-"+strconv.Itoa(row), 0) })
	s.Cleanup(client.Close)
	z.writer.WaitProgress()
	return z
}

func (z *ensemble) create(path string, flags int32) error {
	_, err := z.client.Create(path, nil, flags, zk.WorldACL(zk.PermAll))
	return err
}

// read returns the znodes at the root, and the membership, as of the leader's last write.
func (z *ensemble) read() (znodes []string, membership string) {
	z.Helper()
	z.Eventually("a read", func() error {
		_, syncErr := z.client.Sync("/")
		text, _, getErr := z.client.Get("/zookeeper/config")
		children, _, err := z.client.Children("/")
		znodes, membership = children, string(text)
		return errors.Join(syncErr, getErr, err)
	})
	return znodes, membership
}

var voterLine = regexp.MustCompile(`(?m)^server\.\d+=([^.]+)\..*:participant`)

// verify requires every acknowledged znode, and that exactly the first n members have a vote.
func (z *ensemble) verify(n int) {
	z.Helper()
	var membership string
	z.writer.Verify(func() (rows []int) {
		var znodes []string
		znodes, membership = z.read()
		for _, znode := range znodes {
			var row int
			if _, err := fmt.Sscanf(znode, "row-%d", &row); err == nil {
				rows = append(rows, row)
			}
		}
		return rows
	})
	var got, want []string
	for _, match := range voterLine.FindAllStringSubmatch(membership, -1) {
		got = append(got, match[1])
	}
	for ordinal := range n {
		want = append(want, ensembleName+"-"+strconv.Itoa(ordinal))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		z.Fatalf("the voters are %v, want %v", got, want)
	}
}

// leader asks ZooKeeper, not the operator.
func (z *ensemble) leader() (name string) {
	z.Helper()
	z.Eventually("a leader", func() error {
		for _, pod := range z.Pods() {
			if pod.Status.PodIP != "" && leadsEnsemble(pod.Status.PodIP) {
				name = pod.Name
				return nil
			}
		}
		return errors.New("no member says that it leads")
	})
	return name
}

func leadsEnsemble(ip string) bool {
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(ip, "2181"), time.Second)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(3 * time.Second)) // any failure leaves no answer
	_, _ = io.WriteString(conn, "mntr")
	answer, _ := io.ReadAll(conn)
	return regexp.MustCompile(`zk_server_state\s+leader`).Match(answer)
}

// keepsQuorum requires that fewest members stay up during f, and that the client keeps its session.
// A test in which the leader goes must not be parallel: on a starved machine, an election outlasts the readiness probe.
func (z *ensemble) keepsQuorum(fewest int, f func()) []harness.Change {
	z.Helper()
	lock := "/lock-" + strconv.Itoa(z.writer.Reserve(1)[0])
	z.Must(z.create(lock, zk.FlagEphemeral))
	history := z.Follow()
	z.Step("writes paused for %v at most", z.writer.LongestPause(f).Round(10*time.Millisecond))
	changes := history.End()
	if got := history.FewestUp(); got < fewest {
		z.Fatalf("only %d members were up at one time: %v", got, changes)
	}
	if znodes, _ := z.read(); !slices.Contains(znodes, lock[1:]) {
		z.Fatal("the client lost its session, and its ephemeral znode with it")
	}
	return changes
}

func TestZooKeeperTakesWritesWhenItsDNSRecordsComeLate(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	operator := e.StartOperator()
	gate := operator.Hold(func(r harness.Request) bool { return r.Writes("statefulsets") })
	s := applyStore(e, "zookeeper")
	gate.Wait()
	thaw := operator.FreezeWatches() // or it would put the Service back at once
	e.Kubectl("delete", "service", ensembleName+"-headless")
	gate.Release()
	for ordinal := range 3 {
		e.Eventually("a member to look for the others in vain", func() error {
			logs, err := e.Try("logs", ensembleName+"-"+strconv.Itoa(ordinal), "--container=zookeeper")
			if err == nil && !strings.Contains(logs, "UnknownHostException") {
				err = errors.New("it has logged no failed lookup")
			}
			return err
		})
	}
	thaw()
	s.Wait("Ready", "")
	useEnsemble(s).verify(3)
}

func TestZooKeeperKeepsItsQuorumThroughARollout(t *testing.T) {
	z := useEnsemble(newStore(t, "zookeeper"))
	leader, before := z.leader(), z.incarnations()
	if got := z.Component("zookeeper").Primary; got != leader {
		t.Errorf("the status names %q as the primary, but %s leads", got, leader)
	}

	changes := z.keepsQuorum(2, func() {
		z.change(`[{"op": "add", "path": "/spec/components/0/parameters", "value": {"heap": "128Mi", "zoo.maxClientCnxns": 100}}]`)
		z.waitReplaced(before)
	})
	changes = slices.DeleteFunc(changes, func(c harness.Change) bool { return c.Stage != harness.Terminating })
	if len(changes) != 3 || changes[2].Pod != leader {
		t.Errorf("got %v, want each member to stop once, and %s last", changes, leader)
	}
	z.verify(3)
}

// kubectl goes on to the second node as soon as the first is empty, so only the budget saves the quorum.
func TestZooKeeperKeepsItsQuorumThroughADrain(t *testing.T) {
	z := useEnsemble(newStore(t, "zookeeper"))
	leader, nodeOf := z.leader(), map[string]string{}
	for _, pod := range z.Pods() {
		nodeOf[pod.Name] = pod.Spec.NodeName
	}
	other := ensembleName + "-0"
	if other == leader {
		other = ensembleName + "-1"
	}
	before := z.incarnations()
	maps.DeleteFunc(before, func(name, _ string) bool { return name != leader && name != other })

	z.keepsQuorum(2, func() {
		for _, node := range []string{nodeOf[leader], nodeOf[other]} {
			z.Cordon(node)
		}
		z.Kubectl("drain", nodeOf[leader], nodeOf[other], "--pod-selector=ballast.dev/cluster="+z.Name+",ballast.dev/component=zookeeper")
		z.waitReplaced(before)
	})
	z.verify(3)
}

// Each election is between a member that has just got a new address and one that has yet to use it.
func TestZooKeeperKeepsItsQuorumAsOneLeaderAfterAnotherGoes(t *testing.T) {
	z := useEnsemble(newStore(t, "zookeeper"))
	for range 3 {
		leader := z.leader()
		before := map[string]string{leader: z.incarnations()[leader]}
		z.keepsQuorum(2, func() {
			z.Step("delete %s", leader)
			z.Kubectl("delete", "pod", "--wait=false", leader)
			z.waitReplaced(before)
		})
	}
	z.verify(3)
}

func TestZooKeeperScalesWithoutRestarts(t *testing.T) {
	t.Parallel()
	z := useEnsemble(newStore(t, "zookeeper"))
	if _, err := z.client.IncrementalReconfig(nil, []string{"1"}, -1); !errors.Is(err, zk.ErrNoAuth) {
		t.Fatalf("an ordinary client's reconfiguration got %v, want %v", err, zk.ErrNoAuth)
	}

	survivors := z.incarnations()
	for _, size := range []int{5, 3} {
		z.keepsQuorum(3, func() {
			z.scale(size)
			z.Wait("Ready", "")
		})
		z.verify(size)
		z.Must(z.untouched(survivors))
	}

	// The first three must have recorded that they are alone again, or two of them would be no quorum.
	z.stopAndStart()
	z.verify(3)
}

// Going down to one member removes the leader, unless that is the first, and leaves no quorum to spare on the way up.
func TestZooKeeperShrinksToOneAndGrowsAgain(t *testing.T) {
	t.Parallel()
	z := useEnsemble(newStore(t, "zookeeper"))
	z.Step("%s leads", z.leader())
	survivor := map[string]string{ensembleName + "-0": z.incarnations()[ensembleName+"-0"]}
	for _, size := range []int{1, 3} {
		z.keepsQuorum(1, func() {
			z.scale(size)
			z.Wait("Ready", "")
		})
		z.verify(size)
		z.Must(z.untouched(survivor))
	}
}

// An empty member has no vote, and the other has no quorum without it. Neither would ever serve again.
func TestZooKeeperOfTwoIsNotRebuilt(t *testing.T) {
	t.Parallel()
	z := useEnsemble(newStore(t, "zookeeper"))
	z.scale(2)
	z.Wait("Ready", "")
	follower, before := lo.Ternary(z.leader() == ensembleName+"-0", ensembleName+"-1", ensembleName+"-0"), z.incarnations()
	request(z.Cluster, topology.RebuildAnnotation, follower+"@"+z.Component("zookeeper").Identity)
	waitSaying(z.Cluster, "Warning", "RequestRefused", "no quorum")
	z.verify(2)
	z.Must(z.untouched(before))
}

func TestZooKeeperComesBack(t *testing.T) {
	t.Parallel()
	z := useEnsemble(newStore(t, "zookeeper"))
	_, membership := z.read()

	z.stopAndStart()
	z.verify(3)

	for _, n := range []int{2, 3} {
		before := z.incarnations()
		victims := slices.Sorted(maps.Keys(before))[3-n:]
		maps.DeleteFunc(before, func(name, _ string) bool { return !slices.Contains(victims, name) })
		z.Step("kill %v", victims)
		z.Kubectl(append([]string{"delete", "pod", "--grace-period=1", "--wait=false"}, victims...)...)
		z.waitReplaced(before)
		z.verify(3)
	}
	_, now := z.read()
	if diff := cmp.Diff(membership, now); diff != "" {
		t.Errorf("the membership changed:\n%s", diff)
	}

	z.Step("a blank member copies the data, and gets its vote back")
	blank := ensembleName + "-0"
	before := map[string]string{blank: z.incarnations()[blank]}
	z.Kubectl("delete", "--wait=false", "persistentvolumeclaim/data-"+blank, "pod/"+blank)
	z.waitReplaced(before)
	z.verify(3)
}

// An empty ensemble would tell its dependants that their metadata never existed.
func TestZooKeeperDoesNotBeginAgainUnasked(t *testing.T) {
	t.Parallel()
	s := newStore(t, "zookeeper")
	s.Kubectl("delete", "--wait=false", "--all", "persistentvolumeclaims,pods")
	blocked := s.Wait("Blocked", "DataMissing")
	s.Consistently("no member to lead", 20*time.Second, func() error {
		for _, pod := range s.Pods() {
			if pod.DeletionTimestamp == nil && pod.Status.PodIP != "" && leadsEnsemble(pod.Status.PodIP) {
				return fmt.Errorf("%s does", pod.Name)
			}
		}
		return nil
	})
	s.Shell(s.Remedy(blocked, "reinitialize"))
	s.Wait("Ready", "")
	useEnsemble(s).verify(3)
}
