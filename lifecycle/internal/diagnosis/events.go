package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// lastEvent returns the message of the newest event about an object that has one of these reasons.
// Events are read only past the deadline, as they are not watched and each look is a request.
func (x *examination) lastEvent(about snapshot.Object, reasons ...string) string {
	if !x.Overdue(about.Created()) {
		return ""
	}
	return x.lastEventNow(about, reasons...)
}

func (x *examination) lastEventNow(about snapshot.Object, reasons ...string) string {
	x.reads.Needs = append(x.reads.Needs, plan.Need{Ref: about.Ref(), From: plan.Events, Optional: true})
	x.reads.Recheck = decision.UnwatchedInterval
	events := slices.DeleteFunc(x.Events(about.Ref()), func(e corev1.Event) bool {
		return e.InvolvedObject.UID != about.UID() || !slices.Contains(reasons, e.Reason)
	})
	if len(events) == 0 {
		return ""
	}
	return slices.MaxFunc(events, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), cmp.Compare(a.Message, b.Message))
	}).Message
}

// podRefused says why a StatefulSet or a Job has created no pod, if an event tells.
func (x *examination) podRefused(w plan.Wait, controller snapshot.Object) plan.Wait {
	if !x.Overdue(w.Since) {
		return w
	}
	why := x.lastEvent(controller, "FailedCreate")
	if why == "" {
		return w
	}
	// Each of a Job's attempts has a name of its own.
	if before, after, named := strings.Cut(why, `pods "`); named {
		_, after, _ = strings.Cut(after, `"`)
		why = before + "the pod" + after
	}
	w.Reason, w.Message = plan.PodRefused, fmt.Sprintf("%s is refused a pod: %s", controller.Ref(), why)
	w.Remedy = "Change the spec, or the quota or policy that refuses it. Kubernetes tries again by itself, at ever longer intervals."
	return w
}
