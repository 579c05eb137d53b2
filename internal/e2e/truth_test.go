package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

func (p *postgres) editComponent(patch string) {
	p.Helper()
	p.Step("edit %s", patch)
	p.Must(p.Client.Patch(p.Context(), p.Object(), withEdit(p.Cluster, "c:"+patch)))
}

func TestLabAnotherStorageClassIsNamedAndCanBeUndone(t *testing.T) {
	p := newPostgres(t, replicas(1))
	p.editComponent(`{"storage":null,"volumes":[{"name":"data","size":"1Gi","storageClassName":"absent"}]}`)
	p.Wait("Warning", "StorageClassDiffers")
	p.Wait("Ready", "")
	p.editComponent(`{"replicas":2}`)
	p.waitUnwarned()
}

func TestLabOthersFieldsOfAServiceSurviveAnEdit(t *testing.T) {
	p := newPostgres(t, replicas(1), func(s *topology.Spec) {
		s.Components[0].Services = []topology.Service{{Name: "public", Type: corev1.ServiceTypeNodePort}}
	})
	const name = workload + "-public"
	want := func(text string) {
		t.Helper()
		p.Wait("Ready", "")
		if got := p.Kubectl("get", "service", name, "-o", "jsonpath={.spec.type} {.spec.loadBalancerSourceRanges} {.spec.loadBalancerClass} {.metadata.labels.tier}"); got != text {
			t.Fatalf("the Service has %q, want %q", got, text)
		}
	}
	p.operator.Kill()
	p.Kubectl("patch", "service", name, "-p", `{"spec":{"type":"LoadBalancer","loadBalancerClass":"example.com/lb","loadBalancerSourceRanges":["10.0.0.0/8"]}}`)
	p.editComponent(`{"services":[{"name":"public","type":"LoadBalancer","annotations":{"a":"b"}}]}`)
	p.operator.Start()
	want(`LoadBalancer ["10.0.0.0/8"] example.com/lb `)
	p.editComponent(`{"services":[{"name":"public","type":"LoadBalancer","labels":{"tier":"db"},"loadBalancerSourceRanges":["10.1.0.0/16"]}]}`)
	want(`LoadBalancer ["10.1.0.0/16"] example.com/lb db`)
	p.editComponent(`{"services":[{"name":"public"}]}`)
	want("ClusterIP   ")
}

func TestLabAWriteThatAWebhookKeepsFailingIsBlocked(t *testing.T) {
	p := newPostgres(t, replicas(1))
	hook := fmt.Sprintf(`{"apiVersion":"admissionregistration.k8s.io/v1","kind":"ValidatingWebhookConfiguration","metadata":{"name":%q},"webhooks":[{
		"name":"down.example.com","admissionReviewVersions":["v1"],"sideEffects":"None","clientConfig":{"service":{"namespace":%[1]q,"name":"absent"}},
		"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":%[1]q}},
		"rules":[{"apiGroups":[""],"apiVersions":["v1"],"resources":["services"],"operations":["CREATE"]}]}]}`, p.Namespace)
	p.Shell("echo '" + hook + "' | kubectl create -f -")
	mend := func() { p.Kubectl("delete", "validatingwebhookconfiguration", p.Namespace, "--ignore-not-found") }
	t.Cleanup(mend)
	p.Eventually("the webhook to apply", func() error {
		trial := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "trial"}, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}
		return lo.Validate(p.Client.Create(p.Context(), trial, client.DryRunAll) != nil, "it does not")
	})

	p.Spec.ProgressDeadline = &metav1.Duration{Duration: 20 * time.Second}
	p.editComponent(`{"services":[{"name":"public"}]}`)
	if blocked := p.Wait("Blocked", "WriteFailed"); !strings.Contains(blocked.Message, "down.example.com") {
		t.Error("the message lacks the server's answer")
	}
	mend()
	p.waitUnwarned()
}

func TestLabAnOutageIsTheHeadlineOfARollout(t *testing.T) {
	p := newPostgres(t, quick, replicas(2))
	primary := p.primary()
	p.editComponent(`{"template":{"spec":{"nodeSelector":{"disk":"absent"}}}}`)
	p.waitUnready(member(1 - ordinalOf(primary)))
	p.Eventually("the replica to be replaced", func() error {
		return lo.Validate(slices.ContainsFunc(p.Pods(), func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" }), "every pod has a node")
	})
	p.Kubectl("delete", "pod", primary)
	p.Eventually("the outage to lead the message", func() error {
		ready := meta.FindStatusCondition(p.Owner().Status.Conditions, "Ready")
		return lo.Validate(strings.HasPrefix(ready.Message, workload+" has no primary") && ready.Reason != "Updating", "%s: %s", ready.Reason, ready.Message)
	})
}

func TestLabSomebodysPVCIsNotToBeDeleted(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Must(e.Client.Create(e.Context(), &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data-" + member(0)}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}))
	p := applyPostgres(e, e.StartOperator(), replicas(1))
	blocked := p.Wait("Blocked", "NameTaken")
	if !strings.Contains(blocked.Message, "It may hold data") || strings.Contains(blocked.Message, "Delete it") {
		t.Fatal("the remedy may destroy data")
	}
	p.Shell(p.Remedy(blocked, "label"))
	p.Shell(p.Remedy(blocked, "annotate"))
	p.waitServing()
}

func TestLabWhatIsRestoredByHandIsNotGuessedAt(t *testing.T) {
	p := newPostgres(t, quick, replicas(2))
	primary := member(1 - ordinalOf(p.primary()))
	p.Annotate("ballast.dev/switchover", primary)
	p.Eventually("the switchover", func() error { return p.leads(primary) })
	p.stop(p.waitServing())

	p.Step("the record and Patroni's state are lost, and the internal Secret comes back from a vault")
	var secret corev1.Secret
	p.Must(p.Get(workload+"-internal", &secret))
	p.operator.Kill()
	p.Kubectl("delete", "configmap/"+record, "configmap/"+workload+"-leader", "configmap/"+workload+"-config", "secret/"+secret.Name)
	p.Must(p.Client.Create(p.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secret.Name}, Data: secret.Data}))
	p.operator.Start()
	p.SetStopped(false)
	p.Shell(strings.Replace(p.Remedy(p.Wait("Blocked", "RecordMissing"), "start-from=MEMBER@"), "MEMBER", primary, 1))
	p.wantPrimary(primary)
}

func TestLabThePluginsPlanComesTrue(t *testing.T) {
	p := newPostgres(t, replicas(2), func(s *topology.Spec) { s.ProgressDeadline = &metav1.Duration{Duration: 15 * time.Second} })
	k := installPlugin(p.Env)
	p.Wait("Ready", "")
	p.Consistently("the cluster to be quiet for longer than its deadline", 17*time.Second, func() error { return p.Is("Ready", "") })

	if out := k.run(0, "plan -f -", editedFile(p.Cluster, newRelease)); strings.Contains(out, "Blocked") || strings.Contains(out, "managed-as") {
		t.Error("the plan has what would not happen")
	}
	file := editedFile(p.Cluster, func(s *topology.Spec) { s.Components[0].Env, s.Components[0].Replicas = nil, nil })
	k.run(5, "plan --server-side --fail-on change -f -", file, "replicas")
	k.kubectl(0, file, "apply", "--server-side", "-n", k.Namespace, "-f", "-")
	if got := p.Owner().Spec.Components[0].Size(); got != 1 {
		t.Errorf("a scale-in was planned, and the spec has %d replicas", got)
	}
}
