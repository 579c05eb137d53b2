package lifecycle_test

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// with is the change that a script's "set" would make.
func with(fields ...string) func(*topology.Spec) {
	return func(spec *topology.Spec) {
		if err := setFields(spec, fields); err != nil {
			panic(err)
		}
	}
}

// run carries out commands as a script would.
func (s *scenario) run(commands ...string) {
	s.Helper()
	for _, command := range commands {
		s.note("# " + command + "\n")
		s.must(person{Env: s.Env, operator: plainOperator}.do(command))
	}
}

// disruptions returns a function that lists what the operator has done to members since, such as
// "evict 2", "delete 2", "switchover 0" or "restart 1".
func (s *scenario) disruptions() func() []string {
	from := len(s.Requests())
	return func() (list []string) {
		for _, r := range s.Requests()[from:] {
			if _, _, member := topology.Ordinal(r.Name); r.Kind != "Pod" || !member || r.Err != nil || !r.Writes() || r.Verb == "patch" {
				continue
			}
			if r.Subresource == "eviction" {
				r.Verb = "evict"
			}
			list = append(list, r.Verb+" "+strings.TrimPrefix(r.Name, "shop-pg-"))
		}
		return list
	}
}

// rollout is what disruptions lists for a rollout that finds shop-pg-0 leading.
var rollout = []string{"evict 2", "evict 1", "switchover 0", "evict 0"}

// replaced returns a function that lists the pods that are no longer the ones they are now.
func (s *scenario) replaced() func() []string {
	before := map[string]types.UID{}
	for _, pod := range s.pods(nil) {
		before[pod.Name] = pod.UID
	}
	return func() (names []string) {
		for name, uid := range before {
			if pod := fetch[corev1.Pod](s, name); pod == nil || pod.UID != uid {
				names = append(names, name)
			}
		}
		return slices.Sorted(slices.Values(names))
	}
}

func (s *scenario) readyPods() (n int) {
	for _, pod := range s.pods(nil) {
		if isReady(&pod) {
			n++
		}
	}
	return n
}

func isReady(pod *corev1.Pod) bool { return ha.MemberOf(pod).Ready }

// expectWaiting expects a cluster that is not ready, and whose Ready condition mentions the words.
func (s *scenario) expectWaiting(words ...string) {
	s.Helper()
	s.expectMentions(s.condition(topology.ConditionReady), metav1.ConditionFalse, words)
}

func (s *scenario) expectMentions(c metav1.Condition, status metav1.ConditionStatus, words []string) {
	s.Helper()
	if c.Status != status || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(c.Message, w) }) {
		s.Fatalf("%s is %s: %s\nwant %s, mentioning %q", c.Type, c.Status, c.Message, status, words)
	}
}
