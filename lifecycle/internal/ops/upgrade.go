package ops

import (
	"cmp"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ordinals"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// upgrade converts the data to another major version, once [upgradeCheck] has chosen the members:
//
//  1. Commits are made to wait for the last member, so that it has every one of them.
//  2. The members stop in order.
//  3. A Job converts the primary's data. If that keeps failing, another undoes what it has left, and the members start as before.
//  4. The engine forgets the old data, and the primary starts.
//  5. The other replicas lose their volumes, and copy the new data. The last member stays down, as the [wayBack].
func upgrade() Operation {
	return Operation{
		Name: "upgrade",
		Next: continueUpgrade, Priority: BeforeEverything, Preview: previewUpgrade,
		InProgress: converting, RunsWhileStopped: true,
		BlocksEvictions: converting,
		OnRestore: func(e *record.Component) {
			if !e.Upgrade.Stopped {
				forgetUpgrade(e)
			}
		},
	}
}

// upgradeAttempts is how often a step is tried, while the members are down or their commits wait.
const upgradeAttempts = 3

func forgetUpgrade(e *record.Component) { e.Upgrade = record.Upgrade{} }

func continueUpgrade(c snapshot.Component) decision.Decision {
	e := c.Entry()
	switch u := e.Upgrade; {
	case c.Discarding():
		return decision.Pass()
	case e.Conversion.Source != "":
		return startConverted(c)
	case u.Request == "":
		return decision.Pass()
	case u.Stopped:
		return convert(c)
	case withdrawn(c, u.Request):
		return decision.Record("to give up the upgrade of "+c.Name(), forgetUpgrade).And(decision.Refuse(u.Request, "it was withdrawn"))
	case u.Primary == "":
		return decision.Pass()
	case c.WantsStop(), c.Memo().Primary != u.Primary, c.Down() && !u.Stopping:
		return retreat(c, "")
	case !u.Stopping:
		return awaitKept(c)
	}
	stop := ordinals.Stop(c.Workload())
	if stop.Phase != plan.Stopped {
		return stop.In(plan.Updating)
	}
	return stop.AsPass().And(decision.Record("that "+c.Name()+" has stopped for its upgrade", func(e *record.Component) {
		e.Upgrade.Stopped, e.Upgrade.Failure = true, record.Failure{}
		if e.Upgrade.Kept != "" {
			e.WayBack = record.WayBack{Member: e.Upgrade.Kept, EngineID: e.EngineID, Version: e.Upgrade.From}
		}
	})).Then(c, convert)
}

// retreat has the members chosen afresh, and counts a cause against the attempts.
func retreat(c snapshot.Component, cause string) decision.Decision {
	u := c.Entry().Upgrade
	next := record.Upgrade{Request: u.Request, Version: u.Version, Checked: u.Checked, Failure: u.Failure}
	if cause != "" {
		next.Failure.Count++
	}
	if next.Failure.Count >= upgradeAttempts {
		next = failedUpgrade(c, u, cause)
	}
	// The plan ends here, so that the engine undoes what it has prepared.
	return decision.Record("that the upgrade of "+c.Name()+" is put off", func(e *record.Component) { e.Upgrade = next }).In(plan.Updating)
}

// awaitKept lets the stop begin once the primary confirms that its commits wait for the member that is kept.
func awaitKept(c snapshot.Component) decision.Decision {
	u := c.Entry().Upgrade
	begin := decision.Record("that "+c.Name()+" stops for its upgrade", func(e *record.Component) { e.Upgrade.Stopping = true })
	if u.Kept == "" {
		return begin.Then(c, continueUpgrade)
	}
	fit := safety.ConfirmSwitchover(c, c.Successor(allBut(u.Kept, "not the chosen one")))
	kept, _ := c.Group().Member(u.Kept)
	switch patience := lo.Ternary(kept.Current(), switchoverDeadline, stalledTime); {
	case fit.To != "" && len(c.Amendments()) == 0 && safety.PDBCurrent(c, EvictionsBlockedBy(c)):
		return fit.Needs.And(begin).Then(c, continueUpgrade)
	case !c.Now().Before(u.At.Add(patience)):
		return fit.Needs.And(retreat(c, u.Kept+" was not seen to get every write, and is to be the way back"))
	}
	wait := plan.Wait{Reason: plan.Upgrading, Target: c.PodRef(u.Kept), Message: c.Name() + " stops for its upgrade once " + u.Kept + " gets every write"}
	return fit.Needs.And(decision.WaitFor(wait)).In(plan.Updating).After(confirmInterval)
}

// convert runs Jobs until one says which data is on the primary's volumes.
func convert(c snapshot.Component) decision.Decision {
	if !c.Workload().Stopped() { // someone has scaled the StatefulSet
		return ordinals.Stop(c.Workload()).In(plan.Updating)
	}
	u := c.Entry().Upgrade
	undo := u.Failure.Count >= upgradeAttempts || withdrawn(c, u.Request)
	spec := c.UpgradeJobSpec(render.Upgrade, u.Primary, lo.Ternary(undo, "", u.Version))
	stuck := record.Failure{Count: u.Failure.Count - upgradeAttempts, At: u.Failure.At, Cause: u.Failure.Cause, Spec: u.Failure.Spec}
	d := reportStuck(c, stuck)
	job, found := c.BackupJob()
	switch left := retryIn(c, stuck, objects.Hash(spec)); {
	case found && (job.For.Task != render.Upgrade || job.For.Spec != objects.Hash(spec) && !job.Finished() && c.LastPodOf(job.Job).Phase() != corev1.PodRunning):
		return abandonRun(c, job).Then(c, convert)
	case found && job.Finished():
		return endConversion(c, job).Then(c, continueUpgrade)
	case found:
		w, reads := awaitRun(c, job, plan.Upgrading, "the upgrade of the data of "+u.Primary)
		d = d.And(reads).And(decision.WaitFor(w))
	case left > 0:
		d = d.After(left)
	default:
		message := lo.Ternary(undo, "put the data of "+u.Primary+" in order, as the upgrade is given up", convertMessage(u, u.Primary))
		d = d.And(startRun(c, c.RenderedBackupJob(render.BackupRun{Task: render.Upgrade}, spec), plan.UpgradeData, message))
	}
	return d.In(plan.Updating)
}

func convertMessage(u record.Upgrade, member string) string {
	return "convert the data of " + member + " to " + u.Version + "; no client is served meanwhile"
}

func reportStuck(c snapshot.Component, stuck record.Failure) decision.Decision {
	if stuck.Count <= 0 {
		return decision.Pass()
	}
	w := plan.Wait{
		Reason: plan.UpgradeFailed, Target: c.SetRef(), Blocked: true,
		Message: "the data of " + c.Entry().Upgrade.Primary + " can be neither upgraded nor put back: " + stuck.Cause,
		Remedy:  "No member starts until it has been. It is tried again at growing intervals.",
	}
	if c.Entry().WayBack.Member != "" {
		w.Remedy += " To discard that copy, and start from the one that was kept, run " + remedy.Request(c.Cluster, topology.RevertUpgradeAnnotation, c.Identity()) + "."
	}
	return decision.WaitFor(w)
}

func endConversion(c snapshot.Component, job snapshot.BackupJob) decision.Decision {
	report, cause := c.BackupOutcome(job)
	u := c.Entry().Upgrade
	switch {
	case cause != "" || report.DataID == "":
		failure := failedAgain(c, u.Failure, job, cmp.Or(cause, "it did not say which data is there"))
		return endRun(c, "that an attempt at the upgrade has failed", func(e *record.Component) { e.Upgrade.Failure = failure })
	case report.DataID == c.Entry().EngineID:
		return endRun(c, "that the data of "+c.Name()+" is as it was", func(e *record.Component) {
			e.Upgrade, e.WayBack = failedUpgrade(c, u, cmp.Or(u.Failure.Cause, "the Job has not converted it")), record.WayBack{}
		})
	}
	return endRun(c, "that "+c.Name()+" has been upgraded to "+u.Version, func(e *record.Component) {
		replaceData(e, u.Primary, report.DataID)
		e.Conversion.Statistics = true
		if u.Kept != "" {
			e.Retired, e.Memo.Members = max(e.Retired, e.Memo.Members), snapshot.Ordinal(u.Kept)
		}
	})
}

// replaceData notes that one member has other data than the record was of. No request for the old data fits it, and its log
// does not continue the lineage.
func replaceData(e *record.Component, member, engineID string) {
	e.EngineID, e.PVCUIDs, e.Backups, e.Upgrade = engineID, nil, e.Backups.Closed(), record.Upgrade{}
	e.Conversion = record.Conversion{Count: e.Conversion.Count + 1, Source: member, Reset: true}
	forgetRebuild(e)
	forgetMove(e)
	OnStop(e)
}

// startConverted lets the Start rule bring the member with the data up, and steps in before that gets to the others.
func startConverted(c snapshot.Component) decision.Decision {
	conversion := c.Entry().Conversion
	switch primary, _ := c.Group().Primary(); {
	case conversion.Reset && !c.Workload().Stopped():
		return ordinals.Stop(c.Workload()).In(plan.Updating)
	case conversion.Reset && len(c.Amendments()) > 0:
		return decision.WaitFor().In(plan.Updating) // package children writes them
	case conversion.Reset:
		return decision.Record("that "+conversion.Source+" starts first", func(e *record.Component) {
			e.Conversion.Reset, e.Discarded = false, record.Discarded{}
			e.Memo = record.Memo{Primary: conversion.Source, Members: e.Memo.Members, Down: true}
		})
	case primary.Name != conversion.Source || c.WantsStop():
		return decision.Pass()
	}
	check := safety.MayDestroyUnconverted(c)
	if !check.OK {
		return check.Wait().After(decision.NextProbe(c)).In(plan.Starting)
	}
	if alone := snapshot.Only(snapshot.Ordinal(conversion.Source)); c.Set().Range() != alone {
		return ordinals.ScaleTo(c.Workload(), alone, plan.StopReplicas, "stop the members that lack the new data").In(plan.Starting)
	}
	if d := discardUnconverted(c, conversion.Source, c.Size()); !d.Passed() {
		return check.Before(d).In(plan.Starting)
	}
	return check.Before(decision.Record("that the replicas of "+c.Name()+" can start", func(e *record.Component) { e.Conversion.Source = "" }))
}

func discardUnconverted(c snapshot.Component, source string, size int32) decision.Decision {
	pvcs := lo.Reject(c.DataPVCs(0, size), func(pvc snapshot.PVC, _ int) bool { return pvc.Ordinal() == snapshot.Ordinal(source) })
	return decision.DeleteAll(decision.StageData, pvcs, plan.DestroysData, plan.RebuildMember, "its member is to copy the data afresh from "+source)
}
