package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

const chart = "../../examples/operator"

// manifests runs a command that prints objects, and returns them by kind and name, without their own labels.
func manifests(t *testing.T, command ...string) map[string]unstructured.Unstructured {
	t.Helper()
	text, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, text)
	}
	byName := map[string]unstructured.Unstructured{}
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var o unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(document), &o); err != nil {
			t.Fatal(err)
		}
		o.SetLabels(nil)
		byName[o.GetKind()+"/"+o.GetName()] = o
	}
	return byName
}

func TestLabTheChartHasTheObjectsOfKustomize(t *testing.T) {
	t.Parallel()
	want := manifests(t, "kubectl", "kustomize", chart+"/config/webhook")
	delete(want, "Namespace/ballast-system")
	got := manifests(t, "helm", "template", "ballast", chart, "--namespace=ballast-system", "--set=image=ballast-operator,crd=false,webhook.certManager=true")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-kustomize +Helm:\n%s", diff)
	}
}

// standInCRD lets the API server store a kind of the Prometheus Operator, which the lab lacks.
const standInCRD = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "%[2]s.monitoring.coreos.com"},
  "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced", "names": {"kind": %[1]q, "plural": %[2]q},
    "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`

func TestLabHelmInstallsUpgradesAndRemovesTheOperator(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	for _, kind := range []string{"PrometheusRule", "ServiceMonitor"} {
		plural := strings.ToLower(kind) + "s"
		e.Shell(fmt.Sprintf("echo '%s' | kubectl apply -f -", fmt.Sprintf(standInCRD, kind, plural)))
		e.Kubectl("wait", "--for=condition=Established", "crd/"+plural+".monitoring.coreos.com")
	}
	helm, name := "helm --namespace="+e.Namespace+" ", e.Namespace+"-operator"
	release := fmt.Sprintf("%s %s --wait --set=image=%s,namespaced=true,prometheus.enabled=true,dashboard.enabled=true", e.Namespace, chart, e.Lab().OperatorImage())
	e.Shell(helm + "install --take-ownership " + release) // the tests have installed the Cluster kind

	p := applyPostgres(e, nil, replicas(1))
	p.waitServing()
	wantRefusal := func() {
		p.Eventually("the webhook to refuse an unknown engine", func() error {
			err := p.Client.Patch(p.Context(), p.Object(), withEdit(p.Cluster, `c:{"engine":"patorni"}`), client.DryRunAll)
			return lo.Validate(apierrors.IsInvalid(err), "got %v", err)
		})
	}
	wantRefusal()

	var rule, alerts struct{ Groups []json.RawMessage }
	var dashboard corev1.ConfigMap
	e.Must(json.Unmarshal([]byte(e.Kubectl("get", "prometheusrule/"+name, "--output=jsonpath={.spec}")), &rule))
	e.Must(yaml.Unmarshal([]byte(readText(t, chart+"/monitoring/alerts.yaml")), &alerts))
	e.Must(e.Get(name+"-dashboard", &dashboard))
	if len(rule.Groups) == 0 || !cmp.Equal(rule, alerts) || dashboard.Data["ballast.json"] != readText(t, chart+"/monitoring/dashboard.json") {
		t.Errorf("the alerts or the dashboard are not those of monitoring/: %s", cmp.Diff(alerts, rule))
	}

	certificate := func() string {
		return e.Kubectl("get", "secret/"+name+"-webhook", `--output=jsonpath={.data.tls\.crt}`)
	}
	before := certificate()
	e.Shell(helm + "upgrade " + release + ",replicas=1")
	if certificate() != before {
		t.Error("the upgrade has replaced the webhook's certificate")
	}
	wantRefusal()

	e.Shell(helm + "uninstall --wait " + e.Namespace)
	p.waitServing()
	e.StartOperator()
	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
}
