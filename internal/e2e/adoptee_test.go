package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// adoptee is a StatefulSet that somebody else has made, with the operator and the plugin that are to take it over.
type adoptee struct {
	store
	operator *harness.Operator
	plugin   plugin
	writer   *harness.Writer
	// command is the plugin's, which prints the Cluster.
	command string
}

// newAdoptee makes a namespace in which pods need not pass restricted Pod Security. The test becomes parallel.
func newAdoptee(t *testing.T, cluster, set, engine string) *adoptee {
	t.Helper()
	t.Parallel()
	e := harness.New(t)
	e.Kubectl("label", "--overwrite", "namespace", e.Namespace, "pod-security.kubernetes.io/enforce=baseline")
	return &adoptee{
		store: store{&harness.Cluster{Env: e, Name: cluster}}, operator: e.StartOperator(), plugin: installPlugin(e),
		command: fmt.Sprintf("adopt statefulset/%s --engine %s --name %s", set, engine, cluster),
	}
}

func (a *adoptee) apply(manifest string) {
	a.Helper()
	a.plugin.kubectl(0, manifest, "apply", "-n", a.Namespace, "-f", "-")
}

// obstacles requires that the plugin finds something in the way, and returns what it says.
func (a *adoptee) obstacles() string {
	a.Helper()
	_, stderr := a.plugin.kubectl(4, "", strings.Fields("ballast "+a.command+" -n "+a.Namespace)...)
	return stderr
}

// adoptable waits until the plugin finds nothing in the way, and returns the Cluster and its advice. A member
// that has just started may be slow to answer, or distrusted by its engine.
func (a *adoptee) adoptable() (cluster, advice string) {
	a.Helper()
	a.Eventually("nothing to be in the way of the adoption", func() error {
		var stderr strings.Builder
		cmd := a.plugin.command(a.Context(), strings.Fields("ballast "+a.command+" -n "+a.Namespace)...)
		cmd.Stderr = &stderr
		stdout, err := cmd.Output()
		if cluster, advice = string(stdout), stderr.String(); err != nil {
			return fmt.Errorf("%w: %s", err, advice)
		}
		return nil
	})
	a.Step("$ kubectl ballast %s\n%s%s", a.command, cluster, advice)
	return cluster, advice
}

// undisturbed requires that f restarts no container and fails no write, with the operator killed after each of its own.
func (a *adoptee) undisturbed(f func()) {
	a.Helper()
	before, crashes := a.incarnations(), a.operator.CrashAfterEachWrite()
	a.writer.NoneFails(f)
	a.operator.Intercept(nil)
	a.Step("the operator was killed %d times", crashes())
	a.Must(a.untouched(before))
}

func (a *adoptee) adopt() {
	a.Helper()
	a.undisturbed(func() {
		cluster, advice := a.adoptable()
		if !strings.Contains(advice, "No pod restarts") {
			a.Error("the plugin does not say that no pod restarts")
		}
		a.apply(cluster)
		a.Wait("Ready", "")
	})
	if a.Is("Warning", "") == nil {
		a.Errorf("there is a warning: %+v", a.Owner().Status.Conditions)
	}
}

// adoptAndHandBack requires that nothing shows afterwards that the StatefulSet has been adopted.
func (a *adoptee) adoptAndHandBack() {
	a.Helper()
	before := a.written()
	a.adopt()
	a.undisturbed(func() {
		a.change(`[{"op": "add", "path": "/spec/components/0/adopt/handBack", "value": true}]`)
		a.Wait("Blocked", "HandedBack")
		a.Delete(metav1.DeletePropagationBackground)
		a.WaitDeleted()
		a.Eventually("all to be as it was", func() error {
			if diff := cmp.Diff(before, a.written()); diff != "" {
				return errors.New(diff)
			}
			return nil
		})
	})
}

// written returns each object's labels, annotations, owners and spec, but for what Patroni and the controllers keep up.
func (a *adoptee) written() map[string]string {
	a.Helper()
	all := map[string]string{}
	for name, obj := range a.Objects() {
		owners := lo.Map(obj.GetOwnerReferences(), func(r metav1.OwnerReference, _ int) string { return r.Kind + "/" + r.Name })
		annotations := lo.OmitByKeys(obj.GetAnnotations(), []string{"status", "renewTime", "optime", "slots", corev1.EndpointsLastChangeTriggerTime})
		text, err := json.MarshalIndent([]any{obj.GetLabels(), annotations, owners, obj.Object["spec"]}, "", " ")
		if a.Must(err); obj.GetKind() != "ControllerRevision" {
			all[name] = string(text)
		}
	}
	return all
}

// roll changes a variable, and waits until that has replaced every member.
func (a *adoptee) roll(env corev1.EnvVar, replicas int) {
	a.Helper()
	before := a.incarnations()
	maps.DeleteFunc(before, func(pod, _ string) bool { return ordinalOf(pod) >= replicas })
	a.change(`[{"op": "add", "path": "/spec/components/0/env", "value": [{"name": %q, "value": %q}]},
		{"op": "replace", "path": "/spec/components/0/replicas", "value": %d}]`, env.Name, env.Value, replicas)
	a.waitReplaced(before)
}

// deleteCleanly requires that a deletion leaves only what never was the cluster's: Services, Secrets, RBAC and the given ConfigMaps.
func (a *adoptee) deleteCleanly(configMaps ...string) {
	a.Helper()
	stay := lo.Map(configMaps, func(name string, _ int) string { return "ConfigMap/" + name })
	for name, obj := range a.Objects() {
		theirs := slices.Contains([]string{"Service", "Endpoints", "EndpointSlice", "Secret", "ServiceAccount", "Role", "RoleBinding"}, obj.GetKind())
		if theirs && obj.GetLabels()["ballast.dev/cluster"] == "" {
			stay = append(stay, name)
		}
	}
	a.Patch(`{"spec":{"terminationPolicy":"Delete"}}`)
	a.Delete(metav1.DeletePropagationBackground)
	a.WaitDeleted()
	a.WaitOnly(stay...)
}
