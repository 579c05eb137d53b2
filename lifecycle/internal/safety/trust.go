package safety

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/certs"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// clientsDelay is how long a client that mounts the bundle takes to see a change: the kubelet's sync period, twice.
const clientsDelay = 2 * time.Minute

// MayServeUnder says whether the members can be given a certificate from a CA. Every pod that verifies them, the
// dependants' too, must have started with that CA in its bundle, and other clients must have had time to read it.
func MayServeUnder(c snapshot.Component, ca certs.CA) Check {
	t := c.Certificates()
	switch {
	case ca.ID == t.Current.Root.ID:
		return yes()
	case !slices.Contains(c.TrustedCAs(), ca):
		return no(decision.Pass()) // the bundle is written first
	case len(c.PodsWithCertificate()) == 0 && t.Current.ID == "", c.Entry().Certificate.ID != "" && !c.Entry().Certificate.Expires.After(c.Now()):
		return yes() // nobody accepts what is served now
	}
	wait := func(what string) decision.Decision {
		return decision.Pending(plan.Wait{Reason: plan.TLSChanging, Target: t.Bundle, Message: fmt.Sprintf("%s gets a certificate from its new CA once %s", c.Name(), what)})
	}
	if behind, found := lo.Find(append(c.Dependants(), c), func(other snapshot.Component) bool { return !other.TrustsItsCAs() }); found {
		return no(wait("every pod of " + behind.Name() + " trusts that"))
	}
	delay, unasked := lo.Ternary(t.Generated(), min(clientsDelay, t.Lifetime/6), clientsDelay), t.Former.ID != "" && c.Entry().Trust.Retire == ""
	if unasked { // nobody was told, so clients that copy the bundle get much longer
		delay = min(t.Lifetime/3, t.Former.NotAfter.Sub(t.Former.NotBefore)/6)
	}
	left := lo.Earliest(c.Entry().Trust.At.Add(delay), c.Hurried()).Sub(c.Now())
	if left <= 0 {
		return yes()
	}
	return no(lo.Ternary(unasked, decision.Pass(), wait("clients have had time to read "+t.Bundle.String())).After(left))
}

// NeededCAs returns those that the bundle must hold now: the spec's, and any that a member may be serving under.
func NeededCAs(c snapshot.Component) []certs.CA {
	t := c.Certificates()
	needed := lo.Compact(append(c.WantedCAs(), t.Current.Root))
	unknown := t.Current.ID == "" && len(c.PodsWithCertificate()) > 0
	if len(c.WantedCAs()) == 0 || unknown || len(c.Entry().Certificate.Pods) > 0 {
		return append(needed, c.TrustedCAs()...)
	}
	return needed
}

// MayBeginRotation says whether the passwords can change. From then on, a member that has yet to restart may be unable
// to log in to another, so the rollout must be able to run through.
func MayBeginRotation(c snapshot.Component) Check {
	check := yes()
	if c.CountMembers(func(m snapshot.Member) bool { return m.Working() && m.Current() }) < c.Size() || c.Ordered() && !c.Group().HasPrimary() {
		check = notYet(plan.MemberOutdated, c.SetRef(), "the passwords of "+c.Name()+" are rotated once its members are ready and in sync")
	}
	return MayRollOut(c, Person).and(check).given(confirm(c))
}
