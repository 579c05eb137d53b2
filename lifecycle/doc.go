// Package lifecycle decides what to do next about a stateful system.
//
// A [Planner] does so for a whole cluster. It is built from functions that also work alone, over
// objects that you manage yourself, under any names: [StopStart] and [Teardown].
//
// The package is pure. It does no I/O, is told the time, never modifies its inputs, and gives the
// same plan for any order of the observed objects. Package reconciler observes and executes for it.
package lifecycle
