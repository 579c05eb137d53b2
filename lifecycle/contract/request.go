package contract

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// askInterval is the least time between a request and its repetition.
const askInterval = 2 * time.Second

// request is an annotation that is set again whenever it is refused, so it is accepted at the first moment
// that the planner allows.
type request struct {
	key, subject string
	// value is what was last asked, at the time at.
	value string
	at    time.Time
	// refused holds from a refusal until a plan has seen a repetition, and not refused that.
	refused bool
}

// A step returns these while its request has not been accepted.
var (
	errRefused    = errors.New("the request is refused")
	errUnanswered = errors.New("the reconciler has not seen the request")
)

// due notes the answer in a view, and reports whether to ask now.
func (r *request) due(v view) bool {
	if r.value == "" {
		return true
	}
	seen := v.requests[r.key] == r.value
	if seen {
		r.refused = lo.SomeBy(v.plan.Warnings, func(w plan.Wait) bool {
			return w.Reason == plan.RequestRefused && strings.Contains(w.Message, strconv.Quote(r.value))
		})
	}
	return seen && r.refused && v.now.Sub(r.at) >= askInterval
}

// ask keeps a request standing while its effect is missing. It returns what is missing, or nil.
func (s *system) ask(ctx context.Context, v view, r *request, missing error) error {
	if missing == nil {
		return nil
	}
	// Another request under the same key may have replaced this one before it was answered.
	replaced := r.value != "" && s.asked[r.key] != r.value
	if r.due(v) || replaced {
		s.serial++
		value := r.subject + "#" + strconv.Itoa(s.serial)
		s.journal.note("the suite asks for %s=%s", r.key, value)
		if err := s.patch(ctx, s.owner(), fields{"metadata": fields{"annotations": fields{r.key: value}}}); err != nil {
			return err
		}
		r.value, r.at, s.asked[r.key] = value, v.now, value
	}
	switch {
	case r.refused:
		return fmt.Errorf("%w: %w", errRefused, missing)
	case v.requests[r.key] != r.value:
		return fmt.Errorf("%w: %w", errUnanswered, missing)
	}
	return missing
}

// withdrawRequests takes the suite's requests off the owner.
func (s *system) withdrawRequests(ctx context.Context) error {
	if len(s.asked) == 0 {
		return nil
	}
	keys := lo.MapValues(s.asked, func(string, string) any { return nil })
	clear(s.asked)
	return s.patch(ctx, s.owner(), fields{"metadata": fields{"annotations": keys}})
}

// rebuilding returns the step that gives a member other volumes than those in an earlier view.
func (s *system) rebuilding(before view, member string) step {
	r := &request{key: topology.RebuildAnnotation, subject: member + "@" + before.status.Identity}
	return func(ctx context.Context, v view) error { return s.ask(ctx, v, r, v.emptied(before, member)) }
}
