package main

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// request is a command that sets one of the annotations that the operator acts on once.
type request struct {
	use, short, key string
	// what is the verb that precedes the target in messages, such as "restart".
	what string
	// targets lists what the second argument may be.
	targets func(*v1alpha1.Cluster) []string
	// implied returns the target if none is given.
	implied func(snapshot) (string, error)
	// destroys says which data is lost, with %s for the target. Such a request includes the data's
	// identity.
	destroys string
	// before is put in front of the value.
	before string
	// failure is the warning that says that it was carried out, and has failed.
	failure plan.Reason
}

func (a *app) requestCommands() []*cobra.Command {
	return lo.Map([]request{
		{
			use: "restart CLUSTER [COMPONENT|MEMBER]", short: "Restart members as a rollout does", key: topology.RestartAnnotation,
			what: "restart", targets: componentsAndMembers, implied: func(snapshot) (string, error) { return "", nil },
		},
		{
			use: "switchover CLUSTER [COMPONENT|MEMBER]", short: "Make a member the primary, or choose the best candidate", key: topology.SwitchoverAnnotation,
			what: "switch over", targets: componentsAndMembers, implied: onlyComponentWithPrimary,
		},
		{
			use: "rebuild CLUSTER MEMBER", short: "Give a replica new volumes, so that it copies the data again", key: topology.RebuildAnnotation,
			what: "rebuild", targets: members, destroys: "This deletes the volumes of %s.",
		},
		{
			use: "move CLUSTER MEMBER", short: "Give a member new volumes on another node", key: topology.MoveAnnotation,
			what: "move", targets: members, destroys: "This deletes the volumes of %s.",
		},
		{
			use: "accept-upgrade CLUSTER COMPONENT", short: "Give up the way back from a major upgrade", key: topology.AcceptUpgradeAnnotation,
			what: "accept the upgrade of", targets: components, destroys: "This destroys the data that %s had before its upgrade.",
		},
		{
			use: "revert-upgrade CLUSTER COMPONENT", short: "Go back to the data from before a major upgrade", key: topology.RevertUpgradeAnnotation,
			what: "revert the upgrade of", targets: components, destroys: "Every write to %s since its upgrade will be lost.",
		},
		{
			use: "start-from CLUSTER MEMBER", short: "Start from a member other than the last primary", key: topology.StartFromAnnotation,
			what: "start from", targets: members, destroys: "Writes that never reached %s will be lost.",
		},
		{
			use: "reinitialize CLUSTER COMPONENT", short: "Destroy a component's data, and start it empty", key: topology.ReinitializeAnnotation,
			what: "reinitialize", targets: components, destroys: "This destroys all data of %s.",
		},
		{
			use: "take-backup CLUSTER [COMPONENT]", short: "Take a full backup now", key: topology.TakeBackupAnnotation,
			what: "back up", targets: components, implied: onlyBackedUp, failure: plan.BackupFailed,
		},
		{
			use: "test-restore CLUSTER [COMPONENT]", short: "Restore the latest state on a scratch volume", key: topology.TestRestoreAnnotation,
			what: "test a restore of", targets: components, implied: onlyBackedUp, failure: plan.RestoreTestFailed,
		},
		{use: "rotate CLUSTER COMPONENT/SECRET", short: "Replace a component's credentials or its ca", key: topology.RotateAnnotation, what: "rotate", targets: rotatable},
		{use: "rerun-hook CLUSTER COMPONENT/EVENT", short: "Run a failed or a once-only hook again", key: topology.RerunHookAnnotation, what: "rerun", targets: hooks},
		{use: "skip-hook CLUSTER COMPONENT/EVENT", short: "Continue as if a hook had succeeded", key: topology.SkipHookAnnotation, what: "skip", targets: hooks},
	}, func(r request, _ int) *cobra.Command {
		return a.operationCommand(&cobra.Command{Use: r.use, Short: r.short, Args: argumentsAsInUse, ValidArgsFunction: a.completeArguments(r.targets)}, r.operation)
	})
}

func (a *app) upgradeCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use: "upgrade CLUSTER COMPONENT", Short: "Convert a component's data to another major version",
		Args: argumentsAsInUse, ValidArgsFunction: a.completeArguments(components),
	}
	cmd.Flags().StringVar(&to, "to", "", "The major version, such as 15. The image must have it and the present one")
	lo.Must0(cmd.MarkFlagRequired("to"))
	return a.operationCommand(cmd, func(live snapshot, args []string) (operation, error) {
		return request{
			use: cmd.Use, key: topology.UpgradeAnnotation, what: "upgrade", targets: components, before: to + "@",
			destroys: "This stops %s, converts its data, and deletes the volumes of all replicas but one.",
		}.operation(live, args)
	})
}

// argumentsAsInUse checks the number of arguments against the usage line, where those in brackets
// are optional.
func argumentsAsInUse(cmd *cobra.Command, args []string) error {
	want := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) > len(want):
		return fmt.Errorf("unexpected argument %q; the usage is %s", args[len(want)], cmd.Use)
	case len(args) < len(want) && !strings.HasPrefix(want[len(args)], "["):
		return fmt.Errorf("%s is missing; the usage is %s", want[len(args)], cmd.Use)
	default:
		return nil
	}
}

func (r request) operation(live snapshot, args []string) (operation, error) {
	target, err := r.target(live, args)
	if err != nil {
		return operation{}, err
	}
	if r.key == topology.SwitchoverAnnotation && live.pod(target) != nil {
		r.what += " to"
	}
	o := operation{what: r.what + " " + lo.CoalesceOrEmpty(target, "every member"), request: r.key, failure: r.failure}
	value := target
	if r.destroys != "" {
		o.destroys = fmt.Sprintf(r.destroys, target)
		if value, err = withIdentity(live, target); err != nil {
			return operation{}, err
		}
	}
	value = r.before + value + "#" + rand.Text()[:8] // each value is acted on once
	o.edit = func(c *v1alpha1.Cluster) { c.Annotations[r.key] = value }
	return o, nil
}

func (r request) target(live snapshot, args []string) (string, error) {
	if len(args) == 0 {
		return r.implied(live)
	}
	known := r.targets(live.owner)
	wanted := strings.TrimPrefix(args[0], "pod/")
	if name, found := lo.Find(known, func(name string) bool { return strings.EqualFold(name, wanted) }); found {
		return name, nil
	}
	// The record may know more than the spec: a member that is leaving, or the hook of a removed component.
	component, event, _ := strings.Cut(wanted, "/")
	_, recorded := live.forecast.Groups[component]
	leaving := r.key != topology.ReinitializeAnnotation && live.pod(wanted) != nil // the planner refuses it where no member fits
	if leaving || recorded && event == string(topology.BeforeDelete) {
		return wanted, nil
	}
	noun := strings.NewReplacer("[", "", "]", "", "|", " or ", "COMPONENT/EVENT", "hook", "COMPONENT/SECRET", "secret").Replace(strings.Fields(r.use)[2])
	return "", exitf(exitUsage, "%s has no %s %q%s", live.owner.Name, strings.ToLower(noun), args[0],
		lo.CoalesceOrEmpty(didYouMean(wanted, known), "; it has "+lo.CoalesceOrEmpty(lo.Ellipsis(strings.Join(known, ", "), 200), "none")))
}

// withIdentity binds a request to the data that the user is asked to confirm.
func withIdentity(live snapshot, target string) (string, error) {
	workload, _, _ := topology.Ordinal(target)
	byName, isComponent := lo.Find(live.next.Status.Components, func(c topology.ComponentStatus) bool { return c.Name == target })
	byMember, _ := lo.Find(live.next.Status.Components, func(c topology.ComponentStatus) bool {
		return workload == topology.Names{Cluster: live.owner.Name, Component: c.Name}.Workload()
	})
	switch {
	case isComponent && byName.Identity != "":
		return byName.Identity, nil
	case !isComponent && byMember.Identity != "":
		return target + "@" + byMember.Identity, nil
	default:
		return "", exitf(exitBlocked, "%s has no data yet; see %s", target, commandFor(live.owner, "why"))
	}
}

// onlyComponentWithPrimary returns the one component that has a primary, or else the only
// component.
func onlyComponentWithPrimary(live snapshot) (string, error) {
	candidates := lo.FilterMap(live.next.Status.Components, func(c topology.ComponentStatus, _ int) (string, bool) {
		return c.Name, c.Primary != "" || len(live.next.Status.Components) == 1
	})
	if len(candidates) != 1 {
		return "", exitf(exitUsage, "name a member, or one of the components: %s", strings.Join(components(live.owner), ", "))
	}
	return candidates[0], nil
}

func components(c *v1alpha1.Cluster) []string {
	return lo.Map(c.Spec.Components, func(component topology.Component, _ int) string { return component.Name })
}

func members(c *v1alpha1.Cluster) []string {
	const most = 1000 // a live spec may be invalid, and ask for more than there can be
	var names []string
	for _, component := range c.Spec.Components {
		for ordinal := range min(component.Size(), most) {
			names = append(names, topology.Names{Cluster: c.Name, Component: component.Name}.Member(ordinal))
		}
	}
	return names
}

func componentsAndMembers(c *v1alpha1.Cluster) []string { return append(components(c), members(c)...) }

func hooks(c *v1alpha1.Cluster) []string {
	return lo.FlatMap(c.Spec.Components, func(component topology.Component, _ int) []string {
		return lo.Map(component.Hooks, func(h topology.Hook, _ int) string { return component.Name + "/" + string(h.Event) })
	})
}

func rotatable(c *v1alpha1.Cluster) []string {
	return lo.FlatMap(components(c), func(name string, _ int) []string { return []string{name + "/credentials", name + "/ca"} })
}
