package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// troubles each befall the component "app" of a cluster of their name.
var troubles = []struct {
	name, fields, reason string
	phrases              []string
}{
	{"pull", `image: ` + busyboxImage() + `-missing`, "ImagePullFailed", []string{"pull-app-0", "busybox:1.35-missing"}},
	// With no probe, the pod is Ready for a moment after each restart.
	{"crash", `command: [sh, -c, "sleep 2; exit 3"]`, "CrashLoop", []string{"crash-app-0", "code 3", "--previous"}},
	{"memory", `{command: [sh, -c, "sleep 1; exec tail /dev/zero"], resources: {limits: {memory: 24Mi}}}`, "OutOfMemory", []string{"memory-app-0", "24Mi"}},
	{"node", `template: {spec: {nodeSelector: {disk: none}}}`, "Unschedulable", []string{"node-app-0", "selector"}},
	{"claim", `volumes: [{name: data, size: 1Gi, storageClassName: none}]`, "ClaimUnbound", []string{"data-claim-app-0", `"none"`}},
	{"secret", `env: [{name: KEY, valueFrom: {secretKeyRef: {name: absent-key, key: key}}}]`, "ConfigMissing", []string{"secret-app-0", `secret "absent-key"`}},
	{"config", `template: {spec: {volumes: [{name: conf, configMap: {name: absent-conf}}], containers: [{name: app, volumeMounts: [{name: conf, mountPath: /conf}],
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`, "ConfigMissing", []string{"config-app-0", `configmap "absent-conf"`}},
	{"quota", `resources: {requests: {ephemeral-storage: 2Mi}}`, "PodRefused", []string{"quota-app", "exceeded quota"}},
	{"admission", `template: {spec: {hostPID: true}}`, "PodRefused", []string{"admission-app", "PodSecurity", "hostPID"}},
	{"hook", `hooks: [{event: Initialize, command: [sh, -c, "exit 7"], retries: 0}]`, "HookFailed", []string{"Initialize hook of app", "exited with 7"}},
	// Each pod that a Job is refused has another name.
	{"hook-quota", `{resources: {requests: {ephemeral-storage: 2Mi}}, hooks: [{event: Initialize, command: ["true"]}]}`, "PodRefused", []string{"hook-quota-app-initialize", "exceeded quota"}},
}

// Each trouble is named by its cause, in the status and in an event, and the status then holds still.
func TestEachTroubleIsNamedAndHoldsStill(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Kubectl("create", "quota", "scratch", "--hard=requests.ephemeral-storage=1Mi")
	operator := e.StartOperator()
	clusters := map[string]*harness.Cluster{}
	for _, trouble := range troubles {
		clusters[trouble.name] = applyTiny(e, trouble.name, tinyComponent(e, "app", trouble.fields), tinyComponent(e, "victim", "dependsOn: [app]"))
	}
	for _, trouble := range troubles {
		c := clusters[trouble.name]
		if blocked := waitBlockedOn(c, trouble.reason, trouble.phrases...); strings.Contains(blocked.Message, "victim") {
			t.Errorf("%s: a dependant is blamed: %s", c.Name, blocked.Message)
		}
		waitWarningEvent(c, trouble.reason)
	}

	// This spans retries of the kubelet and of the controllers, and the operator's own next look at events.
	e.Step("no status is written while the troubles last")
	messages := map[string]string{}
	for name, c := range clusters {
		messages[name] = blockedMessage(c)
	}
	seen := len(operator.Requests())
	e.Consistently("no write", 75*time.Second, func() error {
		writes := operator.RequestsSince(seen, harness.Request.IsWrite)
		if len(writes) == 0 {
			return nil
		}
		if c := clusters[writes[0].Name]; c != nil {
			return fmt.Errorf("%v changed\n%s\nto\n%s", writes, messages[c.Name], blockedMessage(c))
		}
		return fmt.Errorf("the operator wrote %v", writes)
	})

	e.Step("what was missing appears")
	e.Kubectl("create", "secret", "generic", "absent-key", "--from-literal=key=value")
	setComponents(clusters["pull"], tinyComponent(e, "app", "{}"), tinyComponent(e, "victim", "dependsOn: [app]"))
	clusters["secret"].Wait("Ready", "")
	clusters["pull"].Wait("Ready", "")
}

func blockedMessage(c *harness.Cluster) string {
	c.Helper()
	return meta.FindStatusCondition(c.Owner().Status.Conditions, "Blocked").Message
}
