package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/topology"
)

// Owner is the content of a Cluster object.
type Owner struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   topology.Spec   `json:"spec"`
	Status topology.Status `json:"status,omitzero"`
}

// Edit changes a spec before it is applied.
type Edit func(*topology.Spec)

// Cluster is a handle on a Cluster object by name, so it outlives a deletion.
type Cluster struct {
	*Env
	Name string
	// Domain is that of its pods' labels.
	Domain topology.Domain
	// Spec is the spec as first applied.
	Spec topology.Spec

	manifest string
}

// Apply creates the objects in a file of examples/specs, of which the Cluster is the last. With no edits, kubectl gets the file's own text.
func (e *Env) Apply(file string, edits ...Edit) *Cluster {
	e.Helper()
	text, err := os.ReadFile(filepath.Join(root, "examples/specs", file))
	e.Must(err)
	text = []byte(strings.ReplaceAll(string(text), labRegistry, suite.registry))
	var owner Owner
	documents := strings.SplitAfter(string(text), "\n---\n")
	others := strings.Join(documents[:len(documents)-1], "")
	text = []byte(documents[len(documents)-1])
	e.Must(yaml.UnmarshalStrict(text, &owner))
	for _, edit := range edits {
		edit(&owner.Spec)
	}
	if len(edits) > 0 {
		text, err = yaml.Marshal(owner)
		e.Must(err)
	}
	c := &Cluster{Env: e, Name: owner.Name, Spec: owner.Spec, manifest: others + string(text)}
	c.Reapply()
	return c
}

// Manifest returns the text that was applied.
func (c *Cluster) Manifest() string { return c.manifest }

// Reapply applies the first manifest again.
func (c *Cluster) Reapply() {
	c.Helper()
	c.Step("apply %s", c.Name)
	_, err := c.kubectl(c.manifest, "apply", "-f", "-")
	c.Must(err)
}

// Object names the Cluster for a client's calls.
func (c *Cluster) Object() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(clusterKind)
	obj.SetNamespace(c.Namespace)
	obj.SetName(c.Name)
	return obj
}

// Owner reads the Cluster.
func (c *Cluster) Owner() Owner {
	c.Helper()
	obj := c.Object()
	c.Must(c.Get(c.Name, obj))
	var owner Owner
	c.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &owner))
	return owner
}

// Patch applies a JSON merge patch.
func (c *Cluster) Patch(patch string) {
	c.Helper()
	c.Step("patch %s", patch)
	c.Must(c.Client.Patch(c.Context(), c.Object(), mergePatch(patch)))
}

// SetStopped asks for a stop or a start, and does not wait.
func (c *Cluster) SetStopped(stopped bool) {
	c.Helper()
	c.Patch(fmt.Sprintf(`{"spec":{"stopped":%t}}`, stopped))
}

// Annotate sets an annotation, or removes it if value is empty.
func (c *Cluster) Annotate(key, value string) {
	c.Helper()
	encoded := "null"
	if value != "" {
		encoded = fmt.Sprintf("%q", value)
	}
	c.Patch(fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, key, encoded))
}

// Delete asks for the Cluster's deletion, and does not wait.
func (c *Cluster) Delete(propagation metav1.DeletionPropagation) {
	c.Helper()
	c.Step("delete %s (%s)", c.Name, propagation)
	c.Must(c.Client.Delete(c.Context(), c.Object(), client.PropagationPolicy(propagation)))
}

// WaitDeleted waits until the Cluster object is gone.
func (c *Cluster) WaitDeleted() {
	c.Helper()
	c.WaitGone(c.Name, c.Object())
	c.Step("deleted")
}

// Is returns nil if the condition is true of the current spec, with the given reason unless that is empty.
func (c *Cluster) Is(condition, reason string) error {
	c.Helper()
	_, err := c.condition(condition, reason)
	return err
}

// Wait waits until Is returns nil, and returns the condition.
func (c *Cluster) Wait(condition, reason string) (got metav1.Condition) {
	c.Helper()
	what := strings.TrimSpace(condition + " " + reason)
	c.Eventually(what, func() (err error) {
		got, err = c.condition(condition, reason)
		return err
	})
	c.Step("%s: %s", what, got.Message)
	return got
}

func (c *Cluster) condition(name, reason string) (metav1.Condition, error) {
	c.Helper()
	owner := c.Owner()
	got := meta.FindStatusCondition(owner.Status.Conditions, name)
	switch {
	case got == nil:
		return metav1.Condition{}, fmt.Errorf("there is no condition %s", name)
	case got.ObservedGeneration != owner.Generation:
		return *got, fmt.Errorf("%s is about generation %d, not %d", name, got.ObservedGeneration, owner.Generation)
	case got.Status != metav1.ConditionTrue, reason != "" && got.Reason != reason:
		return *got, fmt.Errorf("%s is %s, %s: %s", name, got.Status, got.Reason, got.Message)
	}
	return *got, nil
}

// Component returns a component's status, which is zero until the operator writes one.
func (c *Cluster) Component(name string) topology.ComponentStatus {
	c.Helper()
	for _, status := range c.Owner().Status.Components {
		if status.Name == name {
			return status
		}
	}
	return topology.ComponentStatus{}
}

var quotedCommand = regexp.MustCompile("`(kubectl [^`]+)`")

// Remedy returns the first command in a condition's message that contains the given text.
func (c *Cluster) Remedy(condition metav1.Condition, containing string) string {
	c.Helper()
	for _, match := range quotedCommand.FindAllStringSubmatch(condition.Message, -1) {
		if strings.Contains(match[1], containing) {
			return match[1]
		}
	}
	c.Fatalf("%s offers no command with %q: %s", condition.Type, containing, condition.Message)
	return ""
}
