// Package zookeeper runs an Apache ZooKeeper ensemble, version 3.6 or later.
//
// Members are added and removed one at a time by dynamic reconfiguration, so scaling does not
// restart the other members. A new member starts without a vote and gets one only after it has
// copied the data. ZooKeeper publishes nothing to Kubernetes, so the engine probes the members for
// their roles. ZooKeeper's leader is what Ballast calls the primary.
//
// docs/zookeeper.md lists the parameters, and what an image must contain.
package zookeeper

import (
	"cmp"

	"github.com/ballast-k8s/ballast/ha"
)

// Options configures the engine. The zero value is the default.
type Options struct {
	_ [0]func()
}

// Engine returns the engine named "zookeeper".
func Engine(Options) ha.Engine {
	// There is no Admit. ZooKeeper lets an unlisted server replicate without a vote. Unlike an
	// observer, such a server counts towards the quorum that a new configuration needs.
	return ha.Engine{
		Name:     "zookeeper",
		Validate: validate,
		Preset:   preset,

		ValidateTemplate: validateTemplate,

		Interpret: interpret,
		Probe:     probe,
		Join:      join,
		Leave:     leave,
		TLS:       tlsSupport(),
		// Each member takes the superuser's password when it starts, and none needs another's.
		Credentials: &ha.Credentials{},
	}
}

// interpret has every member probed that looks up, because no Kubernetes object says which one is the
// leader, or whether the others keep up with it.
func interpret(e ha.Evidence) ha.Group {
	var g ha.Group
	for _, pod := range e.Pods {
		m := ha.MemberOf(pod)
		if m.Up() {
			g.Ask = append(g.Ask, m.Name)
			m.Report = e.Reports[m.Name]
		}
		g.Members = append(g.Members, m)
	}
	leader, hasPrimary := g.Primary()
	if !hasPrimary {
		return g
	}
	// A follower's copy of the configuration may be behind.
	g.Roster, g.Epoch = leader.Report.Roster, leader.Report.Epoch
	for i, m := range g.Members {
		if seen, checked := leader.Report.Followers[m.Name]; checked {
			r := &g.Members[i].Report
			r.Following, r.InSync, r.Lag, r.Err = seen.Following, seen.InSync, seen.Lag, cmp.Or(r.Err, seen.Err)
		}
	}
	return g
}
