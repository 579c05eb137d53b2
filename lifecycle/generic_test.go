package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/topology"
)

// A running replica would be labelled as the primary, and go on following the old one.
func TestAnAssignedRoleChangesOnlyWithAStart(t *testing.T) {
	t.Parallel()
	s := newScenario(t, lifecycletest.Options{})
	s.spec.Components = []topology.Component{{
		Name: "kv", Image: "kv:1", Replicas: new(int32(2)), RoleLabel: &topology.RoleLabel{Key: "role", Assigned: true},
	}}
	s.create()
	s.Settle()
	heal := s.CrashImage("kv:1")
	s.Settle()
	s.annotate(topology.StartFromAnnotation, "shop-kv-1@"+s.identity())
	s.Settle()
	if got := s.condition(topology.ConditionWarning).Message; !strings.Contains(got, "stop the cluster first") {
		t.Errorf("the warning is %q", got)
	}

	heal()
	s.stop()
	s.annotate(topology.StartFromAnnotation, "shop-kv-1@"+s.identity()+"#again")
	s.setStopped(false)
	s.Settle()
	s.expect(topology.ConditionReady)
	s.expectEqual("the primary", s.shop().Status.Components[0].Primary, "shop-kv-1")
}
