package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// mistakenEdits are merge patches of the spec, or with "c:" in front, of its first component.
var mistakenEdits = []string{
	`{"terminationPolicy":"Delte"}`,
	`{"cordonPolicy":"Move"}`,
	`{"progressDeadline":"ten minutes"}`,
	`{"progressDeadline":"-5m"}`,
	`{"components":[]}`,
	`{"maintenanceWindows":[{"days":["Caturday"],"start":"02:00","duration":"1h"}]}`,
	`{"maintenanceWindows":[{"start":"25:00","duration":"1h"}]}`,
	`{"maintenanceWindows":[{"start":"02:00","duration":"5s"}]}`,
	`{"maintenanceWindows":[{"start":"02:00","duration":"1h","timeZone":"Europe/Berln"}]}`,
	`{"images":{"mirrors":[{"from":"docker.io","to":"https://mirror.example.com"}]}}`,
	`{"images":{"pins":[{"image":"db:1","digest":"abc"}]}}`,
	`c:{"replicas":0}`,
	`c:{"replicas":-1}`,
	`c:{"replicas":5000}`,
	`c:{"replicas":11}`,
	`c:{"name":"Postgres"}`,
	`c:{"name":"a-name-that-is-much-too-long-for-the-label-of-a-revision"}`,
	`c:{"engine":"zookeeper"}`,
	`c:{"engine":"patorni"}`,
	`c:{"engine":null}`,
	`c:{"image":null}`,
	`c:{"image":"db 1"}`,
	`c:{"image":"Example.com/DB:1"}`,
	`c:{"storage":"512Mi"}`,
	`c:{"storage":"1 GB"}`,
	`c:{"storage":null}`,
	`c:{"dependsOn":["cache"]}`,
	`c:{"dependsOn":["postgres"]}`,
	`c:{"ports":[{"name":"metrics","port":99999}]}`,
	`c:{"ports":[{"name":"api","port":8008}]}`,
	`c:{"services":[{"name":"public","type":"Loadbalancer"}]}`,
	`c:{"services":[{"name":"public","loadBalancerSourceRanges":["10.0.0.0/8"]}]}`,
	`c:{"files":[{"path":"etc/a.conf"}]}`,
	`c:{"files":[{"path":"/etc/a.conf","content":"$(BALLAST_HOTS)"}]}`,
	`c:{"hooks":[{"event":"AfterCreate","command":[]}]}`,
	`c:{"resources":{"requests":{"memory":"1Gi"}}}`,
	`c:{"template":{"spec":{"nodeSelecter":{"disk":"ssd"}}}}`,
	`c:{"parameters":{"ttl":5}}`,
	`c:{"parameters":{"dcs":"endpoints"}}`,
	`c:{"parameters":{"synchronus_mode":true}}`,
	`c:{"parameters":{"pg_hba":["host all all 10.0.0.1 md5"]}}`,
	`c:{"parameters":{"postgresql":{"work_mem":"16mb"}}}`,
	`c:{"parameters":{"postgresql":{"max_conections":200}}}`,
	`c:{"restartOn":[{"kind":"Secret","name":"absent"}]}`,
}

// withEdit returns a JSON patch that sets the spec to the first one, with an edit.
func withEdit(c *harness.Cluster, edit string) client.Patch {
	if ofComponent, is := strings.CutPrefix(edit, "c:"); is {
		edit = fmt.Sprintf(`{"components":[%s]}`, lo.Must(jsonpatch.MergePatch(lo.Must(json.Marshal(c.Spec.Components[0])), []byte(ofComponent))))
	}
	spec := lo.Must(jsonpatch.MergePatch(lo.Must(json.Marshal(c.Spec)), []byte(edit)))
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"replace","path":"/spec","value":%s}]`, spec))
}

func TestLabMistakenEditsAreRefusedOrNamed(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	o, enableWebhook := e.StartOperatorWithWebhook()
	p := applyPostgres(e, o, replicas(1))
	p.waitServing()
	admitted := func(edit string, _ int) bool {
		err := p.Client.Patch(p.Context(), p.Object(), withEdit(p.Cluster, edit), client.DryRunAll)
		if err != nil && !apierrors.IsInvalid(err) {
			t.Fatalf("%s: %v", edit, err)
		}
		return err == nil
	}
	awaitWebhook := func(on bool) {
		p.Eventually("the API server to notice the webhook's configuration", func() error {
			return lo.Validate(admitted(`c:{"engine":"patorni"}`, 0) != on, "it has not")
		})
	}

	pastTheCRD := lo.Filter(mistakenEdits, admitted)
	disableWebhook := enableWebhook()
	awaitWebhook(true)
	pastTheWebhook := lo.Filter(mistakenEdits, admitted)
	byCRD, byBoth := len(mistakenEdits)-len(pastTheCRD), len(mistakenEdits)-len(pastTheWebhook)
	t.Logf("of %d edits, the CRD refuses %d, and with the webhook %d; these pass: %q", len(mistakenEdits), byCRD, byBoth, pastTheWebhook)
	if byCRD < 12 || byBoth < 30 || !admitted(`c:{"replicas":2}`, 0) {
		t.Error("too few are refused, or a good edit is")
	}

	disableWebhook()
	awaitWebhook(false)
	for _, edit := range pastTheCRD {
		p.Step("%s", edit)
		p.Must(p.Client.Patch(p.Context(), p.Object(), withEdit(p.Cluster, edit)))
		p.Eventually("the status to name the mistake", func() error {
			return lo.Ternary(p.Is("Blocked", "") == nil, nil, p.Is("Warning", ""))
		})
		p.Must(p.Client.Patch(p.Context(), p.Object(), withEdit(p.Cluster, `{}`)))
		p.waitUnwarned()
	}

	p.Step("an object that is stored with an error can be edited and deleted under the webhook")
	p.Must(p.Client.Patch(p.Context(), p.Object(), withEdit(p.Cluster, `c:{"dependsOn":["cache"]}`)))
	enableWebhook()
	awaitWebhook(true)
	p.Patch(`{"spec":{"cordonPolicy":"Switchover"}}`)
	p.Delete(metav1.DeletePropagationBackground)
	p.WaitDeleted()
}

// waitUnwarned waits until the cluster is Ready with no warning.
func (p *postgres) waitUnwarned() {
	p.Helper()
	p.Eventually("Ready with no warning", func() error {
		if p.Is("Warning", "") == nil {
			return errors.New(meta.FindStatusCondition(p.Owner().Status.Conditions, "Warning").Message)
		}
		return p.Is("Ready", "")
	})
}
