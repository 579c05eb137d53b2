package e2e

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// What follows each --wait is checked at once, since the wait must not end early.
func TestPluginOperatesPostgres(t *testing.T) {
	p := newPostgres(t, quick, replicas(2))
	k := installPlugin(p.Env)
	primary, replica := member(0), member(1)
	k.run(0, "status", "", "Running", "patroni", "2/2")
	for _, m := range k.members() {
		if m.Node != p.pod(m.Name).Spec.NodeName || (m.Role == "Primary") != (m.Name == primary) || (m.Lag == nil) != (m.Name == primary) {
			t.Errorf("%s leads, and status shows %+v", primary, m)
		}
	}

	p.Kubectl("create", "role", "clusters", "--verb=get,list", "--resource=clusters.ballast.dev")
	p.Kubectl("create", "rolebinding", "clusters", "--role=clusters", "--user=viewer")
	p.Kubectl("create", "rolebinding", "view", "--clusterrole=view", "--user=viewer")
	k.run(0, "status --as viewer", "", "Primary", "Replica")

	old := p.pod(replica).UID
	if k.run(0, "restart shop --wait "+replica, ""); p.pod(replica).UID == old || !harness.IsReady(p.pod(replica)) {
		t.Error("the wait ended before the restart")
	}
	k.run(0, "switchover shop --wait", "")
	primary, replica = replica, primary
	p.Must(p.leads(primary))

	claim := "PersistentVolumeClaim/data-" + replica
	old = p.UIDs()[claim]
	k.run(4, "rebuild shop --yes "+primary, "", "switch over first")
	k.run(2, "rebuild shop "+replica, "shop\n", claim, "--yes")
	if k.run(0, "rebuild shop --yes --wait "+replica, ""); p.UIDs()[claim] == old {
		t.Error("the wait ended before the rebuild")
	}
	p.wantPrimary(primary)

	k.run(0, "stop shop --wait", "", primary+": Gone")
	p.Must(p.HasPods())
	k.run(0, "start shop --wait", "")
	p.Must(p.leads(primary))
	p.wantPrimary(primary)

	// The primary runs on alone for a moment of each stop, and start-from gives those writes up.
	replicated := p.writer.Acknowledged()
	p.Eventually("the replica to have them", func() error {
		return p.holds(replica, "SELECT EXISTS (SELECT FROM ledger WHERE n = $1)", slices.Max(replicated))
	})
	k.run(0, "stop shop --wait", "")
	p.writer.Rewind(len(replicated))
	p.Kubectl("delete", "pvc", "data-"+primary)
	k.run(4, "start shop --wait", "", "has lost its volume")
	k.run(4, "why", "", "Cause: PrimaryVolumeMissing", "start-from=")
	k.run(0, "start-from shop --yes --wait "+replica, "")
	p.Must(p.leads(replica))
	p.wantPrimary(replica)

	p.exec(replica, "CREATE TABLE doomed ()")
	k.run(0, "reinitialize shop postgres --yes --wait", "")
	p.Must(p.holds(member(0), "SELECT to_regclass('doomed') IS NULL"))
}

func TestPluginExplainsAndMends(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	k := installPlugin(e)
	operator := e.StartOperator()
	victim := tinyComponent(e, "victim", "dependsOn: [app]")
	// Without a readiness probe it is ready if the kubelet catches it running, and then the victim starts.
	crash := applyTiny(e, "crash", tinyComponent(e, "app", `{command: [sh, -c, "echo one; echo two; printf 'no \\033[2Jluck\\n'; exit 3"],
  template: {spec: {containers: [{name: app, readinessProbe: {exec: {command: ["false"]}},
  securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}}`), victim)
	hook := applyTiny(e, "hook", tinyComponent(e, "app", `hooks: [{event: Initialize, command: [sh, -c, "echo no schema; exit 7"], retries: 0}]`))
	stuck := applyTiny(e, "stuck", tinyComponent(e, "app", `template: {spec: {initContainers: [{name: check, image: "`+busyboxImage()+`",
  command: [sh, -c, "echo waiting for /conf; exec sleep infinity"], securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`))

	stuck.Wait("Blocked", "InitStuck")
	k.run(4, "why stuck", "", "Cause: InitStuck", "| waiting for /conf", "logs stuck-app-0 -c check`")
	crash.Wait("Blocked", "CrashLoop")
	if out := k.run(4, "why crash --tail 2", "", "Cause: CrashLoop", "| two", `| no \x1b[2Jluck`, "victim starts once app is ready"); strings.Contains(out, "| one") {
		t.Error("there are more than 2 lines")
	}
	k.run(0, "graph crash", "", "c0n1 --> c0n0")
	k.run(2, "why", "", "crash, hook, stuck")

	hook.Wait("Blocked", "HookFailed")
	k.run(4, "why hook", "", "Cause: HookFailed", "| no schema")
	job := e.Kubectl("get", "jobs", "-o", "name")
	if k.run(4, "rerun-hook hook app/Initialize --wait", "", "exited with 7"); e.Kubectl("get", "jobs", "-o", "name") == job {
		t.Error("the hook did not run again")
	}
	k.run(0, "skip-hook hook app/Initialize --wait", "")
	e.Must(hook.Is("Ready", ""))

	var pod corev1.Pod
	e.Must(e.Get("hook-app-0", &pod))
	if got := k.run(0, "images -f -", e.Kubectl("get", "clusters.ballast.dev", "-o", "json")); got != pod.Spec.Containers[0].Image+"\n" {
		t.Errorf("the pods run %s", pod.Spec.Containers[0].Image)
	}
	offered, _ := k.kubectl(0, "", "__complete", "ballast", "restart", "-n", e.Namespace, "crash", "crash-")
	if !slices.Equal(strings.Fields(offered), []string{"crash-app-0", "crash-victim-0", ":4"}) {
		t.Errorf("kubectl completes to %q", offered)
	}

	e.Step("a person who may read neither Secrets nor Nodes, and write nothing")
	e.Kubectl("create", "role", "viewer", "--verb=get,list", "--resource=clusters.ballast.dev,pods,pvc,configmaps,services,statefulsets,pdb,jobs")
	e.Kubectl("create", "rolebinding", "viewer", "--role=viewer", "--user=viewer")
	k.run(0, "status hook --as viewer", "", "hook-app-0", pod.Spec.NodeName)
	k.run(4, "why stuck --as viewer", "", "Cause: InitStuck")
	k.run(1, "stop hook --as viewer", "", "forbidden")

	k.run(0, "pause hook", "")
	k.run(4, "stop hook --wait", "", "paused")
	k.run(0, "resume hook --wait", "", "Stopped")

	operator.Kill()
	k.run(3, "start hook --timeout 3s", "", "The operator is still working on it")
	stuck.Delete(metav1.DeletePropagationBackground)
	k.run(3, "why stuck", "", "kubectl ballast release")
	k.run(2, "release stuck", "", "--yes")
	k.run(0, "release stuck --yes", "")
	stuck.WaitDeleted()
	e.Must(stuck.HasPods("stuck-app-0"))
}
