package diagnosis

import (
	"fmt"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// The warnings here are about a spec that is written out in full, and yet is not what runs.

// credentials warns of a Secret that has been edited under the members that run, or is gone.
func credentials(c snapshot.Component) []plan.Wait {
	var names []string
	for _, secret := range c.Credentials() {
		if secret.Users && !c.Down() && len(c.MissingKeys(secret)) > 0 {
			return []plan.Wait{{
				Reason: plan.CredentialsMissing, Target: secret.Ref, Message: secret.Ref.String() + " is missing or lacks a key, so no new pod of " + c.Name() + " can start",
				Remedy: "Restore it, with the keys username and password.",
			}}
		}
		names = append(names, secret.Ref.String())
	}
	if users, _ := c.UsersCredentials(); users.Problem != "" {
		return []plan.Wait{{
			Reason: plan.CredentialsChanged, Target: users.Ref(),
			Message: fmt.Sprintf("the password in %s %s, so %s goes on with the old one", users.Ref(), users.Problem, c.Name()),
			Remedy:  "Choose another, or put the old one back. A member that restarts meanwhile may be locked out.",
		}}
	}
	if len(c.Entry().Credentials.Pods) == 0 || c.Rotating() {
		return nil
	}
	return []plan.Wait{{
		Reason: plan.CredentialsChanged, Target: c.SetRef(),
		Message: fmt.Sprintf("%s has changed since members of %s started, and they go on with the old values", strings.Join(names, " or "), c.Name()),
		Remedy: "Put the old values back, as a member that restarts may be locked out. Or change the passwords in the system itself to match, and then run " +
			remedy.Restart(c, c.Name()) + ".",
	}}
}

// storageClasses warns of PVCs that are of another class than the spec names.
func storageClasses(c snapshot.Component) []plan.Wait {
	return lo.FilterMap(c.Volumes(), func(v snapshot.Volume, _ int) (plan.Wait, bool) {
		pvc, found := lo.Find(v.PVCs, func(pvc snapshot.PVC) bool { return v.Class != nil && pvc.Bound() && pvc.StorageClass() != *v.Class })
		if !found {
			return plan.Wait{}, false
		}
		w := plan.Wait{
			Reason: plan.StorageClassDiffers, Target: pvc.Ref(),
			Message: fmt.Sprintf("%s names the class %q, but %s is of %q; only new PVCs get the new class", v.Path, *v.Class, pvc.Ref(), pvc.StorageClass()),
			Remedy: "Undo the edit. Or move one replica at a time, which discards its data and copies the others': " +
				remedy.Rebuild(c, c.Binding().Member(pvc.Ordinal())) + ". Switch over before the primary's turn.",
		}
		if c.Refills() && !c.ReplacesVolumes() {
			w.Remedy += " With " + c.Field("replaceVolumes") + " set, the operator does all that."
		}
		return w, true
	})
}

// retiredData warns of the PVCs that a scale-in has left behind, where nothing says that the other members
// have their data.
func retiredData(c snapshot.Component) []plan.Wait {
	retired := c.DataPVCs(max(c.Size(), c.DesiredSize()), c.Entry().Retired)
	if len(retired) == 0 || c.Ordered() || c.Quorum() > 0 || c.HasMembership() || c.Entry().Engine != "" {
		return nil
	}
	return []plan.Wait{{
		Reason: plan.DataNotServed, Target: retired[0].Ref(),
		Message: fmt.Sprintf("a scale-in of %s has left %s behind, such as %s, and no hook has moved their data", c.Name(), decision.Count(len(retired), "PVC"), retired[0].Name()),
		Remedy:  "Copy out what you need before the next scale-out, which destroys it. Deleting the PVCs destroys it too, and ends this warning.",
	}}
}

// ClusterWarnings returns those that are about no one component of a valid spec.
func ClusterWarnings(c snapshot.Cluster) []plan.Wait {
	var warnings []plan.Wait
	for _, component := range c.Components() {
		if pvcs := component.PVCs(); !component.InSpec() && len(pvcs) > 0 && component.Entry().Kept {
			warnings = append(warnings, plan.Wait{
				Reason: plan.DataNotServed, Target: pvcs[0].Ref(),
				Message: fmt.Sprintf("%s has left the spec, and its data is kept in %s that nothing serves", component.Name(), decision.Count(len(pvcs), "PVC")),
				Remedy: "Put it back under that name to get the data back. To destroy the data for good, run " +
					remedy.Kubectl(c, "delete pvc -l", labels.Set(component.Binding().Selector()).String()+",'!"+c.Key(topology.BackupLabel)+"'") + ".",
			})
		}
	}
	for _, image := range c.UnusedPins() {
		warnings = append(warnings, plan.Wait{
			Reason: plan.SettingIgnored, Target: c.Owner().Ref(), Message: fmt.Sprintf("images.pins has %q, and no image is pinned by it", image),
			Remedy: "Give it the name and the tag of an image that has no digest, or take it off the list.",
		})
	}
	return warnings
}
