// Package children turns what is wanted into writes: it creates the objects that the spec renders, brings
// them back in line when they drift, and prunes those that are no longer wanted.
//
// It runs beside the rules, whatever they have decided, and takes no pod down unless their decision scales
// the StatefulSet so.
package children

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Sync returns the writes for a component's objects. c is the component as the rules' decision leaves it.
func Sync(c snapshot.Component, decided decision.Decision) decision.Decision {
	switch {
	case c.ChangingHands():
		return decision.Pass()
	case c.Contested(): // a repair would only begin a fight
		return keepPDB(c)
	case !decided.WriteTemplate:
		c = c.WithTemplateHeld()
	}
	d := decision.Decision{Waits: rolledBack(c), Warnings: slices.Concat(drainWarnings(c), acceptedDrift(c.Cluster, c.SetRef(), c.SetChange()))}
	for _, o := range c.RenderedObjects() {
		kept := keep(c.Cluster, o, purpose(c, o))
		if c.StartsWithout(o.Ref()) {
			kept.Actions = decision.Alone(kept.Actions...)
		}
		d = d.And(kept).And(awaitAddress(c, o.Ref()))
	}
	d = d.And(keepPDB(c)).And(pullCheck(c)).
		And(secrets(c, decided.Actions)).And(write(amendments(c, decided.Scale)...)).And(staleRoles(c)).And(assignRoles(c)).
		And(spentJobs(c, decided.Jobs)).And(write(decision.Alone(prune(c)...)...)).And(write(surplusPVCs(c)...)).
		And(write(spentVolumeChecks(c)...)).And(write(nodeGuard(c)...)).And(write(WriteSet(c, decided.Scale)...))
	d = d.And(reload(c, slices.Concat(decided.Actions, d.Actions)))
	d = d.And(writeLive(refreshUpstreamLogin(c, slices.Concat(decided.Actions, d.Actions))...))
	d = d.And(write(commonMetadata(c, slices.Concat(decided.Actions, d.Actions))...))
	d = d.And(write(ownerReferences(c, d.Actions)...))
	if decided.Scale == nil && !slices.ContainsFunc(decided.Actions, func(a plan.Action) bool { return a.Risk == plan.Disruptive }) {
		d = d.And(standInForController(c))
	}
	if c.Discarding() {
		return d
	}
	if decided.Scale == nil && len(decided.Actions) == 0 {
		d = d.And(replaceSet(c))
	}
	grown := GrowVolumes(c)
	grown.Actions = slices.DeleteFunc(grown.Actions, func(a plan.Action) bool { return writes(d.Actions, a.Target) })
	return d.And(grown)
}

// write passes with actions: syncing children holds no rule up.
func write(actions ...plan.Action) decision.Decision { return decision.Decision{Actions: actions} }

// writeLive is for actions that must not rest on a cache, although they move no pod.
func writeLive(actions ...plan.Action) decision.Decision {
	return decision.Decision{Actions: actions, Live: len(actions) > 0}
}

// keep creates an object, or brings it back in line. An unmanaged one is left for the Guard rule to report.
func keep(c snapshot.Cluster, want snapshot.Object, purpose string) decision.Decision {
	live := c.Object(want.Ref())
	switch {
	// Without the right to bind any role, the server refuses a binding whose Role it cannot look at yet.
	case !live.Exists() && want.Kind() == objects.RoleBinding:
		return write(decision.Create(decision.StageWorkload, objects.ForCreate(want.Copy()), plan.CreateObject, purpose))
	case !live.Exists():
		return write(decision.Create(decision.StageChildren, objects.ForCreate(want.Copy()), plan.CreateObject, purpose))
	case !c.Manages(live):
		return decision.Pass()
	case live.Terminating():
		return decision.Decision{Waits: []plan.Wait{decision.Terminating(live)}}
	}
	change := live.ChangeTo(want)
	if change.Reason == "" {
		return decision.Warn(acceptedDrift(c, live.Ref(), change)...)
	}
	return write(decision.Update(decision.StageChildren, change.Apply(want.Copy(), live.Copy()), change.Reason, change.Message))
}

// acceptedDrift warns of a difference that came straight back after its repair.
func acceptedDrift(c snapshot.Cluster, ref plan.Ref, change objects.Change) []plan.Wait {
	if change.Accepted == "" {
		return nil
	}
	return []plan.Wait{{
		Reason: plan.DriftAccepted, Target: ref,
		Message: fmt.Sprintf("%s differs from the spec in %s, which a webhook or a person changed again after its repair", ref, change.Accepted),
		Remedy: "Make the spec say the same, or stop whatever changes it. To have it repaired once more, run " +
			remedy.Kubectl(c, "annotate", ref.String(), objects.Repaired+"-") + ".",
	}}
}

func awaitAddress(c snapshot.Component, ref plan.Ref) decision.Decision {
	if !c.LacksAddress(ref) {
		return decision.Pass()
	}
	return decision.Warn(plan.Wait{
		Reason: plan.AddressPending, Target: ref, Message: ref.String() + " is a LoadBalancer, and has no address yet",
		Remedy: "See what its controller says with " + remedy.Kubectl(c.Cluster, "describe", ref.String()) + ".",
	})
}

// purpose says what a rendered object is created for.
func purpose(c snapshot.Component, o snapshot.Object) string {
	switch o.Kind() {
	case objects.Service:
		return "give the members an address"
	case objects.ServiceAccount, objects.Role, objects.RoleBinding:
		return "give the members their rights"
	case objects.ConfigMap:
		return "give the members their configuration"
	default:
		return "add the " + o.Ref().Kind + " that the operator supplies for " + c.Name()
	}
}

// amendments are the engine's changes to its own state. They are made only for members that run
// or are about to, so that a cluster that waits for a restore creates nothing in its way.
func amendments(c snapshot.Component, scale *decision.Scale) []plan.Action {
	to := c.Set().Range()
	if scale != nil {
		to = scale.To
	}
	switchingOver := c.Entry().Switchover.To != "" || c.StoredEntry().Switchover.To != ""
	converted := c.Entry().Conversion.Reset
	if !converted && (to.Replicas == 0 || c.WantsStop() && !c.StopsInOrder() && !switchingOver) || c.Discarding() {
		return nil
	}
	message := "give the engine its settings"
	switch {
	case converted:
		message = "have the engine forget the data that was there before"
	case c.StopsInOrder():
		message = "have the engine promote no member that lags, until the next start"
	case switchingOver:
		message = lo.Ternary(c.Group().HasPrimary() && c.Memo().Primary == c.Entry().Switchover.From && c.Entry().Switchover.To != "",
			"have the engine prepare the switchover", "undo what the engine has prepared for the switchover")
	}
	var actions []plan.Action
	for _, amended := range c.Amendments() {
		o := amended.Copy()
		o.SetNamespace(c.Namespace())
		o.SetLabels(objects.Merged(o.GetLabels(), c.Binding().Selector()))
		live := c.Object(objects.RefOf(o))
		switch {
		case !live.Exists():
			objects.SetCommon(o, forState(c))
			actions = append(actions, decision.Create(decision.StageChildren, o, plan.ConfigureEngine, message))
		case c.Binding().Selects(live):
			actions = append(actions, decision.Update(decision.StageChildren, o, plan.ConfigureEngine, message))
		}
	}
	return actions
}
