package decision

import (
	"fmt"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Terminating is the wait for an object that is being deleted.
func Terminating(o snapshot.Object) plan.Wait {
	w := plan.Wait{Reason: plan.ObjectTerminating, Target: o.Ref(), Message: o.Ref().String() + " is being deleted", Since: o.Deleted()}
	if o.Kind() == objects.Pod {
		w.Reason, w.Message = plan.MemberStopping, o.Name()+" is stopping"
	}
	if held := o.Finalizers(); len(held) > 0 {
		w.Remedy = fmt.Sprintf("It is held by the finalizers %q. Look at what still uses it, or at their controllers.", held)
	}
	return w
}

// NameTaken is the wait for an unmanaged object that has a name which the cluster needs.
func NameTaken(ref plan.Ref) plan.Wait {
	return plan.Wait{
		Reason: plan.NameTaken, Target: ref, Blocked: true,
		Message: ref.String() + " exists and is not this cluster's, so it is left alone",
		Remedy: "Give the cluster or the component another name. Or find out whose it is with " +
			remedy.KubectlIn(ref.Namespace, "describe", ref.String()) + ", and delete it only if nothing is lost with it: it may hold data, or run something.",
	}
}

// SourceMissing is the wait for an object that a restartOn field lists.
func SourceMissing(ref plan.Ref, field string) plan.Wait {
	return plan.Wait{
		Reason: plan.SourceMissing, Target: ref,
		Message: fmt.Sprintf("%s, which %s lists, is missing", ref, field), Remedy: "Create it, or take it off the list.",
	}
}

// Count returns "1 replica" or "2 replicas", for a message.
func Count[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
