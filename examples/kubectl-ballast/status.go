package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

type clusterStatus struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	verdict
	Components []componentStatus `json:"components"`
	Notes      []string          `json:"notes,omitempty"`
}

type componentStatus struct {
	topology.ComponentStatus
	Engine  string         `json:"engine,omitempty"`
	Members []memberStatus `json:"members"`
}

type memberStatus struct {
	Name string `json:"name"`
	// Role is Primary, Replica, or Claimant for a member that reports primary but does not count as
	// the primary.
	Role  string `json:"role,omitempty"`
	Ready bool   `json:"ready"`
	State string `json:"state"`
	// Health is the engine's word on the member's copy of the data. It is empty if the engine has none.
	Health string `json:"health,omitempty"`
	// Lag is in the engine's own unit.
	Lag      *int64 `json:"lag,omitempty"`
	Restarts int32  `json:"restarts"`
	Node     string `json:"node,omitempty"`
	// NodeState is Unreachable, Draining, Cordoned or empty.
	NodeState string `json:"nodeState,omitempty"`
}

const (
	stateReady = "Ready"
	stateNoPod = "NoPod"
	healthGood = "Good"
)

func (a *app) statusCommand() *cobra.Command {
	var everywhere bool
	cmd := &cobra.Command{
		Use:               "status [CLUSTER...]",
		Short:             "Show components, members, roles, health, lag and nodes",
		Long:              "Show the named clusters, or all in the namespace. The exit code is the worst of theirs.",
		ValidArgsFunction: a.completeCluster,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.status(cmd.Context(), args, everywhere) },
	}
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "Show the clusters of every namespace")
	return cmd
}

func (a *app) status(ctx context.Context, names []string, everywhere bool) error {
	if everywhere && len(names) > 0 {
		return exitf(exitUsage, "give either names or --all-namespaces")
	}
	s, err := a.session()
	if err != nil {
		return err
	}
	clusters, err := lo.MapErr(names, func(name string, _ int) (*v1alpha1.Cluster, error) { return s.cluster(ctx, name) })
	if len(names) == 0 {
		var all []v1alpha1.Cluster
		all, err = s.clusters(ctx, lo.Ternary(everywhere, "", s.namespace))
		clusters = lo.ToSlicePtr(all)
	}
	if err != nil {
		return err
	}
	all, worst := []clusterStatus{}, 0
	for _, c := range clusters {
		snap, err := s.observe(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", subject(c), err)
		}
		all, worst = append(all, statusOf(snap)), max(worst, verdictOf(c).code)
	}
	err = a.report(items[clusterStatus]{all}, func() {
		if len(all) == 0 {
			a.err.line(plain, "There is no cluster in %s.", lo.Ternary(everywhere, "any namespace", "namespace "+s.namespace))
		}
		for i, c := range all {
			if i > 0 {
				a.out.line(plain, "")
			}
			c.print(a.out)
		}
	})
	return cmp.Or(err, exitWith(worst))
}

// statusOf combines the status that the operator reported with the current state of the members.
func statusOf(s snapshot) clusterStatus {
	out := clusterStatus{Namespace: s.owner.Namespace, Name: s.owner.Name, verdict: verdictOf(s.owner), Notes: s.probeFailures()}
	if conditions := s.owner.Status.Conditions; meta.IsStatusConditionTrue(conditions, topology.ConditionWarning) {
		out.Notes = append(out.Notes, meta.FindStatusCondition(conditions, topology.ConditionWarning).Message)
	}
	for _, counts := range s.next.Status.Components {
		spec, _ := lo.Find(s.owner.Spec.Components, func(c topology.Component) bool { return c.Name == counts.Name })
		c := componentStatus{ComponentStatus: counts, Engine: spec.Engine}
		group := s.forecast.Groups[c.Name]
		// Only the operator knows its own template, and it may reach members that the plugin cannot.
		if reported, ok := lo.Find(s.owner.Status.Components, func(t topology.ComponentStatus) bool { return t.Name == c.Name }); ok && out.Phase != unobserved {
			c.Updated = reported.Updated
			if slices.ContainsFunc(group.Members, func(m ha.Member) bool { return m.Report.Err != "" }) {
				c.Primary = cmp.Or(c.Primary, reported.Primary)
			}
		}
		members := slices.Clone(group.Members)
		names := topology.Names{Cluster: s.owner.Name, Component: c.Name}
		for ordinal := range lo.Ternary(s.owner.Spec.Stopped || s.invalid() != nil, 0, c.Replicas) {
			if _, exists := group.Member(names.Member(ordinal)); !exists {
				members = append(members, ha.Member{Name: names.Member(ordinal), Ordinal: ordinal})
			}
		}
		slices.SortFunc(members, func(a, b ha.Member) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
		c.Members = lo.Map(members, func(m ha.Member, _ int) memberStatus { return describeMember(m, s.pod(m.Name), c.Primary) })
		out.Components = append(out.Components, c)
	}
	return out
}

func describeMember(m ha.Member, pod *corev1.Pod, primary string) memberStatus {
	if pod == nil {
		return memberStatus{Name: m.Name, State: stateNoPod}
	}
	out := memberStatus{Name: m.Name, Role: string(m.Report.Role), Ready: m.Ready, State: "NotReady", Health: healthOf(m), Lag: m.Report.Lag, Node: pod.Spec.NodeName, NodeState: nodeState(m.Node)}
	switch {
	case m.Name == primary && m.Ready:
		out.Role = string(ha.Primary)
	case m.Name != primary && m.Report.Role == ha.Primary:
		out.Role = "Claimant"
	}
	trouble := ""
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		out.Restarts += c.RestartCount
		trouble = cmp.Or(trouble, lo.FromPtr(c.State.Waiting).Reason)
	}
	switch {
	case m.Terminating:
		out.State = "Terminating"
	case m.Ready && m.Report.Role != ha.Primary && m.Report.Following == ha.No:
		out.State = "NotReplicating"
	case m.Ready:
		out.State = stateReady
	case pod.Spec.NodeName == "":
		out.State = "Unscheduled"
	case trouble != "":
		out.State = trouble
	}
	return out
}

func healthOf(m ha.Member) string {
	switch r := m.Report; {
	case r.Copying:
		return "Copying"
	case r.HasData == ha.No:
		return "Empty"
	case !m.Up():
		return "Down"
	case m.VolumeTerminating:
		return "VolumeTerminating"
	case r.Err != "":
		return "Unconfirmed"
	case r.Role != ha.Primary && r.Following == ha.No:
		return "NotReplicating"
	case r.InSync == ha.No:
		return "Lagging"
	case r.HasData == ha.Yes || r.Following == ha.Yes || r.Serving == ha.Yes:
		return healthGood
	default:
		return ""
	}
}

func nodeState(node *corev1.Node) string {
	switch retiring, _ := (ha.Policy{}).Retiring(node); {
	case node == nil:
		return ""
	case slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	}):
		return "Unreachable"
	case retiring != "":
		return "Draining"
	case node.Spec.Unschedulable:
		return "Cordoned"
	default:
		return ""
	}
}

func (c clusterStatus) print(out printer) {
	out.line(c.tone(), "%s/%s: %s", c.Namespace, c.Name, c.Phase)
	out.block(plain, "  ", c.Message)
	components := []row{{heading, []string{"COMPONENT", "ENGINE", "READY", "UPDATED", "PRIMARY"}}}
	members := []row{{heading, []string{"MEMBER", "ROLE", "STATE", "HEALTH", "LAG", "RESTARTS", "NODE"}}}
	for _, component := range c.Components {
		components = append(components, row{plain, []string{
			component.Name, cmp.Or(component.Engine, "generic"), fmt.Sprintf("%d/%d", component.Ready, component.Replicas),
			strconv.Itoa(int(component.Updated)), cmp.Or(component.Primary, "-"),
		}})
		for _, m := range component.Members {
			lag, node := "-", cmp.Or(m.Node, "-")
			if m.Lag != nil {
				lag = strconv.FormatInt(*m.Lag, 10)
			}
			if m.NodeState != "" {
				node += " (" + m.NodeState + ")"
			}
			members = append(members, row{
				lo.Ternary(m.State == stateReady && cmp.Or(m.Health, healthGood) == healthGood, plain, notable),
				[]string{m.Name, cmp.Or(m.Role, "-"), m.State, cmp.Or(m.Health, "-"), lag, strconv.Itoa(int(m.Restarts)), node},
			})
		}
	}
	for _, rows := range [][]row{components, members} {
		if len(rows) > 1 {
			out.line(plain, "")
			out.table("", rows)
		}
	}
	printNotes(out, c.Notes)
}
