package lifecycle_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// hooked asks for two generic members with these hooks, which run the image hook:1.
func hooked(t *testing.T, events ...topology.Event) *scenario {
	s := newScenario(t, lifecycletest.Options{})
	web := topology.Component{Name: "web", Image: "web:1", Replicas: new(int32(2))}
	for _, event := range events {
		web.Hooks = append(web.Hooks, topology.Hook{Event: event, Command: []string{"run"}, Image: "hook:1", Retries: new(int32(0))})
	}
	s.spec.Components = []topology.Component{web}
	s.create()
	return s
}

// expectHooks lets things settle, and compares all the hooks that have been started.
func expectHooks(s *scenario, want string) {
	s.Helper()
	s.Settle()
	var started []string
	for _, r := range s.Requests() {
		if r.Verb == "create" && r.Kind == "Job" && r.Err == nil {
			started = append(started, strings.Split(r.Name, "-")[2])
		}
	}
	if got := strings.Join(started, " "); got != want {
		s.Errorf("the hooks were %q, want %q", got, want)
	}
}

func TestHooksRunOnceForEachMemberThatComesOrGoes(t *testing.T) {
	t.Parallel()
	s := hooked(t, topology.Initialize, topology.AfterCreate, topology.BeforeJoin, topology.AfterJoin, topology.BeforeLeave, topology.AfterLeave, topology.BeforeDelete)
	want := "initialize aftercreate"
	expectHooks(s, want)
	s.edit(func(spec *topology.Spec) { spec.Components[0].Replicas = new(int32(4)) })
	want += " beforejoin afterjoin beforejoin afterjoin"
	expectHooks(s, want)
	s.edit(func(spec *topology.Spec) { spec.Components[0].Replicas = new(int32(3)) })
	want += " beforeleave afterleave"
	expectHooks(s, want)
	s.remove(s.shop())
	if expectHooks(s, want+" beforedelete"); s.shop() != nil {
		t.Error("the owner is still there")
	}
}

func TestAFailedHookBlocksUntilItIsRunAgainOrSkipped(t *testing.T) {
	t.Parallel()
	for annotation, want := range map[string]string{topology.RerunHookAnnotation: "aftercreate aftercreate", topology.SkipHookAnnotation: "aftercreate"} {
		s := hooked(t, topology.AfterCreate)
		heal := s.CrashImage("hook:1")
		expectHooks(s, "aftercreate")
		if c := s.condition(topology.ConditionBlocked); c.Reason != string(plan.HookFailed) || !strings.Contains(c.Message, "exited with 1") {
			t.Errorf("Blocked is %+v", c)
		}
		heal()
		s.annotate(annotation, "web/AfterCreate")
		if expectHooks(s, want); s.condition(topology.ConditionReady).Status != metav1.ConditionTrue {
			t.Errorf("after %s, Ready is %+v", annotation, s.condition(topology.ConditionReady))
		}
	}
}
