package track

import (
	"encoding/json"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// lastGoodRevision notes the revision on which every member is ready, or at first, any member.
func lastGoodRevision(c snapshot.Component) decision.Decision {
	ready := lo.FilterMap(c.Members(), func(m snapshot.Member, _ int) (string, bool) { return m.Pod.Revision(), m.Ready })
	if len(lo.Uniq(ready)) != 1 || c.Entry().LastGood != "" && len(ready) != int(c.Size()) {
		return decision.Pass()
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
	stuck, _, found := lo.FindLastIndexOf(c.Members(), func(m snapshot.Member) bool {
		return !m.Ready && !m.Terminating && m.Pod.Revision() == revision && c.Overdue(m.Pod.ReadySince())
	})
	if !found {
		return decision.Record("that "+c.Name()+" has a new template to try", func(e *record.Component) { e.Rollback.Failed, e.Rollback.Cause = "", "" })
	}
	cause, reads := diagnosis.Member(c, stuck.Name)
	return reads.And(decision.Record("that the new template of "+c.Name()+" failed", func(e *record.Component) {
		e.Rollback.Failed, e.Rollback.Cause = revision, cause
	}))
}

// pulledImages notes the images that need no pull check any more.
func pulledImages(c snapshot.Component) decision.Decision {
	if _, pending := c.PullCheck(); pending {
		return decision.Pass()
	}
	images := c.Images()
	return decision.Record("which images "+c.Name()+" runs", func(e *record.Component) { e.Images = images })
}
