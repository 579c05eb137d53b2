package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// patiently leaves it to Env.Patience to end a wait of kubectl's.
const patiently = "--timeout=1h"

// deployedOperator is the example operator as two pods, from its shipped manifests.
type deployedOperator struct{ *harness.Env }

func deployOperator(home *harness.Env, scope string, flags ...string) deployedOperator {
	home.Helper()
	changes := fmt.Sprintf("- {op: replace, path: /spec/template/spec/containers/0/image, value: %q}", home.Lab().OperatorImage())
	for _, flag := range flags {
		changes += fmt.Sprintf("\n- {op: add, path: /spec/template/spec/containers/0/args/-, value: %q}", flag)
	}
	home.Deploy(scope, fmt.Sprintf("patches: [{target: {kind: Deployment}, patch: %q}]", changes))
	d := deployedOperator{home}
	d.Kubectl("rollout", "status", "deployment/"+d.name())
	return d
}

func (d deployedOperator) name() string { return "ballast-operator-" + d.Namespace }

func (d deployedOperator) user() string {
	return "system:serviceaccount:" + d.Namespace + ":" + d.name()
}

// leader waits until the Lease names a pod that exists.
func (d deployedOperator) leader() *corev1.Pod {
	d.Helper()
	var pod corev1.Pod
	d.Eventually("an operator to lead", func() error {
		var leases coordinationv1.LeaseList
		if d.Must(d.Client.List(d.Context(), &leases)); len(leases.Items) != 1 {
			return fmt.Errorf("there are %d leases", len(leases.Items))
		}
		name, _, _ := strings.Cut(ptr.Deref(leases.Items[0].Spec.HolderIdentity, ""), "_")
		return d.Get(name, &pod)
	})
	return &pod
}

// killLeader gives it no chance to finish a step or to release the Lease, and waits for another to lead.
func (d deployedOperator) killLeader() {
	d.Helper()
	old := d.leader()
	d.Step("kill the leader, %s", old.Name)
	// Process 1 is immune to a SIGKILL from inside. On SIGQUIT, Go's runtime ends it at once.
	// The command may die with the container, so it is judged by its effect.
	_, err := d.Try("exec", old.Name, "--", "/busybox", "kill", "-QUIT", "1")
	killed := time.Now()
	d.Eventually("the leader to die", func() error {
		d.Must(d.Get(old.Name, old))
		if s := old.Status.ContainerStatuses[0]; s.State.Terminated == nil && s.RestartCount == 0 {
			return errors.Join(errors.New("it runs"), err)
		}
		return nil
	})
	d.Must(d.Client.Delete(d.Context(), old))
	d.WaitGone(old.Name, old)
	d.Step("%s leads, %.0fs after the kill", d.leader().Name, time.Since(killed).Seconds())
}

// wantMetrics waits until the leader serves a line that matches each pattern.
func (d deployedOperator) wantMetrics(patterns ...string) {
	d.Helper()
	address := net.JoinHostPort(d.leader().Status.PodIP, "8080")
	d.Eventually("the metrics", func() error {
		if backends, err := d.Backends("ballast-operator-metrics-" + d.Namespace); err != nil || len(backends) != 2 {
			return errors.Join(fmt.Errorf("their Service leads to %v", backends), err)
		}
		response, err := (&http.Client{Timeout: 10 * time.Second}).Get("http://" + address + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)^" + pattern + "$").Match(text) {
				return fmt.Errorf("no line matches %s in %q", pattern, regexp.MustCompile("(?m)^ballast_.*").FindAll(text, -1))
			}
		}
		return err
	})
}

// wantRights goes by the audit log, which also shows the refusals that the operator makes light of.
func (d deployedOperator) wantRights(used []string, wantRefused ...string) {
	d.Helper()
	allowed, refused := d.Lab().Rights(d.user())
	if log := d.Kubectl("logs", d.leader().Name); strings.Contains(log, "create RoleBinding/") {
		d.Errorf("a RoleBinding came before its Role, which only an administrator may do:\n%s", log)
	}
	d.Step("it used these rights: %s", strings.Join(allowed, ", "))
	if !slices.Equal(refused, wantRefused) {
		d.Errorf("the operator was refused %q, want %q", refused, wantRefused)
	}
	for _, right := range used {
		if !slices.Contains(allowed, right) {
			d.Errorf("the test never made the operator %s", right)
		}
	}
}

func wantUnmanaged(c *harness.Cluster) {
	c.Helper()
	c.Consistently("the Cluster to be left alone", 3*time.Second, func() error {
		if owner := c.Owner(); len(owner.Finalizers)+len(owner.Status.Conditions) > 0 {
			return fmt.Errorf("it has %v and %v", owner.Finalizers, owner.Status.Conditions)
		}
		return nil
	})
	c.WaitOnly()
}

func kubectlWait(c *harness.Cluster, condition string) {
	c.Helper()
	c.Kubectl("wait", "--for=condition="+condition, patiently, "clusters.ballast.dev/"+c.Name)
	c.Must(c.Is(condition, "")) // of this generation, not of the one before
}

func TestLabClusterWideOperatorSurvivesItsLeader(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Patience *= 2 // one wait spans a whole rollout
	// The selector also keeps it off the Clusters of other tests.
	d := deployOperator(harness.New(t), "cluster", "--selector=shard="+e.Namespace)
	d.leader()
	p := applyPostgres(e, nil, quick)
	wantUnmanaged(p.Cluster)
	p.Kubectl("label", "clusters.ballast.dev", p.Name, "shard="+e.Namespace)
	kubectlWait(p.Cluster, "Ready")
	p.waitServing()

	p.wantRollout(func() {
		p.release("2")
		p.Eventually("the rollout to begin", func() error {
			if c := p.Component("postgres"); c.Updated != 1 {
				return fmt.Errorf("%d members are updated", c.Updated)
			}
			return nil
		})
		d.killLeader()
	})
	// The new leader's counters began at zero, so it was the one to finish the rollout.
	d.wantMetrics(
		`ballast_actions_total\{controller="cluster",reason="\w+",result="applied",verb="Evict"\} [12]`,
		`ballast_actions_total\{controller="cluster",reason="\w+",result="applied",verb="Switchover"\} [1-9]`,
		`ballast_clusters\{controller="cluster",phase="Running"\} 1`)

	primary := p.primary()
	p.Annotate("ballast.dev/paused", "true")
	p.SetStopped(true)
	kubectlWait(p.Cluster, "Stalled")
	d.wantMetrics(`ballast_oldest_wait_seconds\{controller="cluster",reason="Paused"\} [1-9][0-9.]*`)
	p.Annotate("ballast.dev/paused", "")
	kubectlWait(p.Cluster, "Stopped")
	p.SetStopped(false)
	kubectlWait(p.Cluster, "Ready")
	p.wantPrimary(primary)

	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
	p.WaitOnly()
	d.wantRights([]string{"watch nodes", "create pods/eviction", "delete persistentvolumeclaims"})
}

// It takes in the features that need rights of their own: Endpoints, hooks, the pull proof and a member's Role.
func TestLabNamespacedOperatorNeedsNoOtherRight(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Patience *= 2 // one wait spans a whole rollout
	d := deployOperator(e, "namespaced")
	elsewhere := harness.New(t).Apply("postgres.yaml")

	p := applyPostgres(e, nil, quick, replicas(1), parameter("dcs", "endpoints"), func(s *topology.Spec) {
		s.Components[0].Hooks = []topology.Hook{{Event: topology.AfterCreate, Command: []string{"true"}}}
	})
	p.waitServing()
	p.edit("replicas", "2")
	p.Spec.Components[0].Replicas = new(int32(2))
	p.waitServing()
	p.Wait("Warning", "NodesUnreadable")

	next := e.Lab().Image("lab/patroni:next")
	e.CopyImage(p.Spec.Components[0].Image, next)
	p.wantOneSwitchover(func() { p.edit("image", strconv.Quote(next)) })

	p.Delete(metav1.DeletePropagationForeground)
	p.WaitDeleted()
	p.Eventually("only the operator to be left", func() error {
		for name := range e.Objects() {
			if !strings.Contains(name, "/ballast-operator") {
				return fmt.Errorf("%s is", name)
			}
		}
		return nil
	})
	wantUnmanaged(elsewhere)
	d.wantRights([]string{"create endpoints", "create jobs", "create pods", "update roles"}, "list nodes")
	if answer, _ := elsewhere.Try("auth", "can-i", "list", "secrets", "--as", d.user()); strings.TrimSpace(answer) != "no" {
		t.Errorf("may it list the Secrets of another namespace? %q", answer)
	}
}

func TestLabPolicyRefusesToDeleteUnderDoNotTerminate(t *testing.T) {
	e := harness.New(t)
	e.Deploy("policy", fmt.Sprintf(`patches:
- target: {kind: ValidatingAdmissionPolicyBinding}
  patch: |
    - {op: add, path: /spec/matchResources, value: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}}}
`, e.Namespace))
	c := e.Apply("postgres.yaml", policy(topology.DoNotTerminate))
	refuses := func(args ...string) error {
		if _, err := e.Try(args...); err == nil || !strings.Contains(err.Error(), "terminationPolicy is DoNotTerminate") {
			return errors.Join(errors.New("it was not refused for its policy"), err)
		}
		return nil
	}
	e.Eventually("the policy to take effect", func() error { return refuses("delete", "clusters.ballast.dev", c.Name, "--dry-run=server") })
	e.Must(refuses("delete", "clusters.ballast.dev", c.Name))
	e.Must(refuses("delete", "--raw", "/apis/ballast.dev/v1alpha1/namespaces/"+e.Namespace+"/clusters"))
	if c.Owner().DeletionTimestamp != nil {
		t.Fatal("the Cluster is being deleted")
	}

	for _, other := range []string{`"Halt"`, "null"} {
		c.Patch(`{"spec":{"terminationPolicy":` + other + `}}`)
		c.Delete(metav1.DeletePropagationBackground)
		c.WaitDeleted()
		c.Reapply()
	}

	e.Step("it does not keep a namespace from going")
	e.Kubectl("delete", "namespace", e.Namespace, patiently)
}
