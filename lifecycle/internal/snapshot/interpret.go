package snapshot

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
)

// RolePublished marks a pod whose role label Ballast has written from a probe. Such a label says nothing
// that a new probe does not.
const RolePublished = "ballast.dev/role-published"

// interpret has the engine read the component's objects, and adds what only Ballast knows of each member.
func (c Component) interpret() Group {
	var group ha.Group
	if c.engine.Interpret != nil {
		group = c.engine.Interpret(c.evidence())
	} else {
		group = c.plainGroup()
	}
	volumes := c.volumes()
	return Group{group: group}.with(lo.Map(group.Members, func(found ha.Member, _ int) Member {
		pod := c.Pod(found.Name)
		if pod.Exists() {
			found.Node = find[*corev1.Node](c.Cluster, objects.Node.Ref("", pod.NodeName()))
		}
		found.VolumeTerminating = pod.NodeName() != "" && len(volumes.Terminating(found.Name)) > 0
		found.Report.Err = cmp.Or(found.Report.Err, c.ProbeError(found.Name)) // an engine may drop it
		m := memberOf(found)
		m.Pod, m.Probation = pod, pod.probation(c.in.Now)
		return m
	}))
}

// plainGroup is the group of an engine that does not interpret: roles come from the record, from the
// members' answers to a probe, or from a label that they write.
func (c Component) plainGroup() ha.Group {
	var group ha.Group
	for _, pod := range c.pods {
		m := ha.MemberOf(pod.pod)
		m.Report = c.in.Reports[m.Name]
		m.Report.Role = c.plainRole(pod, m.Report.Role)
		group.Members, group.DataID = append(group.Members, m), cmp.Or(group.DataID, m.Report.DataID)
		if c.OnlyProbes() && pod.Phase() == corev1.PodRunning && !m.Terminating {
			group.Ask = append(group.Ask, m.Name)
		}
	}
	primary, _ := group.Primary()
	if followers := primary.Report.Followers; followers != nil {
		for i, m := range group.Members {
			if m.Name != primary.Name {
				group.Members[i].Report = asFollower(m.Report, followers, m.Name)
			}
		}
	}
	return group
}

func (c Component) plainRole(pod Pod, probed ha.Role) ha.Role {
	roles := c.entry.Roles
	switch label := pod.Label(roles.Key); {
	case roles.Assigned:
		return lo.Ternary(pod.Name() == c.AssignedPrimary(), ha.Primary, ha.Replica)
	case probed != "" || label == "" || pod.Annotation(RolePublished) != "":
		return probed
	default:
		return lo.Ternary(label == roles.Primary, ha.Primary, ha.Replica)
	}
}

// asFollower puts the primary's word on a replica over the replica's own.
func asFollower(own ha.Report, followers map[string]ha.Report, name string) ha.Report {
	seen, listed := followers[name]
	if !listed {
		own.Following = ha.No
		return own
	}
	own.Following, own.InSync = cmp.Or(seen.Following, ha.Yes), cmp.Or(seen.InSync, own.InSync)
	own.Lag, own.Copying, own.Err = cmp.Or(seen.Lag, own.Lag), own.Copying || seen.Copying, cmp.Or(own.Err, seen.Err)
	return own
}
