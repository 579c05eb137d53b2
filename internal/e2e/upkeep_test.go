package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func (p *postgres) wantOnlyStatusWritesSince(seen int) {
	p.Helper()
	if writes := p.operator.RequestsSince(seen, func(r harness.Request) bool {
		return r.IsWrite() && r.Resource != "clusters/status"
	}); len(writes) > 0 {
		p.Fatalf("the operator wrote more than status: %v", writes)
	}
}

func TestPauseAndDriftRepair(t *testing.T) {
	p := newPostgres(t, quick, replicas(2))
	primary := p.primary()
	history := p.Follow()
	var service corev1.Service
	var role rbacv1.Role
	p.Must(errors.Join(p.Get(workload+"-replicas", &service), p.Get(workload, &role)))

	p.Annotate("ballast.dev/paused", "true")
	p.Wait("Warning", "Paused")
	seen := len(p.operator.Requests())
	p.Kubectl("delete", "poddisruptionbudget/"+workload, "service/"+workload+"-headless")
	p.Kubectl("patch", "service", service.Name, "-p", `{"metadata":{"labels":{"team":"a"}},"spec":{"selector":{"role":"nobody"}}}`)
	p.Kubectl("patch", "role", workload, "--type=json", "-p", `[{"op":"add","path":"/rules/0/verbs/-","value":"deletecollection"}]`)
	p.Kubectl("set", "image", "statefulset/"+workload, "postgres=example.com/other:1")
	p.SetStopped(true)
	p.Wait("Blocked", "Paused")
	p.Consistently("a paused cluster to run on", 2*time.Second, func() error { return p.runs(window{0, 2}) })
	p.wantOnlyStatusWritesSince(seen)

	p.SetStopped(false)
	p.Annotate("ballast.dev/paused", "")
	p.Eventually("the drift to be repaired", func() error {
		var (
			gotService corev1.Service
			gotRole    rbacv1.Role
			set        appsv1.StatefulSet
		)
		if err := errors.Join(p.Get(service.Name, &gotService), p.Get(workload, &gotRole), p.Get(workload, &set),
			p.Get(workload, &policyv1.PodDisruptionBudget{}), p.Get(workload+"-headless", &corev1.Service{})); err != nil {
			return err
		}
		if diff := cmp.Diff(service.Spec, gotService.Spec) + cmp.Diff(role.Rules, gotRole.Rules) +
			cmp.Diff(p.Spec.Components[0].Image, set.Spec.Template.Spec.Containers[0].Image) +
			cmp.Diff("a", gotService.Labels["team"]); diff != "" {
			return errors.New(diff)
		}
		return nil
	})

	p.Step("even a deleted StatefulSet is replaced under its running pods")
	p.Kubectl("delete", "statefulset", workload, "--cascade=orphan")
	p.Eventually("a new StatefulSet", func() error { return p.runs(window{0, 2}) })
	p.wantPrimary(primary)
	if changes := history.End(); len(changes) > 0 {
		t.Errorf("pods were disturbed: %v", changes)
	}
}

func TestParametersReachARunningCluster(t *testing.T) {
	p := newPostgres(t, quick, replicas(2), parameter("postgresql.work_mem", "6MB"))
	primary := p.primary()
	const workMem = "SELECT current_setting('work_mem') = $1"
	p.Must(p.holds(primary, workMem, "6MB"))

	history := p.Follow()
	p.Kubectl("patch", "clusters.ballast.dev", p.Name, "--type=json", "-p",
		`[{"op":"replace","path":"/spec/components/0/parameters/postgresql.work_mem","value":"9MB"}]`)
	p.Eventually("both members to have the new value", func() error {
		return errors.Join(p.holds(member(0), workMem, "9MB"), p.holds(member(1), workMem, "9MB"))
	})
	p.wantPrimary(primary)
	if changes := history.End(); len(changes) > 0 {
		t.Errorf("pods were disturbed: %v", changes)
	}
}

func TestOwnCredentialsAreUsedAndNeverChanged(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	p := applyPostgres(e, e.StartOperator(), quick, replicas(2), policy(topology.WipeOut), func(s *topology.Spec) {
		s.Components[0].CredentialsSecret = "theirs"
	})
	p.Wait("Blocked", "CredentialsMissing")
	p.Must(p.HasPods())

	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "theirs"},
		StringData: map[string]string{"username": "admin", "password": `a "b" $(c) 'd' \e: #f`},
	}
	p.Must(p.Client.Create(t.Context(), secret))
	p.waitServing()
	if got := p.psql(workload, "SELECT current_user"); got != "admin" {
		t.Errorf("connected as %q", got)
	}

	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
	p.WaitOnly("Secret/theirs")
	var now corev1.Secret
	if p.Must(p.Get(secret.Name, &now)); now.ResourceVersion != secret.ResourceVersion {
		t.Errorf("their Secret was changed: %+v", now.ObjectMeta)
	}
}

func TestOnlyTheElectedOperatorActs(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	p := applyPostgres(e, e.StartOperator("--leader-elect"), quick, replicas(1))
	primary := p.waitServing()
	p.Must(p.Get("ballast-operator-"+p.Namespace, &coordinationv1.Lease{}))

	standby := e.StartOperator("--leader-elect")
	p.Eventually("the second operator to try for the lease", func() error {
		if len(standby.RequestsSince(0, func(r harness.Request) bool { return r.Resource == "leases" })) == 0 {
			return fmt.Errorf("its requests are %v", standby.Requests())
		}
		return nil
	})
	p.stop(primary)
	if writes := standby.RequestsSince(0, harness.Request.IsWrite); len(writes) > 0 {
		t.Fatalf("the operator without the lease wrote: %v", writes)
	}
	p.operator.Kill()
	p.start(primary)
}
