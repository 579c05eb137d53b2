package main

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func (d *demo) heading(title string) { fmt.Fprintf(d.out, "\n== %s ==\n", title) }

// printPlan prints a plan with the simulated time, unless it repeats the one before.
func (d *demo) printPlan(_ client.Object, p plan.Plan) {
	if text := p.String(); text != d.lastPlan {
		d.lastPlan = text
		fmt.Fprintf(d.out, "\n[%s] %s", d.env.Now().Sub(d.began), text)
	}
}

// printComponents summarizes a step. The writes come from a simulated client that writes
// continuously.
func (d *demo) printComponents(outcome string) {
	fmt.Fprintf(d.out, "\n%s.\n", outcome)
	for _, c := range d.cluster.Status.Components {
		fmt.Fprintf(d.out, "  %s: %d of %d ready", c.Name, c.Ready, c.Replicas)
		if c.Primary != "" {
			names := topology.Names{Cluster: d.cluster.Name, Component: c.Name}
			acknowledged, lost := d.env.System(d.cluster.Namespace, names.Workload()).Writes()
			fmt.Fprintf(d.out, ", primary %s, %d simulated writes acknowledged, %d lost", c.Primary, acknowledged, lost)
		}
		fmt.Fprintln(d.out)
	}
}

// printRemains lists what the termination policy has kept.
func (d *demo) printRemains() error {
	var kept []string
	for _, kind := range []string{"PersistentVolumeClaim", "Secret", "ConfigMap", "Endpoints", "Service"} {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind + "List"))
		if err := d.client.List(d.ctx, &list, client.MatchingLabels{topology.ClusterLabel: d.cluster.Name}); err != nil {
			return err
		}
		for _, obj := range list.Items {
			kept = append(kept, "\n  "+kind+"/"+obj.Name)
		}
	}
	what := " nothing."
	if len(kept) > 0 {
		what = ":" + strings.Join(kept, "")
	}
	fmt.Fprintf(d.out, "\nDeleted. The termination policy %s keeps%s\n", cmp.Or(d.cluster.Spec.TerminationPolicy, topology.Halt), what)
	return nil
}
