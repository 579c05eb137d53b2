package rules

import (
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// Scale changes the number of members to the spec's. Where the system must be told of each member, they
// join and leave one at a time, and otherwise together.
func Scale(c snapshot.Component) decision.Decision {
	e, want := c.Entry(), c.DesiredSize()
	if c.FixedMembers() && want != c.Size() && e.Joining+e.Leaving == "" {
		if check := safety.MayResizeFixed(c); !check.OK {
			return check.Wait()
		}
	}
	switch {
	case e.Joining != "" || e.Leaving != "":
		return decision.Pass() // that operation has been asked already
	case c.HasMembership():
		return changeMembership(c)
	case want > c.Size():
		return ops.ScaleOut(c, want)
	case want < c.Size():
		return ops.ScaleIn(c, want)
	}
	return decision.Pass()
}

func changeMembership(c snapshot.Component) decision.Decision {
	if d := ops.MendRoster(c); !d.Passed() || c.DesiredSize() == c.Size() {
		return d
	}
	if check := safety.MayChangeMembership(c); !check.OK {
		return check.Wait()
	}
	if c.DesiredSize() > c.Size() {
		return ops.Join(c)
	}
	return ops.Leave(c)
}
