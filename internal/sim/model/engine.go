package model

import (
	"fmt"
	"maps"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/plan"
)

// Interpret is [ha.Engine.Interpret] for the model. It reads what the members published, not what
// is true, so a stale cache misleads it as it would a real engine.
func (m *Model) Interpret(e ha.Evidence) ha.Group {
	var g ha.Group
	doubt := false
	for _, pod := range e.Pods {
		member := ha.MemberOf(pod)
		if text, ok := pod.Annotations[statusKey]; ok {
			published := parseStatus(text)
			member.Report, doubt = published.report(), doubt || published.disconnected
		}
		g.Members = append(g.Members, member)
	}
	s := m.System(e.Site.Namespace, e.Site.Names().Workload())
	if leader, hasPrimary := g.Primary(); hasPrimary && s != nil && s.roster.kept {
		g.Ask, g.Roster = []string{leader.Name}, e.Reports[leader.Name].Roster
	}
	if s == nil || len(s.store.refs) == 0 {
		return g
	}
	st := stateOf(e.State)
	g.Initialized, g.DataID = ha.FactOf(st.dataID != ""), st.dataID
	if s.order == ha.PrimaryFirst {
		g.Lock = &ha.Lock{Holder: st.holder, Renewed: st.renewed}
		g.LastLeader, g.Epoch = st.lastLeader, st.timeline
	}
	if primary, hasPrimary := g.Primary(); hasPrimary {
		if doubt {
			g.Ask = []string{primary.Name}
		}
		applyFollowers(g.Members, e.Reports[primary.Name].Followers)
	}
	return g
}

// applyFollowers overrides the replicas' own reports with the primary's list of replicas, if it
// gave one.
func applyFollowers(members []ha.Member, followers map[string]ha.Report) {
	for i, m := range members {
		if _, replicates := followers[m.Name]; followers != nil && m.Report.Role == ha.Replica {
			members[i].Report.Following = ha.FactOf(replicates)
		}
	}
}

// Amend is [ha.Engine.Amend] for the model. It writes the settings, restores a lost data ID, and
// allows a chosen member to become primary.
func (m *Model) Amend(e ha.Evidence) []plan.Object {
	s := m.System(e.Site.Namespace, e.Site.Names().Workload())
	if s == nil || len(s.store.refs) == 0 {
		return nil
	}
	st, set := stateOf(e.State), map[string]string{settingsKey: settingsOf(e.Site.Component.Parameters).String()}
	if st.dataID == "" {
		set[dataKey] = e.DataID
	}
	if s.order == ha.PrimaryFirst && e.Chosen != "" && e.Chosen != st.holder {
		// The history lists timelines that the chosen member may never have seen.
		set[chosenKey], set[lastLeaderKey], set[timelineKey] = e.Chosen, "", ""
	}

	ref := s.store.config()
	k, _ := s.find(ref)
	if k == nil {
		return nil
	}
	var config plan.Object = s.newStateObject(k, ref)
	for _, obj := range e.State {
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

// Probe returns a member's report about itself. The primary also reports on its replicas.
func (s *System) Probe(name string) (ha.Report, error) {
	m := s.member(name)
	if m == nil {
		return ha.Report{}, fmt.Errorf("%s: connection refused", name)
	}
	shared := s.load()
	r := s.statusOf(m, shared).report()
	if m == s.leader {
		r.Followers, r.Roster = map[string]ha.Report{}, s.roster.standings
		for _, follower := range s.members {
			if follower.following {
				r.Followers[follower.name] = s.statusOf(follower, shared).report()
			}
		}
	}
	return r, nil
}
