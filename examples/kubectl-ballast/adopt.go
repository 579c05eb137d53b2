package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// genericEngine stands for none.
const genericEngine = "generic"

type adoptFlags struct{ engine, name, container string }

func (a *app) adoptCommand() *cobra.Command {
	var f adoptFlags
	cmd := &cobra.Command{
		Use:   "adopt statefulset/NAME",
		Short: "Print a Cluster that takes over a running StatefulSet",
		Long: `Print a Cluster that takes over a running StatefulSet, with no pod restarted. Nothing is written.

The Cluster goes to standard output. What applying it will do, and what stands in the way, go to standard error.`,
		Example:           "  kubectl ballast adopt statefulset/pg --engine patroni >pg.yaml",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.adopt(cmd.Context(), args[0], f) },
	}
	choiceFlag(cmd, &f.engine, "engine", "", "What the members run", "patroni", "zookeeper", "minio", genericEngine)
	utilruntime.Must(cmd.MarkPersistentFlagRequired("engine"))
	cmd.Flags().StringVar(&f.name, "name", "", "The Cluster's name (default the StatefulSet's)")
	cmd.Flags().StringVarP(&f.container, "container", "c", "", "The container that runs the engine (default the first that mounts a PVC)")
	return cmd
}

// finding is something that a person should know before an adoption.
type finding struct {
	text string
	// blocks says that it must be dealt with first.
	blocks bool
}

func (a *app) adopt(ctx context.Context, target string, f adoptFlags) error {
	kind, name, _ := strings.Cut(target, "/")
	if !slices.Contains([]string{"statefulset", "statefulsets", "sts"}, strings.TrimSuffix(strings.ToLower(kind), ".apps")) || name == "" {
		return exitf(exitUsage, "%q is not statefulset/NAME", target)
	}
	s, err := a.session()
	if err != nil {
		return err
	}
	var set appsv1.StatefulSet
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, &set); err != nil {
		return err
	}
	if managed := set.Labels[topology.ClusterLabel]; managed != "" {
		return fmt.Errorf("statefulset/%s belongs to the cluster %s already", name, managed)
	}
	component, findings, err := s.describe(ctx, &set, f)
	if err != nil {
		return err
	}
	owner := &v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: clusterKind.GroupVersion().String(), Kind: clusterKind.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: cmp.Or(f.name, name)},
		Spec:       topology.Spec{TerminationPolicy: topology.Halt, Components: []topology.Component{component}},
	}
	steps, obstacles, err := s.foresee(ctx, owner)
	if err == nil {
		err = a.printCluster(owner)
	}
	if err != nil {
		return err
	}
	findings = slices.Concat(obstacles, findings, helmFindings(&set), s.zalandoFindings(ctx, &set))
	return a.explainAdoption(component, steps, findings)
}

// foresee plans for a Cluster that has yet to be applied.
func (s *session) foresee(ctx context.Context, owner *v1alpha1.Cluster) (steps []lifecycle.ForecastStep, obstacles []finding, err error) {
	if err := s.client.Get(ctx, client.ObjectKeyFromObject(owner), &v1alpha1.Cluster{}); err == nil {
		obstacles = append(obstacles, finding{"A Cluster named " + owner.Name + " exists, and applying this one would replace its spec. Choose another with --name.", true})
	}
	applied := owner.DeepCopy()
	applied.UID, applied.Generation = "preview", 1
	snap, err := s.observe(ctx, applied)
	for _, w := range snap.next.Waits {
		if w.Blocked {
			obstacles = append(obstacles, finding{strings.TrimSpace(w.Message + ". " + w.Remedy), true})
		}
	}
	if snap.restricted {
		obstacles = append(obstacles, finding{text: "You may not read Secrets, so the operator may find more in the way."})
	}
	return snap.forecast.Steps, obstacles, err
}

func (a *app) printCluster(c *v1alpha1.Cluster) error {
	if a.output == "json" {
		return a.out.json(c, "  ")
	}
	text, err := yaml.Marshal(c) // it escapes control characters
	if err == nil {
		_, err = a.out.to.Write(text)
	}
	return err
}

func (a *app) explainAdoption(c topology.Component, steps []lifecycle.ForecastStep, findings []finding) error {
	a.err.line(heading, "Nothing has been changed. Once you apply this Cluster:")
	a.err.table("  ", lo.Map(steps, func(s lifecycle.ForecastStep, _ int) row { return actionRow("", s.Action) }))
	if !slices.ContainsFunc(steps, func(s lifecycle.ForecastStep) bool { return s.Risk != plan.Safe }) {
		a.err.line(plain, "  No pod restarts.")
	}
	a.err.line(plain, "  The operator keeps the PodDisruptionBudget %s. The Services, Secrets and RBAC stay yours.", cmp.Or(c.Names.PodDisruptionBudget, c.Names.StatefulSet))
	a.err.line(plain, "  Until the template first changes, adopt.handBack undoes it all.")

	obstacles, notes := lo.FilterReject(findings, func(f finding, _ int) bool { return f.blocks })
	for _, list := range []struct {
		title    string
		tone     tone
		findings []finding
	}{{"Note:", notable, notes}, {"In the way:", bad, obstacles}} {
		if len(list.findings) > 0 {
			a.err.section(list.title)
		}
		for _, f := range list.findings {
			a.err.block(list.tone, "  ", f.text)
		}
	}
	return exitWith(lo.Ternary(len(obstacles) > 0, exitBlocked, 0))
}
