package main

import (
	"testing"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
)

func TestLifecycleUnderFaults(t *testing.T) {
	schedules := lifecycletest.Explore(t, lifecycletest.Scenario{
		Options:  options(t),
		Operator: operator,
		Setup:    []lifecycletest.Step{create},               // without faults
		Steps:    []lifecycletest.Step{upgrade, stop, start}, // with faults
	}, lifecycletest.Search{Sample: 20, Combinations: 5})
	t.Logf("tried %d fault schedules", schedules)
}
