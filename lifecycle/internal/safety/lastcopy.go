package safety

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// A PVC that is being deleted stays for as long as a pod uses it. Until then the member runs as before,
// and any step that takes its pod down destroys its data.

// Irreplaceable returns the members whose PVCs are being deleted, and whose data the others may lack.
func Irreplaceable(w snapshot.Workload) []snapshot.Member {
	doomed := lo.Filter(w.Running(), func(m snapshot.Member, _ int) bool {
		return m.Ordinal < w.Memo.Members && len(w.Volumes.Terminating(m.Name)) > 0
	})
	if len(doomed) == 0 {
		return nil
	}
	intact := lo.Filter(w.WithVolumes(), func(ordinal int32, _ int) bool {
		m, _ := w.Group.Member(w.MemberName(ordinal))
		// A member of a quorum that is down, or cannot be asked, may be far behind. Together with an empty
		// one it could outvote the newest writes. One that a stop has taken down was judged before that.
		return m.HoldsData() && (w.Ordered || m.Good() || !w.Set.Range().Contains(ordinal))
	})
	primary, known := w.PrimaryOrdinal()
	switch {
	case !w.Ordered && w.Quorum > 0 && len(intact) >= int(w.Quorum):
		return nil
	case w.Ordered && known && slices.Contains(intact, primary):
		return nil
	default: // if the primary is lost, any replica may be the best that is left
		return doomed
	}
}

// LastCopy is the wait for a person to decide about an irreplaceable member.
func LastCopy(w snapshot.Workload, member string) plan.Wait {
	pvc := w.Volumes.Terminating(member)[0]
	return plan.Wait{
		Reason: plan.VolumeTerminating, Target: pvc.Ref(), Blocked: true,
		Message: fmt.Sprintf("%s is being deleted, and %s may have the last good copy of the data on it, so its pod stays", pvc.Ref(), member),
		Remedy: fmt.Sprintf("Copy the data out, or set the reclaim policy of the PersistentVolume that %s shows to Retain. "+
			"To go on, and lose what is on that PVC, run %s.",
			remedy.KubectlIn(w.Ref.Namespace, "get pvc", pvc.Name()), remedy.KubectlIn(w.Ref.Namespace, "delete pod", member)),
	}
}

// KeepsLastCopy says whether the pods of the members that pass a test can go without taking the last
// good copy of any data with them.
func KeepsLastCopy(c snapshot.Component, going func(snapshot.Member) bool) Check {
	w, rebuilt := c.Workload(), c.Entry().Rebuild.Member
	waits := lo.FilterMap(Irreplaceable(w), func(m snapshot.Member, _ int) (plan.Wait, bool) {
		// Only a person knows that a member without a quorum can be rebuilt, and has said so.
		return LastCopy(w, m.Name), going(m) && (c.Ordered() || c.Quorum() > 0 || m.Name != rebuilt)
	})
	check := yes()
	if len(waits) > 0 {
		check = no(decision.Pending(waits...))
	}
	if !c.Ordered() && c.AnyMember(func(m snapshot.Member) bool { return m.VolumeTerminating }) {
		return check.given(confirm(c))
	}
	return check
}

// Everyone is the test that every member passes.
func Everyone(snapshot.Member) bool { return true }

// Only returns the test that one member passes.
func Only(member string) func(snapshot.Member) bool {
	return func(m snapshot.Member) bool { return m.Name == member }
}
