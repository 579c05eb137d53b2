package ops

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// upgradeCheck is the part of a major upgrade during which the members serve: the check, a fresh backup, and a switchover
// if the primary is the member that is to keep the old data. Removing the request ends it.
func upgradeCheck() Operation {
	return Operation{
		Name:     "upgrade check",
		Requests: []Request{{Key: topology.UpgradeAnnotation, Risky: true, Address: byVersionAndIdentity, Accept: acceptUpgrade}},
		Next:     prepareUpgrade, Priority: BeforeScaling,
		InProgress: func(e record.Component) bool { return e.Upgrade.Request != "" && !e.Upgrade.Failed },
	}
}

var versionName = regexp.MustCompile(`^[0-9][0-9A-Za-z.]{0,15}$`)

// byVersionAndIdentity reads VERSION@IDENTITY.
func byVersionAndIdentity(c snapshot.Cluster, subject string) ([]Addressee, error) {
	version, identity, found := strings.Cut(subject, "@")
	if !found || !versionName.MatchString(version) {
		return nil, errors.New("the value must be VERSION@IDENTITY, with a major version such as 15; see status.components[].identity")
	}
	to, err := byIdentity(c, identity)
	for i := range to {
		to[i].Part = version
	}
	return to, err
}

func acceptUpgrade(c snapshot.Component, r Asked) (decision.Decision, error) {
	e := c.Entry()
	_, backedUp := c.Backup()
	switch err := c.CheckUpgrade(r.Part); {
	case err != nil:
		return decision.Pass(), err
	case converting(e):
		return decision.Pass(), errConverting
	case !c.Initialized() || c.Unrecorded() || c.Discarding() || c.WantsStop() || e.Restore.Request != "":
		return decision.Pass(), errors.New("the component is not running, or is being restored")
	case e.WayBack.Member != "":
		return decision.Pass(), errors.New("the last upgrade has been neither accepted nor reverted")
	case c.DesiredSize() == 1 && !backedUp:
		return decision.Pass(), fmt.Errorf("there would be no way back; scale to 2 replicas first, or set %s", c.Field("backup"))
	}
	return decision.Record("to upgrade "+c.Name()+" to "+r.Part, func(e *record.Component) { e.Upgrade = record.Upgrade{Request: r.Digest, Version: r.Part} }), nil
}

var errConverting = errors.New("an upgrade, or its way back, is being carried out")

// converting reports whether the members are stopped for an upgrade or its way back, or are about to be.
func converting(e record.Component) bool {
	return e.Upgrade.Primary != "" || e.WayBack.Taken || e.Conversion.Source != ""
}

// preparing reports whether a request waits for the steps of this file.
func preparing(u record.Upgrade) bool { return u.Request != "" && u.Primary == "" && !u.Failed }

// checkDigest covers what the check's outcome rests on, besides the data.
func checkDigest(c snapshot.Component) string {
	return objects.Digest(c.Entry().Upgrade.Request, c.TargetRevision(), c.ParametersHash())
}

func needsCheck(c snapshot.Component) bool {
	u := c.Entry().Upgrade
	return preparing(u) && u.Checked != checkDigest(c) && !c.WantsStop()
}

func prepareUpgrade(c snapshot.Component) decision.Decision {
	u, backups := c.Entry().Upgrade, c.Entry().Backups
	switch {
	case u.Failed:
		return decision.Pending(plan.Wait{
			Reason: plan.UpgradeFailed, Target: c.SetRef(), Blocked: true,
			Message: fmt.Sprintf("%s cannot be upgraded to %s, and keeps its data as it was: %s", c.Name(), u.Version, u.Failure.Cause),
			Remedy: "Mend that, and ask again with " + remedy.Request(c.Cluster, topology.UpgradeAnnotation, u.Version+"@"+c.Identity()) +
				". Or end the request with " + remedy.Unannotate(c.Cluster, c.Key(topology.UpgradeAnnotation)) + ".",
		})
	case !preparing(u):
		return decision.Pass()
	case needsCheck(c):
		return checkUpgrade(c)
	case backups.Asked != "":
		return decision.Pending(plan.Wait{
			Reason: plan.Upgrading, Target: c.SetRef(), Since: backups.Failure.At, Message: c.Name() + " is upgraded once it has a fresh backup",
			Remedy: "It goes on serving meanwhile. A warning says why a backup fails.",
		})
	}
	check := safety.MayUpgrade(c)
	if !check.OK {
		return check.Wait().After(decision.NextProbe(c))
	}
	return check.Before(chooseWayBack(c))
}

func checkUpgrade(c snapshot.Component) decision.Decision {
	u := c.Entry().Upgrade
	job, found := c.BackupJob()
	switch ours := job.For.Task == render.UpgradeCheck; {
	case found && ours && job.For.Request != checkDigest(c):
		return abandonRun(c, job).Then(c, checkUpgrade)
	case found && ours && job.Finished():
		return endCheck(c, job).Then(c, prepareUpgrade)
	case found:
		w, reads := awaitRun(c, job, plan.Upgrading, lo.Ternary(ours, "the check of the upgrade to "+u.Version, "the Job before the upgrade's check"))
		return decision.Pending(w).And(reads)
	}
	check := safety.MayUpgrade(c)
	if !check.OK {
		return check.Wait().After(decision.NextProbe(c))
	}
	primary, _ := c.Group().Primary()
	run := render.BackupRun{Task: render.UpgradeCheck, Request: checkDigest(c), Pod: primary.Pod.UID()}
	want := c.RenderedBackupJob(run, c.UpgradeJobSpec(render.UpgradeCheck, primary.Name, u.Version))
	return check.Before(decision.Pending().And(startRun(c, want, plan.CheckUpgrade, checkMessage(u))))
}

func checkMessage(u record.Upgrade) string {
	return "check that the data can be upgraded to " + u.Version + ", while the members go on serving"
}

// endCheck repeats a check that has lost its primary. Any other that has failed waits for a person, or the members could
// stop at a moment when nobody expects it any more.
func endCheck(c snapshot.Component, job snapshot.BackupJob) decision.Decision {
	_, cause := c.BackupOutcome(job)
	_, backedUp := c.Backup()
	switch primary, _ := c.Group().Primary(); {
	case cause != "" && primary.Pod.UID() != job.For.Pod:
		return abandonRun(c, job)
	case cause != "":
		return endRun(c, "that the check of the upgrade has failed", func(e *record.Component) { e.Upgrade = failedUpgrade(c, e.Upgrade, cause) })
	}
	return endRun(c, "that the check of the upgrade has passed", func(e *record.Component) {
		e.Upgrade.Checked = job.For.Request
		if backedUp {
			e.Backups.Asked, e.Backups.Failure = job.For.Request, record.Failure{}
		}
	})
}

func failedUpgrade(c snapshot.Component, u record.Upgrade, cause string) record.Upgrade {
	return record.Upgrade{Request: u.Request, Version: u.Version, Failed: true, Failure: record.Failure{Count: 1, At: c.Timestamp(), Cause: cause}}
}

// keptMember names the member that keeps the old data, if there is one. A StatefulSet can leave out only its last.
func keptMember(c snapshot.Component) string {
	return lo.Ternary(c.Size() > 1, c.Binding().Member(c.Size()-1), "")
}

func chooseWayBack(c snapshot.Component) decision.Decision {
	primary, _ := c.Group().Primary()
	kept, from := keptMember(c), c.DataVersion()
	if primary.Name == kept {
		return SwitchOver(c, safety.ConfirmSwitchover(c, c.Successor(nil)), plan.UpgradeData, kept+" is to keep the old data")
	}
	return decision.Record("to upgrade the data of "+primary.Name, func(e *record.Component) {
		u := &e.Upgrade
		u.Primary, u.From, u.Kept, u.At = primary.Name, from, kept, c.Timestamp()
	}).Then(c, continueUpgrade)
}
