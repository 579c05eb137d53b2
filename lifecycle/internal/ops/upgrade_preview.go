package ops

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// previewStartConverted returns the steps from the stop on, which leave one member with the data.
func previewStartConverted(c snapshot.Component, source string, size int32) []plan.Action {
	start := ordinals.PreviewStart(c.With(func(e *record.Component) { e.Memo = record.Memo{Primary: source, Members: size} }))
	return slices.Concat(start[:1], discardUnconverted(c, source, size).Actions, start[1:])
}

func previewUpgrade(c snapshot.Component) decision.Preview {
	u, p := c.Entry().Upgrade, decision.Foresee(c)
	if u.Request == "" || u.Failed || c.WantsStop() || withdrawn(c, u.Request) {
		return p
	}
	if needsCheck(c) {
		p = p.And(jobStep(c, plan.Safe, plan.CheckUpgrade, checkMessage(u)))
	}
	if _, backedUp := c.Backup(); backedUp && (needsCheck(c) || c.Entry().Backups.Asked != "") {
		p = p.And(jobStep(c, plan.Safe, plan.TakeBackup, "take a full backup"))
	}
	primary, kept := cmp.Or(u.Primary, c.Memo().Primary), keptMember(c)
	if move := c.Successor(nil); primary == kept {
		p = p.Then(func(c snapshot.Component) decision.Preview { return PreviewSwitchover(c, move, plan.UpgradeData) })
		primary = cmp.Or(move.To, c.Binding().Member(0))
	}
	way := lo.Ternary(kept == "", "; only the backups keep the old data", "; "+kept+" stays down with the old data, until the upgrade is accepted")
	p = p.And(ordinals.PreviewStop(c.With(func(e *record.Component) { e.Memo.Primary = primary }), "its data is to be upgraded")...).
		And(jobStep(c, lo.Ternary(kept == "", plan.DestroysData, plan.Disruptive), plan.UpgradeData, convertMessage(u, primary)+way)).
		And(previewStartConverted(c, primary, max(c.Size()-1, 1))...).And(jobStep(c, plan.Safe, plan.GatherStatistics, statisticsMessage))
	p.Final = true
	return p
}
