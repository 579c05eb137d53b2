package events_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/events"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// series counts events as client-go's recorder tells them apart: by all but their notes.
type series map[string]int

func (s series) Eventf(regarding, related runtime.Object, kind, reason, action, _ string, _ ...any) {
	s[fmt.Sprint(regarding, related, kind, reason, action)]++
}

func TestEachDeletedPVCHasAnEventOfItsOwn(t *testing.T) {
	seen := series{}
	for _, name := range []string{"data-shop-db-1", "data-shop-db-2"} {
		events.Recorder{To: seen}.Outcome(t.Context(), &corev1.ConfigMap{}, executor.Outcome{Applied: true, Action: plan.Action{
			Verb: plan.Delete, Reason: plan.ScaleOut, Target: plan.Ref{APIVersion: "v1", Kind: "PersistentVolumeClaim", Name: name},
		}})
	}
	if len(seen) != 2 {
		t.Errorf("got %v", seen)
	}
}
