package e2e

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// An init container waits for a file that only the main container mounts. All that it depends on runs,
// so order is no help: the status has to say what is wrong.
func TestFoundingStuckInitContainerIsNamed(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	// The spec runs as written, and it has no security context.
	e.Kubectl("label", "--overwrite", "namespace", e.Namespace, "pod-security.kubernetes.io/enforce=baseline")
	e.StartOperator()
	c := e.Apply("stuck-init.yaml")

	blocked := waitBlockedOn(c, "InitStuck", "init container check of queue-recovery-0", "the mounts /conf")
	if strings.Contains(blocked.Message, "queue-metadata") || strings.Contains(blocked.Message, "proxy") {
		t.Errorf("a bystander is blamed: %s", blocked.Message)
	}
	var stuck, bystander corev1.Pod
	e.Must(e.Get("queue-recovery-0", &stuck))
	e.Must(e.Get("queue-metadata-0", &bystander))
	if waited := blocked.LastTransitionTime.Sub(stuck.CreationTimestamp.Time); waited < 15*time.Second {
		t.Errorf("it was Blocked after %v, before its deadline", waited)
	}
	e.Must(c.HasPods("queue-metadata-0", "queue-recovery-0"))
	waitWarningEvent(c, "InitStuck")
	e.Shell(c.Remedy(blocked, "logs"))

	e.Step("add the mount")
	e.Kubectl("patch", "clusters.ballast.dev", c.Name, "--type=json", "--patch",
		`[{"op": "add", "path": "/spec/components/1/template/spec/initContainers/0/volumeMounts", "value": [{"name": "conf", "mountPath": "/conf"}]}]`)
	c.Wait("Ready", "")
	e.Must(c.HasPods("queue-metadata-0", "queue-recovery-0", "queue-proxy-0"))
	if c.Is("Blocked", "") == nil {
		t.Error("it is still Blocked")
	}
	if e.UIDs()["Pod/queue-metadata-0"] != bystander.UID {
		t.Error("queue-metadata-0 was replaced")
	}
}
