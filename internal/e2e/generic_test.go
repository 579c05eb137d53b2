package e2e

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// tiny is what the components of applyTiny have in common: a busybox that idles, passes restricted Pod Security,
// and stops at once. Its arguments are the image and the component's name.
const tiny = `
name: %[2]s
image: %[1]s
command: [sleep, infinity]
template:
  spec:
    terminationGracePeriodSeconds: 1
    securityContext: {runAsNonRoot: true, runAsUser: 65534, fsGroup: 65534, seccompProfile: {type: RuntimeDefault}}
    containers:
    - name: %[2]s
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

func busyboxImage() string {
	return cmp.Or(os.Getenv("BALLAST_E2E_REGISTRY"), "10.77.0.1:5000") + "/library/busybox:1.35"
}

// tinyComponent lays fields, in YAML, over tiny. Maps are merged, and anything else is replaced.
func tinyComponent(e *harness.Env, name, fields string) map[string]any {
	e.Helper()
	var base, over map[string]any
	e.Must(yaml.Unmarshal(fmt.Appendf(nil, tiny, busyboxImage(), name), &base))
	e.Must(yaml.Unmarshal([]byte(fields), &over))
	overlay(base, over)
	return base
}

func overlay(base, over map[string]any) {
	for key, value := range over {
		below, isMap := base[key].(map[string]any)
		if above, both := value.(map[string]any); isMap && both {
			overlay(below, above)
		} else {
			base[key] = value
		}
	}
}

// applyTiny creates a cluster that is Blocked after a short wait, and keeps nothing when it is deleted.
func applyTiny(e *harness.Env, name string, components ...map[string]any) *harness.Cluster {
	e.Helper()
	c := &harness.Cluster{Env: e, Name: name}
	owner := c.Object()
	owner.Object["spec"] = map[string]any{"terminationPolicy": "Delete", "progressDeadline": "15s", "components": components}
	e.Must(e.Client.Create(e.Context(), owner))
	return c
}

func setComponents(c *harness.Cluster, components ...map[string]any) {
	c.Helper()
	text, err := yaml.Marshal(map[string]any{"spec": map[string]any{"components": components}})
	c.Must(err)
	patch, err := yaml.YAMLToJSON(text)
	c.Must(err)
	c.Kubectl("patch", "clusters.ballast.dev", c.Name, "--type=merge", "--patch", string(patch))
}

// waitBlockedOn waits until the cluster is Blocked for the reason, with a message that has each of the phrases.
func waitBlockedOn(c *harness.Cluster, reason string, phrases ...string) metav1.Condition {
	c.Helper()
	blocked := c.Wait("Blocked", reason)
	for _, phrase := range phrases {
		if !strings.Contains(blocked.Message, phrase) {
			c.Errorf("%s: the message lacks %q: %s", c.Name, phrase, blocked.Message)
		}
	}
	return blocked
}

// waitWarningEvent waits until the owner has a warning event with the reason.
func waitWarningEvent(c *harness.Cluster, reason string) {
	c.Helper()
	c.Eventually("an event "+reason, func() error {
		reasons := c.Kubectl("get", "events", "--field-selector=type=Warning,involvedObject.name="+c.Name, "-o", "jsonpath={.items[*].reason}")
		if !slices.Contains(strings.Fields(reasons), reason) {
			return fmt.Errorf("the warnings are %q", reasons)
		}
		return nil
	})
}

// wantBefore requires that all of first reach one stage before any of second reaches another. Each names a pod or a StatefulSet.
func wantBefore(c *harness.Cluster, changes []harness.Change, first string, done harness.Stage, second string, begun harness.Stage) {
	c.Helper()
	indexes := func(prefix string, stage harness.Stage) (found []int) {
		for i, change := range changes {
			rest, matches := strings.CutPrefix(change.Pod, prefix)
			if matches && change.Stage == stage && strings.Trim(rest, "-0123456789") == "" {
				found = append(found, i)
			}
		}
		return found
	}
	if a, b := indexes(first, done), indexes(second, begun); len(a) == 0 || len(b) == 0 || slices.Max(a) > slices.Min(b) {
		c.Errorf("%s should be %s before %s is %s: %v", first, done, second, begun, changes)
	}
}
