// Package ops holds the operations: work that takes several plans, and that must be seen through even if
// the operator restarts on the way.
//
// An operation is one file, and one row of the table in this file. The record holds its subject, and the
// UIDs that it is pinned to. It holds no program counter: how far the operation has got follows from what
// is observed, so each call of its Next function works that out afresh.
//
// Some operations begin with a person's request, which is an annotation on the owner. Others are begun by
// a rule, such as [Restart] by a rollout.
package ops

import (
	"slices"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// table lists the operations. Requests that arrive together are answered in this order.
func table() []Operation {
	return []Operation{
		handBack(),
		adoption(),
		restoreInPlace(),
		reinitialize(),
		wayBack(),
		upgrade(),
		upgradeCheck(),
		restore(),
		startFrom(),
		move(),
		rebuild(),
		restart(),
		fullRestart(),
		rotation(),
		switchover(),
		requestedSwitchover(),
		leave(),
		join(),
		hook(),
		statistics(),
		backup(),
	}
}

// Operation is a row of the table. Only Name is required.
type Operation struct {
	Name string
	// Requests are the annotations that begin or steer the operation.
	Requests []Request

	// Next returns the operation's next step, and passes if it is not in progress. It is asked among the
	// rules, at Priority.
	Next     decision.Rule
	Priority Priority
	// Preview returns all of its remaining steps, for a forecast.
	Preview decision.Previewer

	// InProgress reports whether a request for the operation has been accepted, and not yet carried out.
	InProgress func(record.Component) bool
	// RunsWhileStopped says that it goes on although the spec says that the cluster is stopped.
	RunsWhileStopped bool
	// BlocksEvictions reports whether the PodDisruptionBudget must allow none for now.
	BlocksEvictions func(record.Component) bool
	// OnStop and OnRestore drop what a stop, or a restore of the record from a backup, makes void.
	OnStop, OnRestore func(*record.Component)
}

// Priority is an operation's place among the rules. Package rules has the whole order.
type Priority int

const (
	// BeforeEverything is for an operation that overrides the spec.
	BeforeEverything Priority = iota + 1
	// BeforeStop is for a step whose outcome is open, and that nothing may overtake.
	BeforeStop
	// BeforeStart is for work that needs the members down.
	BeforeStart
	// BeforeEvacuation is for repairs of a running component.
	BeforeEvacuation
	// BeforeScaling is for other requests to a running component.
	BeforeScaling
	// WithScaling is for a change of size that has begun.
	WithScaling
	// Beside is for work that disrupts nothing, and goes on whichever rule has won.
	Beside
)

// At returns the operations of one priority.
func At(p Priority) []Operation {
	return slices.DeleteFunc(table(), func(op Operation) bool { return op.Priority != p })
}

// OnStop drops from an entry what a stop makes void.
func OnStop(e *record.Component) {
	for _, op := range table() {
		if op.OnStop != nil {
			op.OnStop(e)
		}
	}
}

// OnRestore drops from an entry what was about the pods and PVCs of the cluster that was backed up.
func OnRestore(e *record.Component) {
	for _, op := range table() {
		if op.OnRestore != nil {
			op.OnRestore(e)
		}
	}
}

// EvictionsBlockedBy returns the name of an operation during which no member may be evicted, or "".
func EvictionsBlockedBy(c snapshot.Component) string {
	entry := c.Entry()
	for _, op := range table() {
		if op.BlocksEvictions != nil && op.BlocksEvictions(entry) {
			return op.Name
		}
	}
	return ""
}

// Busy reports whether the stored record shows a request that is still being carried out.
func Busy(c snapshot.Cluster) bool {
	for _, entry := range c.StoredRecord().Components {
		for _, op := range table() {
			if !entry.Kept && op.InProgress != nil && op.InProgress(entry) && (op.RunsWhileStopped || !c.WantsStop()) {
				return true
			}
		}
	}
	return false
}
