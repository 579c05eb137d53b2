package contract

import (
	"context"
	"errors"
	"fmt"

	"github.com/samber/lo"
)

// cell is one operation during one sickness.
type cell struct {
	operation operation
	sickness  sickness
}

func (c cell) String() string { return c.operation.name + "/" + c.sickness.name }

// run takes a healthy cluster through the cell, and leaves it healthy and at its first size.
func (c cell) run(ctx context.Context, s *system) (outcome string, err error) {
	before, parts, err := c.choose(ctx, s)
	if err != nil {
		return "", err
	}
	s.journal.note("the suite makes %s sick; the primary is %q, and the good replica %s", parts.sick, parts.primary, parts.good)
	cure, err := c.sickness.cause(ctx, s, before, parts.sick)
	if err != nil {
		return "", err
	}
	if err := s.outrun(ctx); err != nil {
		return "", err
	}
	sick, err := s.view(ctx)
	if err != nil {
		return "", err
	}
	next, err := c.operation.begin(ctx, s, before, parts)
	if err != nil {
		return "", err
	}
	outcome, finished, err := c.whileSick(ctx, s, sick, parts.sick, next)
	if err != nil {
		return "", err
	}
	if err := s.drive(ctx, "the sickness to end", cure); err != nil {
		return "", err
	}
	if !finished {
		if err := s.drive(ctx, "the operation to finish after the sickness", next); err != nil {
			return "", err
		}
	}
	return outcome + lo.Ternary(parts.sick == parts.primary, "; the primary was sick", ""), c.conclude(ctx, s)
}

func (c cell) choose(ctx context.Context, s *system) (before view, parts cast, err error) {
	err = s.drive(ctx, "a healthy cluster to begin with", func(ctx context.Context, v view) error {
		if err := v.healthy(); err != nil {
			return err
		}
		successor, err := s.likelySuccessor(ctx)
		before, parts = v, c.cast(s.suite.traits(), v.members, v.status.Primary, successor)
		return err
	})
	return before, parts, err
}

// whileSick drives the operation until it has finished, has taken the sickness away with the member's pod, or
// stands still and says why. The view is of when the member had just fallen sick.
func (c cell) whileSick(ctx context.Context, s *system, sick view, member string, next step) (outcome string, finished bool, err error) {
	still, outlastsPod := standstill{sick: member, reasons: c.sickness.reasons}, c.sickness.outlastsPod(s.suite.traits())
	err = s.drive(ctx, "the operation to finish, or to say why not", func(ctx context.Context, v view) error {
		missing := next(ctx, v)
		switch {
		case missing == nil:
			outcome, finished = "it finished", true
			return nil
		case !outlastsPod && v.podGone(sick, member) == nil:
			outcome = "it replaced the sick pod, and finished"
			return nil
		case errors.Is(missing, errUnanswered):
			return missing
		}
		reason := still.observe(v, errors.Is(missing, errRefused))
		if reason == "" {
			return fmt.Errorf("%w; the plan is: %s", missing, summarize(v.plan))
		}
		outcome = "it waited with " + string(reason)
		return nil
	})
	return outcome, finished, err
}

// conclude verifies the writes before it undoes a scale-in, so that a loss is not blamed on the scale-out.
func (c cell) conclude(ctx context.Context, s *system) error {
	if err := s.until(ctx, "the cluster to be Ready", view.healthy); err != nil {
		return err
	}
	if err := errors.Join(s.verify(ctx), s.withdrawRequests(ctx)); err != nil || !c.operation.shrinks {
		return err
	}
	if err := s.resize(ctx, s.Component.Size()); err != nil {
		return err
	}
	return s.until(ctx, "the cluster to grow again", view.healthy)
}
