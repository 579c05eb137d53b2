package contract

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/plan"
)

const (
	// shortStandstill is longer than the gap between two steps of an operation that goes on.
	shortStandstill = 5 * time.Second
	// longStandstill outlasts the time for which a stop tries to confirm the primary, an impaired primary is
	// given to recover, or a member takes to start and to connect.
	longStandstill = 20 * time.Second
)

// namesSickness reports whether a wait or a warning says what is wrong with a member. The others only say what
// is going on, or who has to wait.
func namesSickness(w plan.Wait) bool {
	return slices.ContainsFunc(sicknesses(), func(s sickness) bool { return slices.Contains(s.reasons, w.Reason) })
}

func mentions(w plan.Wait, member string) bool {
	return w.Target.Name == member || regexp.MustCompile(regexp.QuoteMeta(member)+`\b`).MatchString(w.Message)
}

// standstill tells an operation that is held up by the sick member from one that is between two steps. The
// planner names a sick member whether or not it goes on. To end the sickness at the first such word would deny
// the operation its chance to do harm.
type standstill struct {
	sick    string
	reasons []plan.Reason
	// pods has been the same since the time since, with an explanation and with nothing under way.
	pods  string
	since time.Time
}

// observe takes the next view. It returns the planner's reason once the operation has stood still for long
// enough, and "" until then.
func (s *standstill) observe(v view, refused bool) plan.Reason {
	reason, pods := s.explanation(v.plan, refused), ""
	if reason != "" && !underWay(v, s.sick) {
		pods = fingerprint(v)
	}
	if pods == "" || pods != s.pods {
		s.pods, s.since = pods, v.now
		return ""
	}
	if v.now.Sub(s.since) < lo.Ternary(s.mayPass(v, reason), longStandstill, shortStandstill) {
		return ""
	}
	return reason
}

// mayPass reports that the planner, or a member, may be about to go on by itself.
func (s *standstill) mayPass(v view, reason plan.Reason) bool {
	aboutAnother := func(w plan.Wait) bool { return namesSickness(w) && !mentions(w, s.sick) }
	primaryImpaired := v.status.Primary == s.sick && (reason == plan.CrashLoop || reason == plan.VolumeTerminating)
	return reason == plan.MemberNotReady || primaryImpaired || v.plan.Phase == plan.Stopping || slices.ContainsFunc(v.plan.Waits, aboutAnother)
}

// explanation returns the reason that a plan gives for standing still while a member is sick, or "".
func (s *standstill) explanation(p plan.Plan, refused bool) plan.Reason {
	found, explained := lo.Find(slices.Concat(p.Waits, p.Warnings), func(w plan.Wait) bool {
		return w.Reason == plan.PrimaryUnknown || slices.Contains(s.reasons, w.Reason) && mentions(w, s.sick)
	})
	switch {
	case explained:
		return found.Reason
	case refused:
		return plan.RequestRefused
	}
	return ""
}

// underWay reports that a step has been taken, or is being prepared, and its outcome is still to come.
func underWay(v view, sick string) bool {
	for name, pod := range v.pods {
		if pod.DeletionTimestamp != nil || name != sick && !ready(pod) {
			return true
		}
	}
	return slices.ContainsFunc(v.plan.Actions, func(a plan.Action) bool { return a.Risk == plan.Disruptive || a.Risk == plan.DestroysData }) ||
		slices.ContainsFunc([]plan.Reason{plan.SwitchingOver, plan.ProvingPull, plan.HookRunning, plan.ControllerBehind}, v.waitsFor)
}

// fingerprint changes when a pod comes or goes, or the primary changes.
func fingerprint(v view) string {
	parts := []string{"primary=" + v.status.Primary}
	for _, name := range slices.Sorted(maps.Keys(v.pods)) {
		parts = append(parts, fmt.Sprintf("%s=%s", name, v.pods[name].UID))
	}
	return strings.Join(parts, " ")
}
