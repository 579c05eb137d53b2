package main

import (
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/topology"
)

func TestAdopt(t *testing.T) {
	w, set := newWorld(t, ""), &appsv1.StatefulSet{}
	text, err := os.ReadFile("testdata/chart.yaml")
	w.must(err)
	w.must(yaml.UnmarshalStrict(text, set))
	w.must(w.client.Create(t.Context(), set))
	var pdb *policyv1.PodDisruptionBudget
	for _, name := range []string{"chart", "spare"} {
		pdb = &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: set.Spec.Selector}}
		w.must(w.client.Create(t.Context(), pdb))
	}
	w.env.Settle()
	var before corev1.PodList
	w.must(w.client.List(t.Context(), &before))

	const adopt = "adopt sts/shop --engine generic"
	w.run(exitUsage, "adopt deployment/shop --engine generic", "")
	w.run(exitUsage, adopt+" -c other", "")
	w.run(1, "adopt sts/other --engine generic", "")
	w.run(exitBlocked, adopt, "")
	w.must(w.client.Delete(t.Context(), pdb))
	transcript := w.transcript.String()
	w.apply(w.run(0, adopt, ""))
	w.env.Settle()
	if !meta.IsStatusConditionTrue(w.owner().Status.Conditions, topology.ConditionReady) || w.pods()[0].UID != before.Items[0].UID {
		t.Errorf("it should be Ready, on the pods that it had: %+v", w.owner().Status)
	}

	w.transcript.Reset() // the second Cluster is the same as the first
	w.transcript.WriteString(strings.ReplaceAll(transcript, string(set.UID), "UID"))
	w.run(1, adopt, "")
	w.golden()
}
