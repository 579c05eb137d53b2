package promise_test

import (
	"testing"

	"github.com/ballast-k8s/ballast/lifecycle"
)

func BenchmarkSettledPlan(b *testing.B) {
	s, got := stored(b, "testdata/stored/v1-postgres.jsonl")
	want := lifecycle.Desired{Spec: s.Spec}
	decide(want, got)
	b.ReportAllocs()
	for b.Loop() {
		planner.Plan(want, got)
	}
}
