// Package remedy writes the commands that a wait's remedy offers. Each stands in
// backticks, and can be pasted into a shell as it is.
package remedy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Kubectl returns a kubectl command that works in the cluster's namespace.
func Kubectl(c snapshot.Cluster, arguments ...string) string {
	return KubectlIn(c.Namespace(), arguments...)
}

// KubectlIn returns a kubectl command that works in a namespace, or with none, on a cluster-scoped object.
func KubectlIn(namespace string, arguments ...string) string {
	if namespace == "" {
		return "`kubectl " + strings.Join(arguments, " ") + "`"
	}
	return fmt.Sprintf("`kubectl -n %s %s`", namespace, strings.Join(arguments, " "))
}

// OnOwner returns a kubectl command, such as describe or edit, for the cluster's owner.
func OnOwner(c snapshot.Cluster, verb string, arguments ...string) string {
	return KubectlIn(c.Owner().Ref().Namespace, append([]string{verb, strings.ToLower(c.OwnerKind()), c.Owner().Name()}, arguments...)...)
}

// Unannotate returns the command that takes an annotation off the owner.
func Unannotate(c snapshot.Cluster, key string) string {
	return OnOwner(c, "annotate --overwrite", key+"-")
}

// Request returns the command for a request, with a value that has not had its answer yet.
func Request(c snapshot.Cluster, key, subject string) string {
	key = c.Key(key)
	answers, value := c.Answers(), subject
	for n := 2; ; n++ {
		if _, answered := answers.To(objects.Digest(key, value)); !answered {
			return OnOwner(c, "annotate --overwrite", key+"="+value)
		}
		value = fmt.Sprintf("%s#%d", subject, n)
	}
}

// Restart returns the request to restart a member.
func Restart(c snapshot.Component, member string) string {
	return Request(c.Cluster, topology.RestartAnnotation, member)
}

// Rebuild returns the request to give a member new volumes.
func Rebuild(c snapshot.Component, member string) string {
	return Request(c.Cluster, topology.RebuildAnnotation, member+"@"+c.Identity())
}

// Reinitialize returns the request to destroy the component's data.
func Reinitialize(c snapshot.Component) string {
	return Request(c.Cluster, topology.ReinitializeAnnotation, c.Identity())
}

// EndUpgrade returns the sentences with the two requests that end the wait after an upgrade.
func EndUpgrade(c snapshot.Component) string {
	return "To accept the upgrade, which destroys the old data, run " + Request(c.Cluster, topology.AcceptUpgradeAnnotation, c.Identity()) +
		". To go back, which loses every write since the upgrade, run " + Request(c.Cluster, topology.RevertUpgradeAnnotation, c.Identity()) + "."
}

// RerunHook returns the request to run a hook again.
func RerunHook(c snapshot.Component, event topology.Event) string {
	return Request(c.Cluster, topology.RerunHookAnnotation, c.Name()+"/"+string(event))
}

// SkipHook returns the request to go on without a hook.
func SkipHook(c snapshot.Component, event topology.Event) string {
	return Request(c.Cluster, topology.SkipHookAnnotation, c.Name()+"/"+string(event))
}

// StartFrom returns the request to start from a member. It names the member only if that is no guess: the
// primary, the one that the engine knows to have been, the only one that could stand in for the last, or any
// where there are no primaries. Otherwise a person must put it in, and the request is refused as it stands.
func StartFrom(c snapshot.Component) string {
	w := c.Workload()
	w.Volumes, w.Memo.Members = w.Volumes.AcceptingReplaced(), max(w.Memo.Members, lo.Ternary(c.Unrecorded(), c.SizeByPVCs(), 0))
	last, _ := w.Group.LastPrimary(w.Memo.Primary, w.Memo.Epoch)
	standIns := lo.FilterMap(w.WithVolumes(), func(ordinal int32, _ int) (string, bool) {
		name := w.MemberName(ordinal)
		m, _ := w.Group.Member(name)
		return name, name != w.Memo.Primary && m.HasData != ha.No
	})
	request := func(member string) string {
		return Request(c.Cluster, topology.StartFromAnnotation, member+"@"+c.Identity())
	}
	switch {
	case last != "" && (w.Group.HasPrimary() || c.Unrecorded()):
		return request(last)
	case len(standIns) == 1, !c.Ordered(), c.Size() == 1 && !c.Unrecorded():
		return request(lo.FirstOr(standIns, w.MemberName(0)))
	}
	return request("MEMBER") + ", with the name of the member that has the newest data for MEMBER"
}

// EnginePaused returns the wait for a person to end a pause of the engine's own automation, if there is one.
func EnginePaused(c snapshot.Component) (w plan.Wait, paused bool) {
	resume := c.Group().Resume()
	if resume == "" {
		return plan.Wait{}, false
	}
	running := lo.FindOrElse(c.Pods(), snapshot.Pod{}, func(pod snapshot.Pod) bool { return !pod.Terminating() && !pod.Failing() })
	member := cmp.Or(running.Name(), c.Binding().Member(0))
	return plan.Wait{
		Reason: plan.EnginePaused, Target: c.SetRef(), Blocked: true,
		Message: "the engine of " + c.Name() + " is paused: it starts no server and promotes nobody, so no member is restarted",
		Remedy:  "Resume it with " + Kubectl(c.Cluster, "exec", member, "-c", c.Name(), "--", resume) + ".",
	}, true
}
