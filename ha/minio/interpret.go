package minio

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// interpret has every running member probed, and puts together what each says of itself and of the others.
//
// It leaves Group.Initialized unknown, since MinIO makes a new deployment of empty drives without being
// asked. Ballast then goes on telling replaced volumes by their PVCs' UIDs.
func interpret(e ha.Evidence) ha.Group {
	var g ha.Group
	for _, pod := range e.Pods {
		m := ha.MemberOf(pod)
		m.Report = e.Reports[m.Name]
		if pod.Status.Phase == corev1.PodRunning && !m.Terminating {
			g.Ask = append(g.Ask, m.Name)
		}
		if durable(e.Site) {
			g.DataID = cmp.Or(g.DataID, m.Report.DataID)
		}
		g.Members = append(g.Members, m)
	}
	peers := slices.DeleteFunc(slices.Clone(g.Members), func(m ha.Member) bool { return !m.Up() || m.Report.Followers == nil })
	for i, m := range g.Members {
		g.Members[i].Report = asSeenBy(peers, m)
	}
	return g
}

// asSeenBy adds the peers' word on a member to its own. One that a peer does not see gets none of that
// peer's writes. Either of the two may be at fault, so the member's health is unknown: it is no good copy,
// and it is not free to go as a broken one would be.
func asSeenBy(peers []ha.Member, m ha.Member) ha.Report {
	r := m.Report
	r.Followers = nil
	for _, peer := range peers {
		switch seen := peer.Report.Followers[m.Name]; {
		case peer.Name == m.Name:
		case seen.Copying:
			r.Copying, r.HasData = true, ha.Unknown
		case seen.Serving != ha.Yes && r.Serving == ha.Yes && !r.Copying:
			r.Err = cmp.Or(r.Err, fmt.Sprintf("%s answers, but %s does not see its drive", m.Name, peer.Name))
		}
	}
	return r
}

// durable reports whether the data outlives the pods. If not, new pods are expected to begin a new deployment.
func durable(site ha.Site) bool {
	return slices.ContainsFunc(site.Component.AllVolumes(), func(v topology.Volume) bool { return v.Name == topology.DataVolume })
}
