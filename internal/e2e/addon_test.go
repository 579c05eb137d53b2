package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// etcdAddon is the sample of examples/addon, and a client that writes to it throughout.
// Its Cluster stands only for the pods: the owner is of the addon's own kind.
type etcdAddon struct {
	*harness.Cluster
	writer *harness.Writer
	// owner is KIND/NAME, and workload the name of the StatefulSet and of its Service.
	owner, workload string
}

const (
	etcdOwner    = "etcds.addons.example.com/kv"
	etcdWorkload = "kv-etcd"
)

func (a etcdAddon) member(ordinal int) string { return a.workload + "-" + strconv.Itoa(ordinal) }

// etcdRange is a request about keys. JSON holds bytes in base64, as the gateway wants them.
type etcdRange struct {
	Key []byte `json:"key,omitempty"`
	End []byte `json:"range_end,omitempty"`
}

// etcdAnswer has the fields of all the answers that the test reads.
type etcdAnswer struct {
	Header struct {
		Member string `json:"member_id"`
	}
	Leader  string
	KVs     []etcdRange
	Members []struct {
		Name      string
		IsLearner bool
	}
}

func etcdPost(ctx context.Context, address, path string, body etcdRange) (answer etcdAnswer, err error) {
	text, _ := json.Marshal(body) // bytes
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+net.JoinHostPort(address, "2379")+"/v3/"+path, bytes.NewReader(text))
	if err != nil {
		return answer, err
	}
	request.Close = true
	response, err := (&http.Client{Timeout: 20 * time.Second}).Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if text, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return answer, errors.Join(fmt.Errorf("%s: %s %s", path, response.Status, text), err)
	}
	return answer, json.Unmarshal(text, &answer)
}

func (a etcdAddon) ask(member, path string, body etcdRange) etcdAnswer {
	a.Helper()
	var pod corev1.Pod
	a.Must(a.Get(member, &pod))
	answer, err := etcdPost(a.Context(), pod.Status.PodIP, path, body)
	a.Must(err)
	return answer
}

func (a etcdAddon) set(spec string) {
	a.Helper()
	a.Step("set %s", spec)
	a.Kubectl("patch", a.owner, "--type=merge", "-p", `{"spec":`+spec+`}`)
}

func (a etcdAddon) scale(members int) {
	a.Helper()
	a.Step("scale to %d", members)
	a.Kubectl("scale", a.owner, "--replicas="+strconv.Itoa(members))
}

func (a etcdAddon) status(path string) string {
	a.Helper()
	return a.Kubectl("get", a.owner, "-o", "jsonpath={.status."+path+"}")
}

func (a etcdAddon) wait(condition string) {
	a.Helper()
	a.Kubectl("wait", a.owner, "--for=condition="+condition, patiently)
	a.Step("%s", condition)
}

// serves waits for Ready. Then etcd itself must say that just n members vote, and each must hold every acknowledged key.
func (a etcdAddon) serves(n int) (leader string) {
	a.Helper()
	a.wait("Ready")
	var want, voters []string
	for ordinal := range n {
		want = append(want, a.member(ordinal))
	}
	a.Must(a.HasPods(want...))
	for _, m := range a.ask(want[0], "cluster/member/list", etcdRange{}).Members {
		if voters = append(voters, m.Name); m.IsLearner {
			a.Fatalf("%s is still a learner", m.Name)
		}
	}
	if slices.Sort(voters); !slices.Equal(voters, want) || a.status("members") != strconv.Itoa(n) {
		a.Fatalf("the roster is %q and status.members is %s, want %q", voters, a.status("members"), want)
	}
	for _, member := range want {
		a.writer.Verify(func() (rows []int) {
			for _, kv := range a.ask(member, "kv/range", etcdRange{Key: []byte("0"), End: []byte(":")}).KVs {
				row, err := strconv.Atoi(string(kv.Key))
				a.Must(err)
				rows = append(rows, row)
			}
			return rows
		})
		if s := a.ask(member, "maintenance/status", etcdRange{}); s.Leader == s.Header.Member {
			leader = member
		}
	}
	a.Step("%s leads", leader)
	return leader
}

func (a etcdAddon) podUIDs() map[string]types.UID {
	a.Helper()
	uids := map[string]types.UID{}
	for _, pod := range a.Pods() {
		uids[pod.Name] = pod.UID
	}
	return uids
}

// newEtcdAddon starts the addon's controller, and applies its sample.
func newEtcdAddon(e *harness.Env) (etcdAddon, *harness.Example) {
	e.Helper()
	e.Install("addon/config/addons.example.com_etcds.yaml", "etcds.addons.example.com")
	controller := e.BuildExample("addon")
	controller.Start()
	e.Kubectl("apply", "-f", e.ExamplePath("addon/config/sample.yaml"))
	return useEtcd(&harness.Cluster{Env: e, Name: "kv"}, etcdOwner, etcdWorkload), controller
}

func useEtcd(c *harness.Cluster, owner, workload string) etcdAddon {
	return etcdAddon{Cluster: c, owner: owner, workload: workload, writer: c.StartWriter(func(ctx context.Context, row int) error {
		backends, err := c.Backends(workload)
		if len(backends) == 0 {
			return errors.Join(errors.New("the Service leads nowhere"), err)
		}
		_, err = etcdPost(ctx, backends[row%len(backends)], "kv/put", etcdRange{Key: []byte(strconv.Itoa(row))})
		return err
	})}
}

func TestLabEtcdAddonLosesNoKey(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	a, controller := newEtcdAddon(e)
	a.serves(3)
	e.Must(e.Get(etcdWorkload, &networkingv1.NetworkPolicy{}))
	founders := a.podUIDs()

	a.scale(5)
	a.serves(5)
	e.Step("a member that is about to leave takes the lead")
	e.Kubectl("annotate", etcdOwner, "ballast.dev/switchover="+a.member(4))
	e.Kubectl("wait", etcdOwner, "--for=jsonpath={.status.components[0].primary}="+a.member(4), patiently)
	a.scale(3)
	leader := a.serves(3)
	if now := a.podUIDs(); !maps.Equal(now, founders) {
		t.Fatalf("scaling restarted a member: %v, then %v", founders, now)
	}

	next, history := e.Lab().Image("lab/etcd:next"), a.Follow()
	e.CopyImage(e.Lab().Image("lab/etcd:3.4.23"), next)
	a.set(fmt.Sprintf(`{"image":%q}`, next))
	a.serves(3)
	changes := slices.DeleteFunc(history.End(), func(c harness.Change) bool { return founders[c.Pod] == "" }) // the pull proof
	if len(changes) != 3*4 || changes[len(changes)-1].Pod != leader || history.FewestUp() < 2 {
		t.Fatalf("each pod should be replaced in turn, and %s last: %v", leader, changes)
	}
	if transfers := strings.Count(controller.Log(), "verb=Switchover"); transfers < 3 {
		t.Errorf("the lead was handed over %d times, want once each for the request, the scale-in and the rollout", transfers)
	}

	a.set(`{"stopped":true}`)
	a.wait("Stopped")
	e.Must(a.HasPods())
	controller.Start()
	a.set(`{"stopped":false}`)
	a.serves(3)

	e.Step("a retired member's name comes back on a new volume, or etcd would refuse it")
	a.scale(4)
	a.serves(4)

	e.Kubectl("delete", etcdOwner, patiently)
	e.WaitOnly()
	e.WaitGone(etcdWorkload, &networkingv1.NetworkPolicy{})
}

func TestLabASharedEtcdRunsBesideAClusterOfItsName(t *testing.T) {
	p := newPostgres(t, quick, replicas(1), policy(topology.Delete))
	p.Install("addon/config/addons.example.com_etcds.yaml", "etcds.addons.example.com")
	const kind = "sharedetcds.addons.example.com"
	p.Cleanup(func() { p.Kubectl("delete", kind, "shop", "--ignore-not-found") })
	p.Install("addon/config/addons.example.com_sharedetcds.yaml", kind)
	p.BuildExample("addon").Start("--shared")
	postgres := p.UIDs()
	p.Kubectl("apply", "-f", p.ExamplePath("addon/config/shared.yaml"))
	a := useEtcd(&harness.Cluster{Env: p.Env, Name: "shop", Domain: "addons.example.com"}, kind+"/shop", "etcd-shop")
	a.serves(3)
	if got := a.Kubectl("get", a.owner, "-o", "jsonpath={.metadata.finalizers}"); got != `["addons.example.com/teardown"]` {
		t.Errorf("its finalizers are %s", got)
	}

	p.Step("each stops alone")
	p.writer.NoneFails(func() {
		a.set(`{"stopped":true}`)
		a.wait("Stopped")
		a.Must(a.HasPods())
		a.set(`{"stopped":false}`)
		a.serves(3)
		a.Kubectl("annotate", a.owner, "addons.example.com/switchover="+a.member(2))
		a.Kubectl("wait", a.owner, "--for=jsonpath={.status.components[0].primary}="+a.member(2), patiently)
	})
	members := a.podUIDs()
	p.stop(member(0))
	p.start(member(0))
	if a.serves(3); !maps.Equal(a.podUIDs(), members) {
		t.Errorf("the Cluster's stop restarted a member of etcd")
	}

	p.writer.NoneFails(func() { a.Kubectl("delete", a.owner, patiently) })
	p.WaitOnly(slices.Collect(maps.Keys(postgres))...)
	p.waitServing()
}
