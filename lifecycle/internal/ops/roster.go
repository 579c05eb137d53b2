package ops

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// The roster is an engine's own list of its members. Each step here passes once the roster says what the
// step asks for, so a call whose outcome is unknown is simply made again.

// MendRoster brings back the members that the engine has lost, such as a rebuilt one. It removes nobody:
// only a leave in the record does that.
func MendRoster(c snapshot.Component) decision.Decision {
	if !c.Group().RosterKnown() || c.Entry().Rebuild.Member != "" {
		return decision.Pass()
	}
	for ordinal := range min(c.Size(), c.DesiredSize()) {
		if d := addToRoster(c, c.Binding().Member(ordinal)); !d.Passed() {
			return d
		}
	}
	return decision.Pass()
}

func admit(c snapshot.Component, member string) decision.Decision {
	if !c.Engine().Admit || c.Group().Standing(member) != ha.Absent {
		return decision.Pass()
	}
	return tellEngine(c, decision.Call(c, plan.Admit, plan.Call{Member: member}, plan.ScaleOut, "announce it to the other members"), "been announced")
}

func addToRoster(c snapshot.Component, member string) decision.Decision {
	if d := admit(c, member); !d.Passed() || !c.Engine().Join || c.Group().Standing(member) == ha.Joined {
		return d
	}
	if pod := c.Pod(member); pod.Phase() != corev1.PodRunning || pod.Terminating() || pod.Failing() {
		return decision.Pending() // the Watch rule says why
	}
	return tellEngine(c, decision.Call(c, plan.Join, plan.Call{Member: member}, plan.ScaleOut, "make it a full member"), "joined")
}

func removeFromRoster(c snapshot.Component, member string) decision.Decision {
	if !c.Engine().Leave || c.Group().RosterKnown() && c.Group().Standing(member) == ha.Absent {
		return decision.Pass()
	}
	return tellEngine(c, decision.Call(c, plan.Leave, plan.Call{Member: member}, plan.ScaleIn, "take it off the roster"), "left")
}

// tellEngine makes a call about membership. It is not exclusive while the roster is unknown, so that it
// never holds up the repair of whatever hides the roster.
func tellEngine(c snapshot.Component, call plan.Action, effect string) decision.Decision {
	w := plan.Wait{
		Reason: plan.MembershipChanging, Target: call.Target, Since: c.LastChange(),
		Message: fmt.Sprintf("the engine has yet to confirm that %s has %s", call.Call.Member, effect),
		Remedy:  "The engine's answers are in the events: " + remedy.OnOwner(c.Cluster, "describe") + ".",
	}
	if c.Group().RosterKnown() {
		return decision.Do(call).And(decision.WaitFor(w)).In(plan.Updating).After(decision.BackOff(c, time.Second))
	}
	w.Message = "no member of " + c.Name() + " says who belongs to it"
	for _, pod := range c.Pods() {
		if err := c.ProbeError(pod.Name()); err != "" {
			w.Remedy = "It needs a leader that the operator can reach: " + err
		}
	}
	return decision.Pending(w).After(max(decision.NextProbe(c), decision.ProbeInterval))
}
