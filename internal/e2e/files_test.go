package e2e

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// idle turns the component into two generic members that do nothing, for tests in which the engine plays no part.
func idle(s *topology.Spec) {
	s.Components[0] = topology.Component{
		Name: s.Components[0].Name, Image: s.Components[0].Image, Replicas: new(int32(2)),
		Command: []string{"sh", "-c", `trap exit TERM; sleep 3600 & wait`},
		Template: &runtime.RawExtension{Raw: []byte(`{"spec": {
			"securityContext": {"runAsNonRoot": true, "runAsUser": 999, "seccompProfile": {"type": "RuntimeDefault"}},
			"containers": [{
				"name": "postgres", "envFrom": [{"secretRef": {"name": "licence", "optional": true}}],
				"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}
			}]
		}}`)},
	}
}

func TestFilesAndRestartOnTakeEffect(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	operator := e.StartOperator()
	// It has no writer, as nothing serves.
	p := &postgres{operator: operator, Cluster: e.Apply("postgres.yaml", idle, func(s *topology.Spec) {
		s.Components[0].Files = []topology.File{
			{Path: "/etc/app.conf", Content: "one"}, {Path: "/etc/live/app.conf", Content: "one", Live: true},
		}
		s.Components[0].RestartOn = []topology.Source{{Kind: "Secret", Name: "licence"}, {Kind: "ConfigMap", Name: "tuning"}}
	})}
	sees := func(script, want string) {
		t.Helper()
		for ordinal := range 2 {
			p.Eventually(script+" to give "+want, func() error {
				if got := p.Kubectl("exec", member(ordinal), "--", "sh", "-c", script); got != want {
					return fmt.Errorf("on %s it gives %q", member(ordinal), got)
				}
				return nil
			})
		}
	}
	restarts := func(cause func()) {
		t.Helper()
		last, history := p.pod(member(0)), p.Follow()
		cause()
		p.waitReplaced(last)
		p.Wait("Ready", "")
		p.wantChanges(history, slices.Concat(replacement(member(1)), replacement(member(0)))...)
	}

	// Nothing but the watch on each object tells the operator of what follows.
	p.Wait("Blocked", "SourceMissing")
	p.Kubectl("create", "secret", "generic", "licence", "--from-literal=KEY=one")
	p.Kubectl("create", "configmap", "tuning", "--from-literal=level=1")
	p.Wait("Ready", "")
	p.waitQuiet()
	restarts(func() { p.Kubectl("patch", "secret", "licence", "-p", `{"stringData":{"KEY":"two"}}`) })
	sees(`printf %s "$KEY"`, "two")

	p.Step("a change while the operator is down is not missed")
	restarts(func() {
		operator.Kill()
		p.Kubectl("patch", "configmap", "tuning", "-p", `{"data":{"level":"2"}}`)
		operator.Start()
	})

	restarts(func() { p.edit("files/0/content", `"two"`) })
	sees("cat /etc/app.conf", "two")

	p.Step("neither a live file nor a source's label restarts anyone")
	history := p.Follow()
	p.Kubectl("label", "secret", "licence", "team=shop")
	p.edit("files/1/content", `"two"`)
	p.Wait("Ready", "")
	p.Kubectl("annotate", "pods", "--all", "example.com/poke=1") // or the kubelets would look only once a minute
	sees("cat /etc/live/app.conf", "two")
	p.wantChanges(history)
}
