// Package task runs work that may outlast the reconcile that began it.
//
// In production that takes a goroutine and the real clock. A simulation has to decide for itself how long
// the work takes, and must give the same result in every run, so it puts a [Scheduler] of its own in the
// reconcile's context. The code that starts tasks and waits for them is then the same in both.
package task

import (
	"context"
	"time"
)

// Scheduler starts tasks, and has the clock by which they end.
type Scheduler interface {
	Now() time.Time
	// Start begins f, and does not wait for it.
	Start(f func()) Task
}

// Task is a function that has been started.
type Task interface {
	// Wait returns once the task has ended, or the context has.
	Wait(ctx context.Context)
	// Ended returns when the task ended, if it has. What it wrote may be read from then on.
	Ended() (at time.Time, ended bool)
}

type contextKey struct{}

// WithScheduler returns a context for which [SchedulerOf] returns s.
func WithScheduler(ctx context.Context, s Scheduler) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// SchedulerOf returns the context's scheduler. The default runs each task on a goroutine.
func SchedulerOf(ctx context.Context) Scheduler {
	if s, found := ctx.Value(contextKey{}).(Scheduler); found {
		return s
	}
	return goroutines{}
}

type goroutines struct{}

func (goroutines) Now() time.Time { return time.Now() }

func (goroutines) Start(f func()) Task {
	g := &goroutine{done: make(chan struct{})}
	go func() {
		f()
		g.ended = time.Now()
		close(g.done)
	}()
	return g
}

type goroutine struct {
	done  chan struct{}
	ended time.Time
}

func (g *goroutine) Wait(ctx context.Context) {
	select {
	case <-g.done:
	case <-ctx.Done():
	}
}

func (g *goroutine) Ended() (time.Time, bool) {
	select {
	case <-g.done:
		return g.ended, true
	default:
		return time.Time{}, false
	}
}
