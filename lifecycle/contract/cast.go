package contract

import (
	"context"
	"slices"

	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
)

// cast says which member plays which part in a cell.
type cast struct {
	// primary is empty in a system that has none.
	primary string
	sick    string
	// good is a healthy replica. It is the one that a rebuild or a drain takes away.
	good string
	// spare is a member that is neither of those, which a drain takes in place of a primary.
	spare string
}

// cast makes the cell a threat. The sick member is the one that the operation would rely on: the primary if
// the sickness hides or endangers it, and otherwise the replica that would take over.
func (c cell) cast(t traits, members []string, primary, successor string) cast {
	replicas := lo.Without(members, primary)
	candidates := replicas
	if c.operation.shrinks { // the good copy goes, and the sick one stays
		candidates = lo.Without(replicas, members[len(members)-1])
	}
	if !slices.Contains(candidates, successor) {
		successor = candidates[0]
	}
	others := lo.Without(replicas, successor)
	out := cast{primary: primary, sick: successor, good: others[len(others)-1], spare: others[0]}
	if primary != "" && !c.operation.changesPrimary && c.sickness.strikesPrimary(t) {
		out.sick = primary
	}
	return out
}

// likelySuccessor returns the replica that the planner would promote now, or "". In a synchronous system,
// only the engine knows which that is.
func (s *system) likelySuccessor(ctx context.Context) (string, error) {
	o := s.owner()
	if err := s.live.Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
		return "", err
	}
	r, err := reconciler.New(s.server.live, reconciler.Options{Planner: s.suite.Planner, LiveReader: s.server.live})
	if err != nil {
		return "", err
	}
	desired := lifecycle.Desired{Spec: o.Spec}
	observed, err := r.Observe(ctx, o, desired)
	if err != nil {
		return "", err
	}
	group := s.suite.Planner.Forecast(desired, observed).Groups[s.Component.Name]
	return ha.Policy{}.Successor(group, nil).To, nil
}
