package lifecycle

import (
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// upkeep makes the component's objects what the spec and the rules say. It takes no pod down,
// unless the move that it is handed does.
func upkeep(c *component, decided step) step {
	m := decided.move
	s := step{waits: c.rolledBack(), warnings: c.nodeWarnings()}
	for _, o := range c.built.Objects {
		if c.proof == nil || !runsPods(o) {
			s = s.and(c.keep(o))
		}
	}
	s = s.and(c.keep(c.built.Wiring(c.assignedPrimary()))).and(c.keepBudget()).and(c.prove())
	s.actions = slices.Concat(s.actions, c.secrets(), c.amendments(m), c.staleRoles(), c.assignRoles(), c.spentJobs(), c.leftovers(), c.strayClaims(), c.writeSet(m))
	if c.facts.Discard {
		return s
	}
	if m == nil && len(decided.actions) == 0 {
		s.actions = append(s.actions, c.renewSet()...)
	}
	return s.and(c.growVolumes())
}

func runsPods(o plan.Object) bool {
	uses, _ := images.List(o) // it has been listed once before
	return len(uses) > 0
}

// keep creates an object, or brings it back in line. A stranger's is left for guard to report.
func (v *view) keep(want plan.Object) step {
	live := v.byRef[objects.RefOf(want)]
	switch {
	// Without the right to bind any role, the server refuses a binding whose Role it cannot look at yet.
	case live == nil && objects.KindOf(want) == objects.RoleBinding:
		return step{actions: []plan.Action{create(stageWorkload, want, purpose(want))}}
	case live == nil:
		return step{actions: []plan.Action{create(stageUpkeep, want, purpose(want))}}
	case !v.ours(live):
		return step{}
	case live.GetDeletionTimestamp() != nil:
		return step{waits: []plan.Wait{terminating(live)}}
	}
	change := objects.ChangeFor(want, live)
	if change.Reason == "" {
		return step{}
	}
	return step{actions: []plan.Action{update(stageUpkeep, change.Apply(want, live), change.Reason, change.Message)}}
}

func (c *component) secrets() []plan.Action {
	var actions []plan.Action
	for _, s := range c.built.Secrets {
		switch live := c.byRef[objects.RefOf(s.Object)]; {
		case live == nil && c.mayGenerate():
			a := create(stageUpkeep, s.Object, "generate its passwords")
			a.Generate = s.Generate
			actions = append(actions, a)
		case live != nil && c.ours(live) && objects.OwnerOf(live) != c.Owner.UID:
			actions = append(actions, patch(stageUpkeep, live, fields{"annotations": fields{objects.OwnerUID: c.Owner.UID}}, nil,
				plan.AdoptObject, "adopt it from an earlier owner of this name"))
		}
	}
	return actions
}

// amendments are the engine's changes to its own state. They are made only for members that run
// or are about to, so that a cluster that waits for a restore creates nothing in its way.
func (c *component) amendments(m *move) []plan.Action {
	to := windowOf(c.set)
	if m != nil {
		to = m.to
	}
	amend := c.engine().Amend
	if amend == nil || to.replicas == 0 || c.desired.Spec.Stopped || c.facts.Discard {
		return nil
	}
	var actions []plan.Action
	for _, o := range amend(c.evidence()) {
		o = objects.Copy(o)
		o.SetNamespace(c.Owner.Namespace)
		o.SetLabels(objects.Merged(o.GetLabels(), c.names.Labels()))
		switch live := c.byRef[objects.RefOf(o)]; {
		case live == nil:
			a := create(stageUpkeep, o, "give the engine its settings")
			a.Reason = plan.ConfigureEngine
			actions = append(actions, a)
		case c.hasLabels(live):
			actions = append(actions, update(stageUpkeep, o, plan.ConfigureEngine, "give the engine its settings"))
		}
	}
	return actions
}

// staleRoles takes the primary's label off a member that lost the lead without a chance to say
// so. It would get the primary's traffic when its node returns.
func (c *component) staleRoles() []plan.Action {
	roles := c.built.preset.Roles
	leader, leads := c.group.Primary()
	if roles.Key == "" || !leads || c.group.Lock == nil {
		return nil
	}
	var actions []plan.Action
	for _, pod := range c.pods {
		if pod.Name != leader.Name && pod.Labels[roles.Key] == roles.Primary && pod.DeletionTimestamp == nil {
			c.verify()
			actions = append(actions, patch(stageUpkeep, pod, fields{"labels": fields{roles.Key: nil}}, nil,
				plan.ClearStaleRole, fmt.Sprintf("it is still labelled primary, but %s leads", leader.Name)))
		}
	}
	return actions
}

// leftovers removes what the spec no longer calls for, unless it is data.
func (c *component) leftovers() []plan.Action {
	wanted := lo.Keyify(c.renderedRefs())
	var actions []plan.Action
	for _, o := range c.labelled[c.name] {
		_, isWanted := wanted[objects.RefOf(o)]
		generated := objects.KindOf(o) == objects.Secret && (o.GetName() == c.names.CredentialsSecret() || o.GetName() == c.names.InternalSecret())
		if c.ours(o) && !isHelper(o) && !isWanted && !generated && !c.mounted(o) && objects.KindOf(o) != objects.Claim && !isBackup(o) && o.GetDeletionTimestamp() == nil {
			actions = append(actions, remove(stageUpkeep, o, plan.Safe, plan.RemoveObject, "the spec no longer calls for it"))
		}
	}
	return actions
}

// mounted reports a ConfigMap that a pod has, or would get from the set or from a rollback.
func (c *component) mounted(o plan.Object) bool {
	specs := lo.Map(c.pods, func(pod *corev1.Pod, _ int) *corev1.PodSpec { return &pod.Spec })
	if c.set != nil {
		specs = append(specs, &c.set.Spec.Template.Spec)
	}
	return objects.KindOf(o) == objects.ConfigMap && slices.ContainsFunc(lo.Compact(append(specs, c.fallback)), func(spec *corev1.PodSpec) bool {
		return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.ConfigMap != nil && v.ConfigMap.Name == o.GetName() })
	})
}

// strayClaims removes what a manual scaling left behind. Only where every member is a copy of the
// primary is it certain that they hold nothing else.
func (c *component) strayClaims() []plan.Action {
	_, leads := c.group.Primary()
	if !c.facts.Ordered || !leads || c.facts.Memo.Down || windowOf(c.set).end() > c.facts.Memo.Members {
		return nil
	}
	strays := lo.Filter(c.ownClaims(max(c.facts.Memo.Members, c.facts.Retired, c.spec.Size()), math.MaxInt32), func(claim *corev1.PersistentVolumeClaim, _ int) bool {
		return c.pod(c.names.Member(ordinalOf(claim.Name))) == nil && !isBackup(claim)
	})
	return removeAll(stageData, strays, plan.DestroysData, plan.RemoveStray, "a manual scaling made it, and it never was a member's").actions
}

func isBackup(o plan.Object) bool {
	_, marked := o.GetLabels()[topology.BackupLabel]
	return marked
}

// purpose says what an object is created for.
func purpose(o plan.Object) string {
	switch objects.KindOf(o) {
	case objects.Service:
		return "give the members an address"
	case objects.Budget:
		return "limit how many members a drain takes"
	case objects.ServiceAccount, objects.Role, objects.RoleBinding:
		return "give the members their rights"
	}
	if len(o.GetOwnerReferences()) > 0 {
		return "it will tell an orphan deletion from another"
	}
	return "the spec calls for it"
}
