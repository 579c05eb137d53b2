package children

import (
	"fmt"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/podstatus"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// pullCheck runs the pod that pulls new images while there are any, and removes every other such pod.
func pullCheck(c snapshot.Component) decision.Decision {
	check, pending := c.PullCheck()
	wanted := pending && !c.WantsStop()
	versions, over := check.Versions()
	lost := check.Live.Phase() == corev1.PodFailed && (len(check.Pending()) > 0 || !over) // as when the kubelet has turned it away
	spent := lo.Filter(c.HelperPods(), func(pod snapshot.Pod, _ int) bool {
		return c.Manages(pod.Object) && !ofVolumeCheck(c, pod.Object) && !isNodeGuard(pod) && (!wanted || pod.Name() != check.Want.Name() || lost)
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
	if len(d.Waits) == 0 {
		d.Waits = append(d.Waits, awaitVersion(c, check, versions))
	}
	return d
}

func awaitVersion(c snapshot.Component, check snapshot.PullCheck, versions []string) plan.Wait {
	needed, lacks := c.LacksVersion(check)
	if !lacks {
		return plan.Wait{
			Reason: plan.ProvingPull, Target: check.Live.Ref(), Since: check.Live.Created(),
			Message: "the new image of " + c.Name() + " is being compared with the version of its data",
			Remedy:  "The operator must be able to ask a member for that. To go on without the check, set images.skipProof.",
		}
	}
	w := plan.Wait{
		Reason: plan.VersionMismatch, Target: c.SetRef(), Blocked: true,
		Message: fmt.Sprintf("%s has data of version %s, and its new image runs only %s", c.Name(), needed, strings.Join(versions, " and ")),
		Remedy: "No member has been touched. Revert the spec. Or for a major upgrade, set an image that has both versions, and run " +
			remedy.Request(c.Cluster, topology.UpgradeAnnotation, lo.Ternary(len(versions) == 1, versions[0], "VERSION")+"@"+c.Identity()) + ".",
	}
	if needed != c.DataVersion() {
		w.Remedy = "No member has been touched. That data is the way back from an upgrade. " + remedy.EndUpgrade(c)
	}
	return w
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
