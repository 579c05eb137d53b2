// Package zookeeper runs an Apache ZooKeeper ensemble, of version 3.6 or later. Members come and go
// by dynamic reconfiguration, so scaling restarts none of those that stay.
//
// docs/zookeeper.md lists the parameters, and what an image must contain.
package zookeeper

import "github.com/ballast-k8s/ballast/ha"

// Options configures the engine. The zero value is the default.
type Options struct {
	_ [0]func()
}

// Engine returns the engine named "zookeeper".
func Engine(Options) ha.Engine {
	// There is no Admit. ZooKeeper lets a stranger follow without a vote, and counts that one, unlike
	// an observer, towards the quorum that a new configuration needs.
	return ha.Engine{
		Name:      "zookeeper",
		Validate:  validate,
		Preset:    preset,
		Interpret: interpret,
		Probe:     probe,
		Join:      join,
		Leave:     leave,
	}
}

// interpret asks every ready member, because no object says who leads.
func interpret(e ha.Evidence) ha.Group {
	var g ha.Group
	for _, pod := range e.Pods {
		m := ha.MemberOf(pod)
		if m.Ready {
			g.Ask = append(g.Ask, m.Name)
			m.Report = e.Reports[m.Name]
		}
		g.Members = append(g.Members, m)
	}
	// A follower's copy of the configuration may be behind.
	if leader, leads := g.Primary(); leads {
		g.Roster, g.Epoch = leader.Report.Roster, leader.Report.Epoch
	}
	return g
}
