package children

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

func keepPDB(c snapshot.Component) decision.Decision {
	minAvailable, why := safety.MinAvailable(c, ops.EvictionsBlockedBy(c))
	d := keep(c.Cluster, c.RenderedPDB(minAvailable, safety.ProtectsUnready(c)), "limit how many members a drain takes")
	if len(d.Actions) > 0 && d.Actions[0].Reason == plan.UpdateObject {
		if safety.PDBCurrent(c, ops.EvictionsBlockedBy(c)) {
			why = lo.Ternary(safety.ProtectsUnready(c), "protect pods that are not ready too, as one of them may work", "allow the eviction of pods that are not ready")
		}
		d.Actions[0].Reason, d.Actions[0].Message = plan.AdjustBudget, why
	}
	if len(d.Actions) > 0 && opens(c, minAvailable) { // a cached pod may be the predecessor of one that is no good copy yet
		d.Listing = []objects.Kind{objects.Pod}
	}
	return d
}

// opens reports whether the PodDisruptionBudget would allow more evictions than it does.
func opens(c snapshot.Component, minAvailable int32) bool {
	pdb := c.PDB()
	return pdb != nil && pdb.Spec.MinAvailable != nil && int(minAvailable) < pdb.Spec.MinAvailable.IntValue()
}

// drainWarnings says what a drain will run into.
func drainWarnings(c snapshot.Component) []plan.Wait {
	var warnings []plan.Wait
	for _, m := range c.Members() {
		node := objects.Node.Ref("", m.Pod.NodeName())
		switch {
		case c.BlocksDrains() && (c.Forbidden(node) || c.OnRetiringNode(m) || m.Cordoned()):
			warnings = append(warnings, plan.Wait{
				Reason: plan.DrainBlocked, Target: node,
				Message: fmt.Sprintf("%s is the only member of %s, and blocks a drain of node %s", m.Name, c.Name(), node.Name),
				Remedy:  "To accept the outage, and lose whatever it keeps outside a PVC, run " + remedy.Kubectl(c.Cluster, "delete pod", m.Name) + ". Or add a member.",
			})
		case c.Forbidden(node) && c.CanSwitchOver():
			return []plan.Wait{{
				Reason: plan.NodesUnreadable, Target: objects.Node.Ref("", ""),
				Message: "the operator may not read Nodes, so no cordon or drain taint moves the primary of " + c.Name() + ", and no lost node is named",
				Remedy:  "Drains stay safe. To have the rest, let the operator get, list and watch nodes.",
			}}
		}
	}
	return warnings
}
