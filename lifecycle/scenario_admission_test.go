package lifecycle_test

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrladmission "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/ballast-k8s/ballast/lifecycle/admission"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func (s *scenario) webhook() ctrladmission.CustomValidator {
	return admission.New(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"}, s.Client(), desiredOf, statusOf, plannerFor(s.Env))
}

// admit returns the webhook's refusal of an edit, or "".
func (s *scenario) admit(change func(*topology.Spec)) string {
	edited := s.shop()
	change(&edited.Spec)
	if _, err := s.webhook().ValidateUpdate(s.Context(), s.shop(), edited); err != nil {
		return err.Error()
	}
	return ""
}

func TestTheWebhookRefusesWhatTheDataDoesNotAllow(t *testing.T) {
	t.Parallel()
	s := running(t)
	for want, change := range map[string]func(*topology.Spec){
		"":                                   withStorage("2Gi"),
		"spec.components[0].engine":          func(spec *topology.Spec) { spec.Components[0].Engine = "quorum" },
		"volumes cannot shrink":              withStorage("512Mi"),
		"spec.components[0].parameters[ttl]": withParameter("ttl", "5"),
	} {
		if got := s.admit(change); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnObjectThatIsStoredWithAnErrorCanStillBeEdited(t *testing.T) {
	t.Parallel()
	s := running(t)
	s.edit(withParameter("ttl", "5"))
	s.expectBlocked(plan.InvalidSpec)
	s.expectEqual("the refusal of an unrelated edit", s.admit(withPolicy(topology.Halt)), "")
	s.expectEqual("the refusal of the correction", s.admit(withParameter("ttl", "30")), "")
	if got := s.admit(withParameter("loop_wait", "0")); !strings.Contains(got, "loop_wait") || strings.Contains(got, "[ttl]") {
		t.Errorf("a second mistake gets %q", got)
	}
	if _, err := s.webhook().ValidateCreate(s.Context(), s.shop()); !apierrors.IsInvalid(err) {
		t.Errorf("as a new object, it gets %v", err)
	}
	s.remove(s.shop())
	s.expectEqual("the refusal of an edit during the deletion", s.admit(withParameter("loop_wait", "0")), "")
}
