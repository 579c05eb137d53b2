package topology_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/topology"
)

func TestMergeInto(t *testing.T) {
	earlier, now := metav1.Unix(1000, 0), metav1.Unix(2000, 0)
	status := func(at metav1.Time) topology.Status {
		return topology.Status{
			ObservedGeneration: 1,
			Components:         []topology.ComponentStatus{{Name: "db", Primary: "shop-db-0", Replicas: 3, Ready: 3}},
			Conditions: []metav1.Condition{{
				Type: topology.ConditionReady, Status: metav1.ConditionTrue, Reason: "Running",
				ObservedGeneration: 1, LastTransitionTime: at,
			}},
		}
	}
	foreign := metav1.Condition{Type: "BackedUp", Status: metav1.ConditionTrue, Reason: "Done", LastTransitionTime: earlier}

	tests := map[string]struct {
		edit    func(*topology.Status)
		changed bool
		since   metav1.Time
	}{
		"only the time":            {func(*topology.Status) {}, false, earlier},
		"the generation":           {func(s *topology.Status) { s.ObservedGeneration++ }, true, earlier},
		"the primary":              {func(s *topology.Status) { s.Components[0].Primary = "shop-db-1" }, true, earlier},
		"a component removed":      {func(s *topology.Status) { s.Components = nil }, true, earlier},
		"a condition's reason":     {func(s *topology.Status) { s.Conditions[0].Reason = "Other" }, true, earlier},
		"a condition's message":    {func(s *topology.Status) { s.Conditions[0].Message = "news" }, true, earlier},
		"a condition's generation": {func(s *topology.Status) { s.Conditions[0].ObservedGeneration++ }, true, earlier},
		"a condition's status":     {func(s *topology.Status) { s.Conditions[0].Status = metav1.ConditionFalse }, true, now},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			stored, fresh, want := status(earlier), status(now), status(tt.since)
			tt.edit(&fresh)
			tt.edit(&want)
			stored.Conditions = append(stored.Conditions, foreign)
			want.Conditions = append(want.Conditions, foreign)

			if got := fresh.MergeInto(&stored); got != tt.changed {
				t.Errorf("changed = %t, want %t", got, tt.changed)
			}
			if diff := cmp.Diff(want, stored); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if fresh.MergeInto(&stored) {
				t.Error("merging the same status again reports a change")
			}
		})
	}

	t.Run("into an empty status, sharing no memory", func(t *testing.T) {
		var stored topology.Status
		fresh := status(now)
		if !fresh.MergeInto(&stored) {
			t.Error("no change is reported")
		}
		fresh.Components[0].Name, fresh.Conditions[0].Reason = "edited", "Edited"
		if diff := cmp.Diff(status(now), stored); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}
