package diagnosis

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Resizing is the wait for a PVC to reach the size that it asks for, with the error if that fails.
func Resizing(c snapshot.Component, pvc snapshot.PVC, size resource.Quantity) decision.Decision {
	x := examination{Component: c}
	w := plan.Wait{Reason: plan.VolumeResizing, Target: pvc.Ref(), Since: c.LastChange()}
	why, infeasible := pvc.ResizeError()
	if why == "" && c.Overdue(FirstSeen(c.Cluster, w)) {
		why = x.lastEventNow(pvc.Object, "VolumeResizeFailed", "FileSystemResizeFailed")
	}
	w.Blocked, w.Message = infeasible, fmt.Sprintf("%s is growing from %s to %s%s", pvc.Ref(), pvc.Capacity(), &size, prefixed(", and fails: ", why))
	w.Remedy = fmt.Sprintf("See how far it is with %s. If the size cannot be had, set a smaller one above %s, which needs Kubernetes 1.32. "+
		"If the driver cannot grow a volume that is in use, stop the cluster until the PVC says FileSystemResizePending, and start it again.",
		remedy.Kubectl(c.Cluster, "describe pvc", pvc.Name()), pvc.Capacity())
	return decision.Decision{Waits: []plan.Wait{w}}.And(x.reads)
}
