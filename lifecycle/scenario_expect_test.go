package lifecycle_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func (s *scenario) expectEqual(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *scenario) expectPods(want ...string) {
	s.Helper()
	var names []string
	for _, pod := range s.pods(nil) {
		names = append(names, pod.Name)
	}
	s.expectEqual("pods", names, want)
}

// expect settles, and returns a condition that must be true then.
func (s *scenario) expect(name string) metav1.Condition {
	s.Helper()
	s.Settle()
	c := s.condition(name)
	if c.Status != metav1.ConditionTrue || c.ObservedGeneration != s.shop().Generation {
		s.Fatalf("%s does not hold: %+v", name, c)
	}
	return c
}

// expectLeader settles, and expects a ready Database whose status names the true primary.
func (s *scenario) expectLeader(primary string) {
	s.Helper()
	s.expect(topology.ConditionReady)
	s.expectEqual("the primary, in truth and in the status", []string{s.pg.Primary(), s.shop().Status.Components[0].Primary}, []string{primary, primary})
}

// expectReady is expectLeader with every acknowledged write.
func (s *scenario) expectReady(primary string) {
	s.Helper()
	s.expectLeader(primary)
	s.expectNoLoss()
}

func (s *scenario) expectNoLoss() {
	s.Helper()
	if acknowledged, lost := s.pg.Writes(); lost > 0 || acknowledged == 0 {
		s.Fatalf("%d of %d acknowledged writes are lost", lost, acknowledged)
	}
}

func (s *scenario) expectStopped() {
	s.Helper()
	s.expect(topology.ConditionStopped)
	s.expectPods()
}

// expectBlocked settles, and returns the condition's message, which must mention each of the words.
func (s *scenario) expectBlocked(reason plan.Reason, words ...string) string {
	s.Helper()
	return s.expectSaying(topology.ConditionBlocked, reason, words)
}

func (s *scenario) expectSaying(condition string, reason plan.Reason, words []string) string {
	s.Helper()
	c := s.expect(condition)
	if c.Reason != string(reason) || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(c.Message, w) }) {
		s.Fatalf("%s is %s: %s\nwant %s, mentioning %q", condition, c.Reason, c.Message, reason, words)
	}
	return c.Message
}

// expectWarning settles, and returns the condition's message, which must mention each of the words.
func (s *scenario) expectWarning(reason plan.Reason, words ...string) string {
	s.Helper()
	return s.expectSaying(topology.ConditionWarning, reason, words)
}

func (s *scenario) expectNoWarning() {
	s.Helper()
	s.expect(topology.ConditionReady)
	s.expectEqual("the warning", s.condition(topology.ConditionWarning).Message, "")
}

// expectGone settles, and expects the Database to have left exactly these objects.
func (s *scenario) expectGone(kept ...string) {
	s.Helper()
	s.Settle()
	if shop := s.shop(); shop != nil {
		s.Fatalf("the Database is still there: %+v", shop.Status.Conditions)
	}
	var left []string
	for name := range s.uids() {
		left = append(left, name)
	}
	s.expectEqual("what is left", slices.Sorted(slices.Values(left)), slices.Sorted(slices.Values(kept)))
}

// follow does what the kubectl command in a remedy would, and returns the annotation's value.
func (s *scenario) follow(remedy, key string) string {
	s.Helper()
	command := regexp.MustCompile("`kubectl [^`]*annotate [^`]*" + regexp.QuoteMeta(key) + `='?([^'` + "`" + ` ]+)`).FindStringSubmatch(remedy)
	if command == nil {
		s.Fatalf("no command sets %s in: %s", key, remedy)
	}
	s.annotate(key, command[1])
	return command[1]
}

// requestsDuring returns the operator's requests to the API server and its calls to
// members, from the start of f until an hour after it. It leaves out probes, which go on for ever.
func (s *scenario) requestsDuring(f func()) []lifecycletest.Request {
	s.Helper()
	before := len(s.Requests())
	f()
	s.Advance(time.Hour)
	return slices.DeleteFunc(slices.Clone(s.Requests()[before:]), func(r lifecycletest.Request) bool { return r.Verb == "probe" })
}

func (s *scenario) expectSilence(when string, f func()) {
	s.Helper()
	if requests := s.requestsDuring(f); len(requests) > 0 {
		s.Fatalf("%s, the operator sent %d requests, first %v", when, len(requests), requests[:min(8, len(requests))])
	}
}

func (s *scenario) expectOnlyStatusWrites(f func()) {
	s.Helper()
	for _, r := range s.requestsDuring(f) {
		if r.Writes() && r.Subresource != "status" {
			s.Fatalf("the operator sent: %s", r)
		}
	}
}

// crashAtEachWrite runs a scenario once for each write but status that the operator sends after
// arm is called, and each time replaces the operator just after that write.
func crashAtEachWrite(t *testing.T, run func(t *testing.T, arm func(*scenario))) {
	for n, crashed := 1, true; crashed && !t.Failed(); n++ {
		crashed = false
		t.Run(fmt.Sprintf("write %d", n), func(t *testing.T) {
			run(t, func(s *scenario) {
				writes := 0
				s.Intercept(func(r lifecycletest.Request, send func() error) error {
					err := send()
					if r.Writes() && r.Subresource != "status" {
						if writes++; writes == n {
							crashed = true
							s.note("# crash after " + r.String() + "\n")
							s.Advance(time.Duration(n%3) * time.Second)
							s.startOperator()
						}
					}
					return err
				})
			})
		})
		if n == 1 && !crashed {
			t.Error("the operator wrote nothing")
		}
	}
}
