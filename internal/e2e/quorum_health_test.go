package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func podNamed(e *harness.Env, name string) *corev1.Pod {
	e.Helper()
	var pod corev1.Pod
	e.Must(e.Get(name, &pod))
	return &pod
}

// evictable asks whether a drain could take the pod, and leaves it alone.
func evictable(e *harness.Env, name string) bool {
	e.Helper()
	err := e.TryEviction(name)
	if !apierrors.IsTooManyRequests(err) {
		e.Must(err)
	}
	return err == nil
}

// serverOf returns the first process of a pod's main container. The lab's containers run on this machine.
// That process takes SIGSTOP only from outside its container, where its own ID is 1.
func serverOf(e *harness.Env, pod *corev1.Pod) *os.Process {
	e.Helper()
	e.Lab()
	_, container, _ := strings.Cut(pod.Status.ContainerStatuses[0].ContainerID, "://")
	dirs, err := filepath.Glob("/proc/[0-9]*")
	e.Must(err)
	for _, dir := range dirs {
		cgroup, _ := os.ReadFile(dir + "/cgroup") // a process may have ended
		status, _ := os.ReadFile(dir + "/status")
		if container == "" || !strings.Contains(string(cgroup), container) || !strings.Contains(string(status), "\t1\nNSpgid:") {
			continue
		}
		pid, err := strconv.Atoi(filepath.Base(dir))
		e.Must(err)
		process, err := os.FindProcess(pid)
		e.Must(err)
		return process
	}
	e.Fatalf("%s has no process", pod.Name)
	return nil
}

// An ailment befalls one pod. The function that it returns ends it, if that pod is still there.
type ailment func(e *harness.Env, pod *corev1.Pod) (cure func())

func frozenServer(e *harness.Env, pod *corev1.Pod) func() {
	e.Helper()
	server := serverOf(e, pod)
	e.Must(server.Signal(syscall.SIGSTOP))
	cure := func() {
		if err := server.Signal(syscall.SIGCONT); !errors.Is(err, os.ErrProcessDone) {
			e.Must(err)
		}
	}
	e.Cleanup(cure)
	return cure
}

// droppedPackets has the pod drop the TCP packets that it sends, and that match a selector of `ip rule`.
func droppedPackets(selector string) ailment {
	return func(e *harness.Env, pod *corev1.Pod) func() {
		e.Helper()
		server := serverOf(e, pod)
		rule := func(verb string) {
			args := fmt.Sprintf("--target %d --net ip rule %s ipproto tcp %s blackhole", server.Pid, verb, selector)
			if out, err := exec.Command("nsenter", strings.Fields(args)...).CombinedOutput(); err != nil && server.Signal(syscall.Signal(0)) == nil {
				e.Fatalf("nsenter %s: %v: %s", args, err, out)
			}
		}
		rule("add")
		return func() { rule("delete") }
	}
}

// hiddenFromOperator leaves a port open to the kubelet and to other pods. The tests and the operator run at
// the address of the lab's registry.
func hiddenFromOperator(port string) ailment { return droppedPackets("to 10.77.0.1 sport " + port) }

// cutFromEtcdPeers drops both ways, as etcd's members each connect to the other.
func cutFromEtcdPeers(e *harness.Env, pod *corev1.Pod) func() {
	e.Helper()
	out, in := droppedPackets("dport 2380")(e, pod), droppedPackets("sport 2380")(e, pod)
	return func() {
		out()
		in()
	}
}

// followersOf returns the two of three members that do not lead. The first stays in a scale-in, and is not
// the one that a rollout would take first.
func followersOf(workload, leader string) (first, second string) {
	rest := slices.DeleteFunc([]string{workload + "-0", workload + "-1", workload + "-2"}, func(name string) bool { return name == leader })
	return rest[0], rest[1]
}

// wantSpared requires that the two members which are the quorum now stay as they are.
func (s store) wantSpared(before map[string]string, sick string) {
	s.Helper()
	well := maps.Clone(before)
	delete(well, sick)
	s.Consistently("the other members to be left alone", 15*time.Second, func() error { return s.untouched(well) })
	for name := range well {
		s.Eventually("the eviction of "+name+" to be refused", func() error {
			if evictable(s.Env, name) {
				return errors.New("it is allowed")
			}
			return nil
		})
	}
}

func TestLabZooKeeperKeepsItsQuorumBesideASickFollower(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ailment ailment
		// ask begins an operation, and returns the members that it is to replace.
		ask  func(z *ensemble, other string) map[string]string
		size int
	}{
		"a rollout while one is frozen": {frozenServer, func(z *ensemble, _ string) map[string]string {
			before := z.incarnations()
			z.Annotate(topology.RestartAnnotation, "zookeeper")
			return before
		}, 3},
		"a rebuild while one is cut off from the leader": {droppedPackets("dport 2888"), func(z *ensemble, other string) map[string]string {
			before := map[string]string{other: z.incarnations()[other]}
			z.askToRebuild("zookeeper", other)
			return before
		}, 3},
		"a scale-in while the operator cannot reach one": {hiddenFromOperator("2181"), func(z *ensemble, _ string) map[string]string {
			z.scale(2)
			return nil
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.StartOperator()
			// These stretch the seconds in which a sick member's pod is still ready.
			s := applyStore(e, "zookeeper", func(c *topology.Component) {
				c.Parameters = topology.Parameters{"zoo.syncLimit": "150"}
				c.Template = &runtime.RawExtension{Raw: []byte(`{"spec": {"containers": [{"name": "zookeeper", "readinessProbe": {"failureThreshold": 100}}]}}`)}
			})
			s.Wait("Ready", "")
			sick, other := followersOf(ensembleName, (&ensemble{store: s}).leader())
			pod := podNamed(e, sick)
			z := useEnsembleThrough(s, func(ctx context.Context) (net.Conn, error) {
				backends, err := e.Backends(ensembleName)
				if backends = slices.DeleteFunc(backends, func(ip string) bool { return ip == pod.Status.PodIP }); len(backends) == 0 {
					return nil, errors.Join(errors.New("the Service leads to no other member"), err)
				}
				return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(backends[rand.IntN(len(backends))], "2181"))
			})

			before := z.incarnations()
			cure := c.ailment(e, pod)
			for range 10 { // more than the leader sends without an acknowledgement
				z.writer.WaitProgress()
			}
			replaced := c.ask(z, other)
			z.wantSpared(before, sick)
			z.writer.WaitProgress()
			z.Eventually("the status to name "+sick, func() error {
				if err := z.Is("Ready", ""); err == nil || !strings.Contains(err.Error(), sick) {
					return errors.Join(errors.New("it does not"), err)
				}
				return nil
			})

			cure()
			z.waitReplaced(replaced)
			z.verify(c.size)
		})
	}
}

func TestLabEtcdAddonKeepsItsQuorumBesideASickFollower(t *testing.T) {
	t.Parallel()
	rebuild := func(a etcdAddon, other string) {
		a.Kubectl("annotate", etcdOwner, topology.RebuildAnnotation+"="+other+"@"+a.status("components[0].identity"))
	}
	for name, c := range map[string]struct {
		ailment  ailment
		ask      func(a etcdAddon, other string)
		replaces bool
		size     int
	}{
		"a rollout while one is frozen": {frozenServer, func(a etcdAddon, _ string) {
			a.Kubectl("annotate", etcdOwner, topology.RestartAnnotation+"=etcd")
		}, true, 3},
		"a rebuild while the operator cannot reach one":  {hiddenFromOperator("2379"), rebuild, true, 3},
		"a scale-in while one is cut off from its peers": {cutFromEtcdPeers, func(a etcdAddon, _ string) { a.scale(2) }, false, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			a, _ := newEtcdAddon(e)
			sick, other := followersOf(etcdWorkload, a.serves(3))
			s, old := store{a.Cluster}, podNamed(e, other)
			before := s.incarnations()

			cure := c.ailment(e, podNamed(e, sick))
			c.ask(a, other)
			s.wantSpared(before, sick)
			a.writer.WaitProgress()
			if message := a.status(`conditions[?(@.type=="Ready")].message`); !strings.Contains(message, sick) {
				t.Errorf("the status does not name %s: %s", sick, message)
			}

			cure()
			if c.replaces {
				s.awaitSuccessor(old, func() {})
			}
			a.serves(c.size)
		})
	}
}
