package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/podstatus"
	"github.com/ballast-k8s/ballast/topology"
)

// CheckUpgrade says why the component's engine cannot convert its data to a version.
func (c Component) CheckUpgrade(version string) error {
	switch upgrades := c.in.Builder.Upgrades(c.spec); {
	case upgrades.Script == nil || !c.Ordered():
		return fmt.Errorf("%s has no engine that converts data, or has its own template", c.name)
	case len(c.entry.Volumes) == 0:
		return fmt.Errorf("%s has no volume", c.name)
	case upgrades.Check != nil:
		return upgrades.Check(c.site(), version)
	}
	return nil
}

func (c Cluster) asksForUpgrade() bool {
	_, asked := c.in.Owner.Annotations[c.Key(topology.UpgradeAnnotation)]
	return asked
}

// DataVersion returns the major version of the data, if a member that was probed has told it.
func (c Component) DataVersion() (version string) {
	for _, pod := range c.pods {
		version = cmp.Or(version, c.in.Reports[pod.Name()].Version)
	}
	return version
}

// Versions returns the major versions that the new image of the main container can run. There are none if the check does
// not ask, or could not run. It is not over while it still may.
func (p PullCheck) Versions() (versions []string, over bool) {
	container, asks := lo.Find(p.Want.raw().Spec.Containers, render.ListsVersions)
	status := podstatus.Container(p.Live.raw(), container.Name)
	if end := status.State.Terminated; end != nil {
		return lo.Ternary(end.ExitCode == 0, strings.Fields(end.Message), nil), true
	}
	return nil, !asks || podstatus.CannotStart(status)
}

// LacksVersion returns a version that the members need, and that the check has found the new image to lack.
func (c Component) LacksVersion(check PullCheck) (version string, lacks bool) {
	versions, _ := check.Versions()
	return lo.Find([]string{c.DataVersion(), c.entry.WayBack.Version}, func(needed string) bool {
		return needed != "" && len(versions) > 0 && !slices.Contains(versions, needed)
	})
}

// runsData reports whether nothing is left to be learnt of the new image's versions, and none is lacking. While no member is
// up, none can tell the data's, and the new image may be what mends that.
func (c Component) runsData(check PullCheck) bool {
	versions, over := check.Versions()
	_, lacks := c.LacksVersion(check)
	return over && !lacks && (len(versions) == 0 || c.DataVersion() != "" || !c.AnyMember(Member.Up))
}

// UpgradeJobSpec renders a Job for a valid component.
func (c Component) UpgradeJobSpec(task render.Task, member, version string) batchv1.JobSpec {
	return c.target.rendered.UpgradeJobSpec(task, member, version)
}
