package diagnosis

import (
	"fmt"
	"time"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// bindTime is how long a trial PVC may take before its events are read. A person is waiting for the answer.
const bindTime = 10 * time.Second

// VolumeCheck waits for a trial PVC that is not bound, and says why, as far as that is known.
func VolumeCheck(c snapshot.Component, check snapshot.VolumeCheck, pvc snapshot.PVC) decision.Decision {
	x := examination{Component: c}
	var why string
	left := pvc.Created().Add(bindTime).Sub(c.Now())
	if left <= 0 {
		why = x.lastEventNow(pvc.Object, "ProvisioningFailed", "FailedBinding")
	}
	if why == "" && check.Pod.Exists() {
		why = x.unscheduled(check.Pod.Copy()).Message
	}
	return decision.Pending(plan.Wait{
		Reason: plan.CheckVolume, Target: pvc.Ref(), Since: pvc.Created(),
		Message: fmt.Sprintf("%s is rebuilt once a trial PVC of class %q and size %s is bound%s",
			c.Entry().Rebuild.Member, pvc.StorageClass(), pvc.Request(), prefixed(": ", why)),
		Remedy: "Its data has not been touched. See more with " + remedy.Kubectl(c.Cluster, "describe pvc", pvc.Name()) +
			". Provide a volume, or name another class in the spec; the rebuild then goes on.",
	}).And(x.reads).After(left)
}

// OtherNode waits for the pod of a move's check, if the scheduler has found no node for it.
func OtherNode(c snapshot.Component, check snapshot.VolumeCheck) decision.Decision {
	if !check.Elsewhere || !check.Pod.Exists() {
		return decision.Pass()
	}
	x := examination{Component: c}
	found := x.unscheduled(check.Pod.Copy())
	if found.Reason == "" {
		return decision.Pass()
	}
	return decision.Pending(plan.Wait{
		Reason: plan.Unschedulable, Target: check.Pod.Ref(), Since: check.Pod.Created(),
		Message: c.Entry().Move.Member + " is moved once another node has room: " + found.Message, Remedy: "Its data has not been touched. Add or uncordon a node.",
	})
}
