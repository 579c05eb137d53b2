package render

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/topology"
)

// upgradeMain follows scriptHead and the engine's functions. Whatever an earlier attempt has left, the data is of one
// version or the other once settle has run. With no version, that is all that is asked for.
const upgradeMain = `case $BALLAST_TASK in
upgrade-check) check ;;
statistics) statistics ;;
upgrade)
  settle
  if [ -n "$BALLAST_VERSION" ]; then
    convert
    settle
  fi
  identity=$(identity)
  note "data $identity"
  ;;
esac
printf '%sdone\n' "$report" >/dev/termination-log
`

// UpgradeJobSpec returns the spec of a Job for one step of an upgrade, about the member that is or was the primary.
func (c Component) UpgradeJobSpec(task Task, member, version string) batchv1.JobSpec {
	spec := c.in.hook(topology.Hook{}, &c.Template.Spec)
	spec.BackoffLimit, spec.ActiveDeadlineSeconds = new(int32(0)), nil // the planner tries again
	pod := &spec.Template.Spec
	job := &pod.Containers[0]
	pod.TerminationGracePeriodSeconds, job.Name = new(int64(1)), "upgrade"
	if script := c.in.Upgrades.Script; script != nil {
		job.Command = []string{"sh", "-c", unexpanded(scriptHead + script(c.in.Site) + upgradeMain)}
	}
	if task == Upgrade {
		c.mountData(pod, BackupWork{Task: task, Member: member})
	} else {
		job.Resources = backupResources(corev1.ResourceRequirements{}, job.Resources)
	}
	setText(job, "BALLAST_TASK", string(task))
	setText(job, "BALLAST_VERSION", version)
	setText(job, "BALLAST_MEMBER", member)
	setText(job, "BALLAST_MEMBER_HOST", member+"."+c.in.Site.Domain())
	return spec
}

// listVersions has a container of the image pull check say what it can run, if it has the main container's image.
func (c Component) listVersions(check *corev1.Container) {
	main, versions := containerNamed(&c.Template.Spec, c.in.Site.Component.Name), c.in.Upgrades.Versions
	if main == nil || main.Image != check.Image || versions == nil || versions(c.in.Site) == "" {
		return
	}
	check.Command = []string{"sh", "-c", unexpanded("{ " + versions(c.in.Site) + "; } >/dev/termination-log")}
	setText(check, "BALLAST_TASK", string(ListVersions))
}

// ListsVersions reports whether a container of the image pull check ends with a list of versions as its message.
func ListsVersions(check corev1.Container) bool {
	return slices.Contains(check.Env, corev1.EnvVar{Name: "BALLAST_TASK", Value: string(ListVersions)})
}
