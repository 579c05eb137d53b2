package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// rebuild gives one member new volumes, so that it copies the data afresh. It checks that new volumes bind,
// deletes the PVCs, which stay for as long as the pod uses them, and then restarts the member. Deleting the
// first PVC is its point of no return.
func rebuild() Operation {
	return Operation{
		Name:     "rebuild",
		Requests: []Request{{Key: topology.RebuildAnnotation, Risky: true, Address: byMemberAndIdentity, Accept: acceptRebuild}},
		Next:     continueRebuild, Priority: BeforeEvacuation, Preview: previewRebuild,
		InProgress: func(e record.Component) bool { return e.Rebuild.Member != "" },
		OnRestore:  forgetRebuild,
	}
}

func forgetRebuild(e *record.Component) { e.Rebuild = record.Rebuild{} }

// acceptRebuild pins the request to the PVCs and the pod that the member has now. It replaces a request that
// is still waiting, which may be waiting for the very member that this one would mend.
func acceptRebuild(c snapshot.Component, r Asked) (decision.Decision, error) {
	job := record.Rebuild{Request: r.Digest, Member: r.Part}
	if c.Unrecorded() || c.Discarding() || c.WantsStop() {
		return decision.Pass(), errors.New("the component is not running")
	}
	earlier := c.Entry().Rebuild
	if earlier.Member != "" && (!c.RebuildUndoable() || offRoster(c, earlier.Member)) {
		return decision.Pass(), fmt.Errorf("%s is being rebuilt", earlier.Member)
	}
	if err := safety.MayDestroy(c, job.Member); err != nil {
		return decision.Pass(), err
	}
	for _, pvc := range pvcsOf(c, job.Member) {
		if c.IsBackup(pvc.Object) {
			return decision.Pass(), fmt.Errorf("its PVC %s is marked as a backup", pvc.Name())
		}
		job.UIDs = append(job.UIDs, pvc.UID())
	}
	if pod := c.Pod(job.Member); pod.Exists() {
		job.UIDs = append(job.UIDs, pod.UID())
	}
	d := decision.Record("to rebuild "+job.Member, func(e *record.Component) { e.Rebuild = job })
	if earlier.Member != "" {
		d = d.And(decision.Refuse(earlier.Request, "the request to rebuild "+job.Member+" has replaced it"))
	}
	return d, nil
}

func offRoster(c snapshot.Component, member string) bool {
	return c.Engine().Admit && c.Group().RosterKnown() && c.Group().Standing(member) == ha.Absent
}

func pvcsOf(c snapshot.Component, member string) []snapshot.PVC {
	return c.DataPVCs(snapshot.Ordinal(member), snapshot.Ordinal(member)+1)
}

func continueRebuild(c snapshot.Component) decision.Decision {
	job := c.Entry().Rebuild
	if job.Member == "" {
		return decision.Pass()
	}
	old := lo.Filter(c.PVCs(), func(pvc snapshot.PVC, _ int) bool { return slices.Contains(job.UIDs, pvc.UID()) })
	intact := lo.Reject(old, func(pvc snapshot.PVC, _ int) bool { return pvc.Terminating() })
	member, _ := c.Group().Member(job.Member)
	// Any pod that is on a node holds the old PVCs. Without PVCs, the pod itself holds the data.
	pod := c.Pod(job.Member)
	holdsData := pod.Exists() && (len(old) > 0 && pod.NodeName() != "" || slices.Contains(job.UIDs, pod.UID()))

	if len(old) == 0 && !holdsData {
		return decision.Record("that "+job.Member+" has been rebuilt", forgetRebuild)
	}
	spare := safety.Check{OK: true}
	if c.RebuildUndoable() { // nothing is lost yet, so it is not too late to think again
		if err := safety.MayDestroy(c, job.Member); err != nil {
			return decision.Record("that "+job.Member+" is not rebuilt after all", forgetRebuild).And(decision.Refuse(job.Request, err.Error()))
		}
		member.Name = job.Member // it may have no pod
		spare = safety.MayRebuild(c, member)
	}

	switch {
	case !spare.OK:
		return spare.Wait()
	case len(intact) > 0:
		if check := checkVolumes(c, member); !check.Passed() {
			return spare.Before(check)
		}
		return spare.Before(asNewMember(c, job.Member, deleteForRebuild(job.Member, intact).In(plan.Updating)))
	case !holdsData || member.Terminating:
		return spare.Before(deleteForRebuild(job.Member, old)).In(plan.Updating)
	}
	release := safety.MayReleaseVolumes(c, job.Member)
	if !release.OK {
		return spare.Before(release.Wait())
	}
	return spare.Before(release.Before(asNewMember(c, job.Member, Restart(c, member, plan.RebuildMember, "release its old volumes", nil))))
}

// checkVolumes passes once trial PVCs like the member's new ones are bound. A member that is sick has nothing
// to lose, and needs no check. One that has begun is seen through, as the member may only be restarting.
func checkVolumes(c snapshot.Component, member snapshot.Member) decision.Decision {
	check, found := c.VolumeCheck()
	switch {
	case !found || member.Sick() && len(check.PVCs) == 0:
		return decision.Pass()
	case c.NeedsNewPVCTemplates():
		return decision.Pending() // package children replaces the StatefulSet, and the new PVCs are the next one's
	case check.Passed():
		return decision.Pass()
	}
	d := decision.Pending()
	for _, want := range check.Want {
		if !c.Object(want.Ref()).Exists() {
			message := "check that new volumes bind, before " + member.Name + " gives up its own"
			d.Actions = append(d.Actions, decision.CreateHelper(c, want, plan.CheckVolume, message))
		}
	}
	for _, pvc := range lo.Reject(check.PVCs, func(pvc snapshot.PVC, _ int) bool { return pvc.Bound() }) {
		d = d.And(diagnosis.VolumeCheck(c, check, pvc))
	}
	return d
}

// asNewMember takes a member off the roster before a step that empties it, also if someone else has deleted its
// PVCs. Where members are admitted, an empty one is a new one, and MendRoster admits it again.
func asNewMember(c snapshot.Component, member string, step decision.Decision) decision.Decision {
	if c.Engine().Admit {
		if d := removeFromRoster(c, member); !d.Passed() {
			return d
		}
	}
	return step
}

func deleteForRebuild(member string, pvcs []snapshot.PVC) decision.Decision {
	return decision.DeleteAll(decision.StageData, pvcs, plan.DestroysData, plan.RebuildMember, member+" is to copy the data afresh")
}

func previewRebuild(c snapshot.Component) decision.Preview {
	member := c.Entry().Rebuild.Member
	if member == "" {
		return decision.Foresee(c)
	}
	pvcs := pvcsOf(c, member)
	risk := lo.Ternary(len(pvcs) > 0, plan.Disruptive, plan.DestroysData)
	return decision.Foresee(c.AssumeRestarted(member), deleteForRebuild(member, pvcs).Actions...).
		And(decision.PodStep(c, plan.Evict, member, risk, plan.RebuildMember, "restart it on new volumes"))
}
