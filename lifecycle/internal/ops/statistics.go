package ops

import (
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// statistics runs the Job that follows an upgrade, once the primary serves. Until then, queries may be planned badly.
func statistics() Operation {
	return Operation{
		Name: "statistics", Next: gatherStatistics, Priority: Beside,
		InProgress: func(e record.Component) bool { return e.Conversion.Statistics && e.Conversion.Failure.Count == 0 },
	}
}

const statisticsMessage = "gather the statistics that the upgrade has left behind"

func needsStatistics(c snapshot.Component) bool {
	return c.Entry().Conversion.Statistics && !c.WantsStop() && !c.Down() && !trying(c)
}

// statisticsDue reports whether their Job is the next to start.
func statisticsDue(c snapshot.Component) bool {
	failure := c.Entry().Conversion.Failure
	return needsStatistics(c) && c.Serves() && retryIn(c, failure, failure.Spec) == 0
}

func gatherStatistics(c snapshot.Component) decision.Decision {
	if !needsStatistics(c) {
		return decision.Pass()
	}
	var d decision.Decision
	failure := c.Entry().Conversion.Failure
	if failure.Count > 0 {
		d = decision.Warn(plan.Wait{
			Reason: plan.UpgradeFailed, Target: c.SetRef(), Message: c.Name() + " has been upgraded, but lacks statistics: " + failure.Cause,
			Remedy: "Queries may be slow meanwhile. It is tried again at growing intervals.",
		}).After(retryIn(c, failure, failure.Spec))
	}
	job, found := c.BackupJob()
	switch {
	case found && job.For.Task == render.Statistics:
		return d.And(followStatistics(c, job))
	case found || !statisticsDue(c):
		return d
	}
	primary, _ := c.Group().Primary()
	want := c.RenderedBackupJob(render.BackupRun{Task: render.Statistics}, c.UpgradeJobSpec(render.Statistics, primary.Name, ""))
	return d.And(startRun(c, want, plan.GatherStatistics, statisticsMessage))
}

func followStatistics(c snapshot.Component, job snapshot.BackupJob) decision.Decision {
	fail := func(cause string) decision.Decision {
		return endRun(c, "that gathering statistics has failed", func(e *record.Component) { e.Conversion.Failure = failedAgain(c, e.Conversion.Failure, job, cause) })
	}
	if !job.Finished() {
		return awaitBeside(c, job, plan.UpgradeFailed, fail)
	}
	if _, cause := c.BackupOutcome(job); cause != "" {
		return fail(cause)
	}
	return endRun(c, "that "+c.Name()+" has statistics", func(e *record.Component) { e.Conversion = record.Conversion{Count: e.Conversion.Count} })
}

// upgradeWants reports whether a Job is one that an upgrade still waits for.
func upgradeWants(c snapshot.Component, task render.Task) bool {
	return task == render.UpgradeCheck && needsCheck(c) || task == render.Upgrade && c.Entry().Upgrade.Stopped || task == render.Statistics && needsStatistics(c)
}

// upgradeGoesFirst reports whether an upgrade starts the component's one Job now, if none runs.
func upgradeGoesFirst(c snapshot.Component) bool {
	return converting(c.Entry()) || statisticsDue(c) || needsCheck(c) && safety.MayUpgrade(c).OK
}
