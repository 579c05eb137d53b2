package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// takePreset moves a component to the newest revision of its engine's preset. It only records that, just
// before the template would be written. The next plan renders the new revision, and one rollout brings both.
func takePreset(c snapshot.Component, newer snapshot.NewerPreset) decision.Decision {
	return decision.Record(fmt.Sprintf("that %s takes revision %d of its preset", c.Name(), newer.Revision), func(e *record.Component) {
		e.Preset = record.Preset{
			Revision: newer.Revision, Previous: cmp.Or(e.Preset.Previous, e.Preset.Current()), Unedited: c.SpecRevision() == e.LastGood,
		}
	})
}

// duePreset returns the newest revision, if taking it costs no restart and no outage beyond those to come.
func duePreset(c snapshot.Component) (newer snapshot.NewerPreset, due bool) {
	if len(c.PendingPresetChanges()) == 0 || !allRestartAnyway(c) {
		return newer, false
	}
	newer, found := c.NewerPreset()
	// An edit that would go member by member must not turn into an outage. A person who asks is warned of it.
	keepsServing := c.AnyMember(func(m snapshot.Member) bool { return !c.RestartRequested(m) }) && len(c.IncompatiblePods()) == 0
	return newer, found && (!newer.RestartsTogether || !keepsServing || c.Size() == 1)
}

// allRestartAnyway leaves out a revert, a rollback and a plain start, which are to bring back what worked.
// It also leaves out a rollout that has begun, whose first members would have to restart twice.
func allRestartAnyway(c snapshot.Component) bool {
	if missing, _ := c.MissingSources(); len(missing) > 0 || c.RolledBack() {
		return false
	}
	running, edited := c.Workload().Running(), c.SpecRevision() != c.Entry().LastGood
	if len(c.Pods()) == 0 {
		return edited && c.Set().TemplateAnnotation(objects.Revision) != c.SpecRevision()
	}
	underWay := c.Entry().Rolling && c.AwaitsReplacement() && c.Set().TemplateAnnotation(objects.Revision) == c.SpecRevision()
	return len(running) > 0 && !underWay &&
		lo.EveryBy(running, func(m snapshot.Member) bool { return c.Outdated(m) && (edited || m.Pod.Revision() == c.SpecRevision()) })
}

func warnOfPreset(c snapshot.Component) decision.Decision {
	changes := lo.FilterMap(c.PendingPresetChanges(), func(change ha.PresetChange, _ int) (string, bool) { return change.Summary, change.Safety })
	if len(changes) == 0 || c.WantsStop() {
		return decision.Pass()
	}
	w := plan.Wait{
		Reason: plan.PresetOutdated, Target: c.SetRef(),
		Message: fmt.Sprintf("%s runs revision %d of its engine's preset; the new preset %s", c.Name(), c.Entry().Preset.Current(), strings.Join(changes, ", and ")),
	}
	restart := remedy.Restart(c, c.Name())
	switch newer, found := c.NewerPreset(); {
	case !found:
		w.Remedy = "The spec is not valid with the new preset. Validate it as that of a new cluster to see why, and mend it."
	case newer.RestartsTogether:
		w.Remedy = "Taking it restarts all members at once, and " + c.Name() + " is down until they are back. To take it now, run " + restart + "."
	default:
		w.Remedy = "The next rollout takes it. To take it now, run " + restart + "."
	}
	return decision.Warn(w)
}

func previewPreset(c snapshot.Component) decision.Preview {
	if _, due := duePreset(c); due {
		c = c.AssumeNewerPreset()
	}
	return decision.Foresee(c)
}
