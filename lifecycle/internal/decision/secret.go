package decision

import (
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// WriteSecret passes with a write of one of the component's Secrets, which it creates if that is missing. One that
// is someone else's is left for the Guard rule to report.
func WriteSecret(c snapshot.Component, ref plan.Ref, edit plan.SecretEdit, reason plan.Reason, message string, generate ...string) Decision {
	a := plan.Action{
		Stage: StageChildren, Verb: plan.Fill, Target: ref, Risk: plan.Safe, Reason: reason, Message: message, Secret: &edit, Generate: generate,
	}
	switch live := c.Object(ref); {
	case !live.Exists():
		a.Object = c.EmptySecret(ref).Copy()
	case c.Manages(live):
		a.Preconditions = plan.Preconditions{UID: live.UID(), ResourceVersion: live.ResourceVersion()}
	default:
		return Pass()
	}
	d := Decision{Actions: []plan.Action{a}}
	if c.Down() && c.Workload().Stopped() && a.Object != nil { // no pod can be harmed, and no value lost
		return d
	}
	return d.And(SecretsThenPods())
}

// SecretsThenPods passes, and asks for the Secrets and then the pods to be read from the API server. A pod that
// such a listing lacks will find at least those Secrets when it starts.
func SecretsThenPods() Decision {
	return Decision{Live: true, Listing: []objects.Kind{objects.Secret, objects.StatefulSet, objects.Claim, objects.Pod, objects.ConfigMap}}
}

// CopyOf copies one key of a Secret as it was observed.
func CopyOf(secret snapshot.Object, key, to string) plan.SecretCopy {
	return plan.SecretCopy{From: VersionOf(secret), Key: key, To: to}
}

// VersionOf names a Secret as it was observed.
func VersionOf(secret snapshot.Object) plan.SecretVersion {
	return plan.SecretVersion{Name: secret.Name(), ResourceVersion: secret.ResourceVersion()}
}

// SafeCall is a [Call] that takes no member down, and holds up nothing else.
func SafeCall(c snapshot.Component, verb plan.Verb, member string, reason plan.Reason, message string) []plan.Action {
	a := Call(c, verb, plan.Call{Member: member}, reason, message)
	a.Risk = plan.Safe
	return Alone(a)
}
