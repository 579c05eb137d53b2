package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// rebuild gives one member new volumes, so that it copies the data afresh. It deletes the PVCs, which stay
// for as long as the pod uses them, and then restarts the member. Deleting the first PVC is its point of
// no return.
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

// acceptRebuild pins the request to the PVCs and the pod that the member has now.
func acceptRebuild(c snapshot.Component, r Asked) (decision.Decision, error) {
	job := record.Rebuild{Request: r.Digest, Member: r.Part}
	if c.Unrecorded() || c.Discarding() || c.WantsStop() {
		return decision.Pass(), errors.New("the component is not running")
	}
	if other := c.Entry().Rebuild.Member; other != "" {
		return decision.Pass(), fmt.Errorf("%s is being rebuilt", other)
	}
	if err := safety.MayDestroy(c, job.Member); err != nil {
		return decision.Pass(), err
	}
	for _, pvc := range pvcsOf(c, job.Member) {
		if pvc.Backup() {
			return decision.Pass(), fmt.Errorf("its PVC %s is marked as a backup", pvc.Name())
		}
		job.UIDs = append(job.UIDs, pvc.UID())
	}
	if pod := c.Pod(job.Member); pod.Exists() {
		job.UIDs = append(job.UIDs, pod.UID())
	}
	return decision.Record("to rebuild "+job.Member, func(e *record.Component) { e.Rebuild = job }), nil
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
	if len(intact) == len(old) && !member.Terminating { // nothing is lost yet, so it is not too late to think again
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
		return spare.Before(deleteOldPVCs(c, job.Member, intact))
	case !holdsData || member.Terminating:
		return spare.Before(deleteForRebuild(job.Member, old)).In(plan.Updating)
	}
	release := safety.MayReleaseVolumes(c, job.Member)
	if !release.OK {
		return spare.Before(release.Wait())
	}
	return spare.Before(release.Before(Restart(c, member, plan.RebuildMember, "release its old volumes", nil)))
}

func deleteOldPVCs(c snapshot.Component, member string, pvcs []snapshot.PVC) decision.Decision {
	// Where members are admitted, an empty one is a new one. MendRoster admits it again.
	if c.Engine().Admit {
		if d := removeFromRoster(c, member); !d.Passed() {
			return d
		}
	}
	return deleteForRebuild(member, pvcs).In(plan.Updating)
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
