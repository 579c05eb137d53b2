package model

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/plan"
)

// resumeCommand is what the model gives as [ha.Group.Resume].
const resumeCommand = "simctl resume"

// Interpret is [ha.Engine.Interpret] for the model. It reads what the members published, not what
// is true, so a stale cache misleads it as it would a real engine.
func (m *Model) Interpret(e ha.Evidence) ha.Group {
	s := m.System(e.Site.Namespace, e.Site.Names().Workload())
	if s == nil {
		return ha.Group{Members: published(e.Pods)}
	}
	g := s.describe(published(e.Pods), stateOf(e.State))
	if !s.traits.Probed {
		return g
	}
	// A primary knows the health of its replicas. In a quorum, only a member itself knows that it is healing.
	primary, _ := g.Primary()
	for i, member := range g.Members {
		if member.Name == primary.Name || !s.Ordered() && member.Up() {
			g.Ask = append(g.Ask, member.Name)
		}
		if r, probed := e.Reports[member.Name]; probed {
			g.Members[i].Report = withOwnReport(member.Report, r)
		}
	}
	primary, _ = g.Primary()
	heard := e.Reports[primary.Name]
	if s.roster.kept {
		g.Roster = heard.Roster
	}
	for i, member := range g.Members {
		if heard.Followers != nil && member.Report.Role == ha.Replica {
			g.Members[i].Report = withPrimarysReport(member.Report, heard.Followers, member.Name)
		}
		if member.Name == e.Switchover.To && member.Name != primary.Name && s.prepares() && heard.Followers[member.Name].CanLead != ha.Yes {
			g.Members[i].Report.CanLead = ha.No // it is not synchronous yet
		}
	}
	return g
}

// published returns the members as their pods describe them.
func published(pods []*corev1.Pod) (members []ha.Member) {
	for _, pod := range pods {
		member := ha.MemberOf(pod)
		if text, ok := pod.Annotations[statusKey]; ok {
			member.Report = parseStatus(text).report()
		}
		members = append(members, member)
	}
	return members
}

// describe returns the group that the members and their state show without a probe.
func (s *System) describe(members []ha.Member, st state) ha.Group {
	g := ha.Group{Members: members}
	if len(s.store.refs) == 0 {
		return g
	}
	g.Initialized, g.DataID = ha.FactOf(st.dataID != ""), st.dataID
	if s.Ordered() {
		g.Lock = &ha.Lock{Holder: st.holder, Renewed: st.renewed}
		g.LastLeader, g.Epoch = st.lastLeader, st.timeline
	}
	if st.paused {
		g.Resume = resumeCommand
	}
	return g
}

// withOwnReport corrects what a member has published by its answer to a probe.
func withOwnReport(r, probed ha.Report) ha.Report {
	if probed.Err != "" {
		r.Err = probed.Err
		return r
	}
	r.Role, r.Serving, r.HasData, r.Copying = probed.Role, probed.Serving, probed.HasData, probed.Copying
	return r
}

// withPrimarysReport corrects what a replica says of itself by the primary's list of replicas.
func withPrimarysReport(r ha.Report, followers map[string]ha.Report, name string) ha.Report {
	switch seen, listed := followers[name]; {
	case !listed:
		r.Following = ha.No
	case seen.Err != "":
		r.Err = seen.Err
	default:
		r.Serving, r.Copying, r.Following, r.InSync, r.Lag = seen.Serving, seen.Copying, seen.Following, seen.InSync, seen.Lag
	}
	return r
}

// Amend is [ha.Engine.Amend] for the model. It writes the settings, restores a lost data ID,
// allows a chosen member to become primary, makes the successor synchronous for as long as a switchover lasts,
// and lets no member that lags be promoted in a stop.
func (m *Model) Amend(e ha.Evidence) []plan.Object {
	s := m.System(e.Site.Namespace, e.Site.Names().Workload())
	if s == nil || len(s.store.refs) == 0 {
		return nil
	}
	wanted := settingsOf(e.Site.Component.Parameters)
	wanted.synchronous = wanted.synchronous && e.Switchover.Reason != plan.UpgradeData
	st, set := stateOf(e.State), map[string]string{settingsKey: wanted.String(), archiveKey: e.Site.Archive}
	var changed []plan.Object
	if e.Converted {
		set[lastLeaderKey], set[timelineKey], set[pairKey] = "", "", ""
		changed = s.amended(e.State, s.store.lock(), map[string]string{holderKey: "", positionKey: ""})
	}
	if st.dataID == "" || e.Converted {
		set[dataKey] = e.DataID
	}
	if s.prepares() {
		set[preparedKey], set[stoppingKey] = e.Switchover.To, flag(e.Stopping)
	}
	if s.order == ha.PrimaryFirst && e.Chosen != "" && e.Chosen != st.holder {
		// The history lists timelines that the chosen member may never have seen.
		set[chosenKey], set[lastLeaderKey], set[timelineKey] = e.Chosen, "", ""
	}

	return append(changed, s.amended(e.State, s.store.config(), set)...)
}

// amended returns a state object with other annotations, or nothing if it has them.
func (s *System) amended(state []plan.Object, ref plan.Ref, set map[string]string) []plan.Object {
	k, _ := s.find(ref)
	if k == nil {
		return nil
	}
	var config plan.Object = s.newStateObject(k, ref)
	for _, obj := range state {
		if have, _ := s.api.KindOf(obj); have == k && obj.GetName() == ref.Name {
			config = obj
		}
	}
	annotations := overlay(config.GetAnnotations(), set)
	if maps.Equal(annotations, config.GetAnnotations()) {
		return nil
	}
	config = apiserver.Copy(config)
	config.SetAnnotations(annotations)
	return []plan.Object{config}
}

func stateOf(objects []plan.Object) (st state) {
	for _, obj := range objects {
		st.read(obj.GetAnnotations())
	}
	return st
}
