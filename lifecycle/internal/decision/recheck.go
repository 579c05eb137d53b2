package decision

import (
	"time"

	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// How often to look at what sends no event.
const (
	// ProbeInterval is for the engine's answers.
	ProbeInterval = 2 * time.Second
	// GateInterval is for a slot at the fleet's gate.
	GateInterval = 5 * time.Second
	// UnwatchedInterval is for events, and for objects that lack the cluster's label.
	UnwatchedInterval = 30 * time.Second
)

// Sooner returns the shorter of two delays, where zero means never.
func Sooner(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// BackOff returns a delay that is short just after a change, and ever longer while nothing changes.
func BackOff(c snapshot.Component, least time.Duration) time.Duration {
	return min(max(c.Now().Sub(c.LastChange())/4, least), UnwatchedInterval).Truncate(time.Second)
}

// NextProbe returns when to probe the members again, or never if none has been probed.
func NextProbe(c snapshot.Component) time.Duration {
	if !c.Probed() {
		return 0
	}
	return BackOff(c, ProbeInterval)
}
