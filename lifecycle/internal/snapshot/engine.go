package snapshot

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Abilities says which of the optional functions of [ha.Engine] a component's engine has.
type Abilities struct{ Probe, Switchover, Restart, Admit, Join, Leave, Reload bool }

// Engine returns what the component's engine can do.
func (c Component) Engine() Abilities {
	e := c.engine
	if c.FixedMembers() {
		e.Admit, e.Join, e.Leave = nil, nil, nil
	}
	return Abilities{
		Probe: e.Probe != nil, Switchover: e.Switchover != nil, Restart: e.Restart != nil,
		Admit: e.Admit != nil, Join: e.Join != nil, Leave: e.Leave != nil, Reload: lo.FromPtr(e.TLS).Reload != nil,
	}
}

// OnlyProbes reports whether all that the engine knows of its members comes from probing them.
func (c Component) OnlyProbes() bool { return c.engine.Probe != nil && c.engine.Interpret == nil }

// defaultProbeInterval is that of an engine whose preset gives none.
const defaultProbeInterval = 10 * time.Second

// ProbeInterval returns [ha.Preset.ProbeInterval].
func (c Component) ProbeInterval() time.Duration {
	return cmp.Or(max(c.preset().ProbeInterval, 0), defaultProbeInterval)
}

// CanSwitchOver reports whether there is a way to switch over, and another member to switch over to.
func (c Component) CanSwitchOver() bool {
	return (c.Engine().Switchover || c.HasHook(topology.Switchover)) && c.Size() > 1
}

// HasMembership reports whether the system must be told of each member that comes or goes.
func (c Component) HasMembership() bool {
	return c.Engine().Join || c.Engine().Leave ||
		c.HasHook(topology.BeforeJoin, topology.AfterJoin, topology.BeforeLeave, topology.AfterLeave)
}

func (c Component) preset() ha.Preset {
	if c.built == nil {
		return ha.Preset{}
	}
	return c.built.Preset
}

// Quorum returns [ha.Preset.Quorum].
func (c Component) Quorum() int32 { return c.preset().Quorum }

// FixedMembers returns [ha.Preset.FixedMembers].
func (c Component) FixedMembers() bool { return c.preset().FixedMembers }

// SoleCopies returns [ha.Preset.SoleCopies].
func (c Component) SoleCopies() string { return c.preset().SoleCopies }

// SettingsDelay returns [ha.Preset.SettingsDelay].
func (c Component) SettingsDelay() time.Duration { return c.preset().SettingsDelay }

// RoleLabel returns [ha.Preset.Roles].
func (c Component) RoleLabel() ha.RoleLabel { return c.preset().Roles }

// UpdatesTogether reports whether members on different templates may be unable to work with each other.
func (c Component) UpdatesTogether() bool { return c.preset().Update == ha.Together }

// Amendments returns the state objects that the engine wants written, as [ha.Engine.Amend] says.
func (c Component) Amendments() []Object {
	if c.engine.Amend == nil {
		return nil
	}
	return lo.Map(c.engine.Amend(c.evidence()), func(o plan.Object, _ int) Object { return ObjectOf(o) })
}

func (c Component) site() ha.Site {
	spec, members := c.spec, max(c.Size(), c.DesiredSize())
	if c.DesiredSize() != spec.Size() {
		spec.Replicas = new(c.DesiredSize())
	}
	return ha.Site{
		Namespace: c.Namespace(), Cluster: c.in.Owner.Name, Component: spec, LabelDomain: c.Domain(), Members: members, PresetRevision: c.presetRevision, TLS: c.tlsMode, Archive: c.archivePath(),
		Current: c.Size(), Initialized: c.entry.Initialized, Sizes: slices.Compact(slices.Concat(c.entry.Sizes, []int32{c.Size(), members})),
	}
}

func (c Component) evidence() ha.Evidence {
	e := ha.Evidence{Site: c.site(), Reports: map[string]ha.Report{}, DataID: c.entry.EngineID, Chosen: c.entry.Memo.Chosen}
	e.Unconfirmed, e.Converted, e.Stopping = c.entry.Settings.Unconfirmed, c.entry.Conversion.Reset, c.StopsInOrder()
	// What the engine has prepared for a switchover is undone as soon as there is a new primary.
	primary, hasPrimary := c.group.Primary()
	if s := c.entry.Switchover; s.To != "" && (!hasPrimary || primary.Name == s.From) {
		e.Switchover = ha.Move{From: s.From, To: s.To, Reason: s.Reason, Message: s.Why}
	}
	if u := c.entry.Upgrade; u.Kept != "" && !u.Stopped {
		e.Switchover = ha.Move{From: u.Primary, To: u.Kept, Reason: plan.UpgradeData}
	}
	e.Pods = lo.Map(c.pods, func(pod Pod, _ int) *corev1.Pod { return pod.pod })
	e.State = lo.Map(c.engineState, func(o Object, _ int) plan.Object { return o.object })
	for _, pod := range e.Pods {
		if report, found := c.in.Reports[pod.Name]; found {
			e.Reports[pod.Name] = report
		}
	}
	return e
}

// Successor chooses the next primary, as [ha.Policy.Successor] does. An objection is a reason in
// words, or "". The function may be nil.
func (c Component) Successor(objection func(Member) string) ha.Move {
	return c.policy().Successor(c.withoutSurplus(), func(m ha.Member) string {
		if objection == nil {
			return ""
		}
		return objection(c.member(m))
	})
}

// Evacuation decides whether the primary should leave its node, as [ha.Policy.Evacuate] does.
func (c Component) Evacuation() ha.Move { return c.policy().Evacuate(c.withoutSurplus()) }

// OnRetiringNode reports whether a member is on a node that a primary should leave.
func (c Component) OnRetiringNode(m Member) bool {
	reason, _ := c.policy().Retiring(m.member.Node)
	return reason != ""
}

// NextToRestart chooses among the running members that pass a test, as [ha.Group.NextToRestart] does.
func (c Component) NextToRestart(test func(Member) bool) (Member, bool) {
	next, found := c.withoutSurplus().NextToRestart(func(m ha.Member) bool { return !m.Terminating && test(c.member(m)) })
	return c.member(next), found
}

func (c Component) policy() ha.Policy {
	// Any other successor would have to give way again.
	stays := func(m ha.Member) bool {
		return !c.Outdated(c.member(m)) && m.Ordinal < c.DesiredSize() && c.member(m).Steady()
	}
	return ha.Policy{Cordon: c.in.Spec.CordonPolicy, DrainTaints: c.in.DrainTaints, Prefer: stays}
}

func (c Component) withoutSurplus() ha.Group { return c.group.with(c.Members()).group }

func (c Component) member(m ha.Member) Member {
	found, _ := c.group.Member(m.Name)
	return found
}
