package ops

import (
	"cmp"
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
	d, err := recordRebuild(c, job)
	if err == nil && earlier.Member != "" {
		d = d.And(decision.Refuse(earlier.Request, "the request to rebuild "+job.Member+" has replaced it"))
	}
	return d, err
}

func recordRebuild(c snapshot.Component, job record.Rebuild) (decision.Decision, error) {
	for _, pvc := range pvcsOf(c, job.Member) {
		if c.IsBackup(pvc.Object) {
			return decision.Pass(), fmt.Errorf("its PVC %s is marked as a backup", pvc.Name())
		}
		job.UIDs = append(job.UIDs, pvc.UID())
	}
	if pod := c.Pod(job.Member); pod.Exists() {
		job.UIDs = append(job.UIDs, pod.UID())
	}
	return decision.Record("to rebuild "+job.Member, func(e *record.Component) { e.Rebuild = job }), nil
}

// BeginRebuild is for a rebuild that is a step of something else, and so waits where a request would be refused. A
// primary first makes way for a successor that draws no objection. The caller has asked [safety.MayEmptyAny].
func BeginRebuild(c snapshot.Component, m snapshot.Member, job record.Rebuild, reason plan.Reason, objection func(snapshot.Member) string) (d decision.Decision, begun bool) {
	check := safety.MayRebuild(c, m)
	primary, _ := c.Group().Primary()
	if primary.Name == m.Name {
		check = safety.MayDisrupt(c, m)
	}
	switch {
	case !check.OK:
		return check.Wait().After(decision.NextProbe(c)), false
	case primary.Name == m.Name:
		return check.Before(Restart(c, m, reason, "have another member lead", objection)), false
	}
	job.Member = m.Name
	d, err := recordRebuild(c, job)
	if err = cmp.Or(err, safety.MayDestroy(c, m.Name)); err != nil {
		return check.Before(decision.Pending(plan.Wait{
			Reason: plan.VolumesChanging, Target: m.Pod.Ref(), Since: c.LastChange(), Message: m.Name + " keeps its volumes for now: " + err.Error(),
		})), false
	}
	return check.Before(d).Then(c, continueRebuild), true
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
		giveUp := decision.Record("that "+job.Member+" is not rebuilt after all", forgetRebuild)
		if job.Unasked && !c.HasOldVolumes(job.Member) {
			return giveUp
		}
		if err := safety.MayDestroy(c, job.Member); err != nil {
			return giveUp.And(decision.Refuse(job.Request, err.Error()))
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

// checkVolumes passes once trial PVCs like the member's new ones are bound. A sick member that a person names has nothing
// to lose, and needs no check. One that has begun is seen through, as the member may only be restarting.
func checkVolumes(c snapshot.Component, member snapshot.Member) decision.Decision {
	check, found := c.VolumeCheck()
	switch {
	case !found || member.Sick() && len(check.PVCs) == 0 && !c.Entry().Rebuild.Unasked:
		return decision.Pass()
	case c.NeedsNewPVCTemplates(), check.Passed() && c.Entry().Rebuild.Unasked && !c.GivesSpecsVolumes():
		return decision.Pending() // package children replaces the StatefulSet, and the new PVCs are the next one's
	case check.Passed():
		return decision.Pass()
	}
	d := decision.Pending().And(diagnosis.OtherNode(c, check))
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
	return PreviewRebuild(c, member, plan.RebuildMember)
}

// PreviewRebuild returns the steps of [BeginRebuild], and of the rebuild.
func PreviewRebuild(c snapshot.Component, member string, reason plan.Reason) decision.Preview {
	p, pvcs := decision.Foresee(c), pvcsOf(c, member)
	if primary, _ := c.Group().Primary(); primary.Name == member {
		p = PreviewSwitchover(c, c.Successor(nil), reason)
	}
	p.After = p.After.AssumeRestarted(member)
	risk := lo.Ternary(len(pvcs) > 0, plan.Disruptive, plan.DestroysData)
	return p.And(deleteForRebuild(member, pvcs).Actions...).
		And(decision.PodStep(c, plan.Evict, member, risk, plan.RebuildMember, "restart it on new volumes"))
}
