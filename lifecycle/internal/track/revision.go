package track

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// provingTime is how long a member must stay ready under autoRollback, before its template counts as working.
const provingTime = 2 * time.Minute

// untilProven returns how much longer a member that is ready must stay so.
func untilProven(c snapshot.Component, m snapshot.Member) time.Duration {
	since := m.Pod.ReadySince()
	return min(since.Add(provingTime).Sub(c.Now()), c.UntilDeadline(since))
}

// lastGoodRevision notes the revision on which every member runs steadily, or at first, any member. That
// gives up the template to roll back to, so a moment of readiness is not enough for it.
func lastGoodRevision(c snapshot.Component) decision.Decision {
	steady, lastGood := lo.Filter(c.Members(), func(m snapshot.Member, _ int) bool { return m.Steady() }), c.Entry().LastGood
	ready := lo.Uniq(lo.Map(steady, func(m snapshot.Member, _ int) string { return m.Pod.Revision() }))
	if len(ready) != 1 || lastGood != "" && len(steady) != int(c.Size()) {
		return decision.Pass()
	}
	left := lo.Max(lo.Map(steady, func(m snapshot.Member, _ int) time.Duration { return untilProven(c, m) }))
	if left > 0 && ready[0] != lastGood && c.AutoRollback() && c.Entry().Rollback.Template != nil {
		return decision.Pass().After(left)
	}
	return decision.Record("that the template of "+c.Name()+" works", func(e *record.Component) {
		e.LastGood = ready[0]
		if e.LastGood == c.SpecRevision() { // so there is no going back to an earlier preset
			e.Preset = record.PresetAt(e.Preset.Revision)
		}
	})
}

// settings notes when the engine's parameters changed, and which pods ran then.
func settings(c snapshot.Component) decision.Decision {
	next := record.Settings{Hash: c.ParametersHash()}
	if next.Hash == c.Entry().Settings.Hash {
		return decision.Pass()
	}
	next.Unconfirmed = c.ConfirmsSettings() && (c.HasParameters() || c.Entry().Settings.Hash != "")
	if c.Recorded() && len(c.Pods()) > 0 {
		next.At, next.Pods = c.Timestamp(), c.PodUIDs()
	}
	return decision.Record("that the parameters of "+c.Name()+" have changed", func(e *record.Component) { e.Settings = next })
}

// rollback saves the template that works before it is overwritten, and gives the new one up if a member
// has not come back on it by the deadline. The snapshot then takes the saved template for the target.
func rollback(c snapshot.Component) decision.Decision {
	saved := saveTemplate(c)
	after := saved.Result(c)
	if !after.CanRollBack() {
		return decision.Record("that "+c.Name()+" needs no rollback", func(e *record.Component) { e.Rollback = record.Rollback{} })
	}
	return saved.And(judgeRevision(after))
}

func saveTemplate(c snapshot.Component) decision.Decision {
	e := c.Entry()
	replacing := c.AutoRollback() && c.SpecRevision() != e.LastGood
	if !replacing || e.Rollback.Template != nil || !c.Set().Exists() || c.Set().TemplateAnnotation(objects.Revision) != e.LastGood {
		return decision.Pass()
	}
	template, _ := json.Marshal(c.Set().Copy().Spec.Template) // it was decoded from the API
	return decision.Record("the last known good template of "+c.Name(), func(e *record.Component) { e.Rollback.Template = template })
}

func judgeRevision(c snapshot.Component) decision.Decision {
	revision := c.SpecRevision()
	if c.Entry().Rollback.Failed == revision {
		return decision.Pass()
	}
	onTrial := lo.Filter(c.Members(), func(m snapshot.Member, _ int) bool { return !m.Terminating && m.Pod.Revision() == revision })
	relapse := lastingRelapse(c, onTrial)
	stuck, _, found := lo.FindLastIndexOf(onTrial, func(m snapshot.Member) bool {
		return !m.Ready && c.Overdue(m.Pod.ReadySince()) || !m.Steady() && m.Pod.UID() == relapse.Pod && c.Overdue(relapse.Since)
	})
	if !found {
		return decision.Record("that "+c.Name()+" has a new template to try", func(e *record.Component) { e.Rollback.Failed, e.Rollback.Cause = "", "" }).
			And(noteRelapse(c, relapse))
	}
	cause, reads := diagnosis.Member(c, stuck.Name)
	return reads.And(decision.Record("that the new template of "+c.Name()+" failed", func(e *record.Component) {
		e.Rollback.Failed, e.Rollback.Cause, e.Rollback.Relapse = revision, cause, record.Relapse{}
	}))
}

// lastingRelapse returns the recorded relapse until its member has proved itself, and then the next one.
func lastingRelapse(c snapshot.Component, onTrial []snapshot.Member) record.Relapse {
	recorded := c.Entry().Rollback.Relapse
	if slices.ContainsFunc(onTrial, func(m snapshot.Member) bool {
		return m.Pod.UID() == recorded.Pod && (!m.Steady() || untilProven(c, m) > 0)
	}) {
		return recorded
	}
	if m, found := lo.Find(onTrial, func(m snapshot.Member) bool { return !m.Steady() && !m.Pod.Starting() }); found {
		return record.Relapse{Pod: m.Pod.UID(), Since: m.Pod.ReadySince().UTC()}
	}
	return record.Relapse{}
}

func noteRelapse(c snapshot.Component, relapse record.Relapse) decision.Decision {
	edit := func(e *record.Component) { e.Rollback.Relapse = relapse }
	m, found := lo.Find(c.Members(), func(m snapshot.Member) bool { return m.Pod.UID() == relapse.Pod })
	if !found {
		return decision.Record("that no member of "+c.Name()+" fails on the new template", edit)
	}
	return decision.Record("that "+m.Name+" fails on the new template", edit).After(c.UntilDeadline(relapse.Since)).After(untilProven(c, m))
}

// dataVersion has the members asked for it, once the image pull check has found which versions a new image runs.
func dataVersion(c snapshot.Component) decision.Decision {
	var d decision.Decision
	check, _ := c.PullCheck()
	if versions, _ := check.Versions(); len(versions) > 0 {
		for _, m := range c.Group().Where(snapshot.Member.Up) {
			d = d.And(decision.Probe(c, m.Name)).After(c.ProbeInterval())
		}
	}
	return d
}

// pulledImages notes the images that need no pull check any more.
func pulledImages(c snapshot.Component) decision.Decision {
	if _, pending := c.PullCheck(); pending {
		return decision.Pass()
	}
	images := c.Images()
	return decision.Record("which images "+c.Name()+" runs", func(e *record.Component) { e.Images = images })
}
