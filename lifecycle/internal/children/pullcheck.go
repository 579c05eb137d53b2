package children

import (
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/podstatus"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// pullCheck runs the pod that pulls new images while there are any, and removes every other such pod.
func pullCheck(c snapshot.Component) decision.Decision {
	check, pending := c.PullCheck()
	wanted := pending && !c.WantsStop()
	spent := lo.Filter(c.HelperPods(), func(pod snapshot.Pod, _ int) bool {
		return c.Manages(pod.Object) && !ofVolumeCheck(c, pod.Object) && (!wanted || pod.Name() != check.Want.Name() || pod.Phase() == corev1.PodFailed)
	})
	d := write(decision.DeleteAll(decision.StageMember, spent, plan.Safe, plan.RemoveObject, "its image pull check is over").Actions...)
	switch {
	case !wanted:
		return d
	case !check.Live.Exists():
		const message = "check that the new images pull, before any member is restarted for them"
		return d.And(write(decision.CreateHelper(c, check.Want.Object, plan.ProvePull, message)))
	}
	for _, pull := range check.Pending() {
		d.Waits = append(d.Waits, awaitPull(c, check.Live, pull))
	}
	return d
}

func awaitPull(c snapshot.Component, pod snapshot.Pod, pull snapshot.Pull) plan.Wait {
	image := c.Image(pull.Image)
	subject := fmt.Sprintf("the image of %s in %s, %s,", image.Where, c.Name(), image)
	w := plan.Wait{
		Reason: plan.ProvingPull, Target: pod.Ref(), Since: pod.Created(), Message: subject + " is being pulled",
		Remedy: "See why with " + remedy.Kubectl(c.Cluster, "describe pod", pod.Name()) + ". To go on without the check, set images.skipProof.",
	}
	why, unschedulable := podstatus.Unschedulable(pod.Copy())
	switch {
	case pull.Error != "":
		w.Reason, w.Blocked, w.Message = plan.ImagePullFailed, true, subject+" cannot be pulled: "+pull.Error
		w.Remedy = "No member has been touched. Push the image, or revert the spec. The pull is tried again by itself; to hurry it, delete the check's pod, which holds no data: " +
			remedy.Kubectl(c.Cluster, "delete pod", pod.Name()) + "."
	case unschedulable:
		w.Message = fmt.Sprintf("%s, which checks that the new images pull, finds no node: %s", pod.Name(), why)
	}
	return w
}
