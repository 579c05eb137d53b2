package children

import (
	"slices"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// secrets generates the passwords, keeps the certificates, and takes both over from an earlier owner.
func secrets(c snapshot.Component, planned []plan.Action) decision.Decision {
	d := certificates(c).And(copyCredentials(c))
	for _, want := range c.GeneratedSecrets() {
		if !c.Object(want.Ref()).Exists() && c.MayGenerate() {
			a := decision.Create(decision.StageChildren, want.Copy(), plan.CreateObject, "generate its passwords")
			a.Generate = want.Keys
			d = d.And(write(a))
		}
	}
	for _, live := range c.FilledSecrets() {
		if live.WrittenFor() != c.Owner().UID() && !writes(slices.Concat(planned, d.Actions), live.Ref()) {
			metadata := decision.Fields{"annotations": decision.Fields{objects.OwnerUID: c.Owner().UID()}}
			d = d.And(write(decision.Patch(decision.StageChildren, live, metadata, nil, plan.AdoptObject, "adopt it from an earlier owner of this name")))
		}
	}
	return d
}

// copyCredentials keeps the user's password where an edit cannot reach it, since only the old one can set a new one.
// A component that was made without the copy gets it with a request for a rotation, so that no edit restarts
// members for someone who does not expect that.
func copyCredentials(c snapshot.Component) decision.Decision {
	users, found := c.UsersCredentials()
	e := c.Entry().Credentials
	// With another username, a person has changed the system to match, and has restarted the members.
	renamed := c.Object(c.AppliedCredentials()).Exists() && !c.Down() && e.Digest != ""
	if !found || users.Followed && (!users.Edited || !c.MayGenerate()) || !c.MayGenerate() && (!e.Rotate && !renamed || len(e.Pods) > 0) {
		return decision.Pass()
	}
	edit := plan.SecretEdit{
		Copy:   []plan.SecretCopy{decision.CopyOf(users.Object, "username", "username"), decision.CopyOf(users.Object, "password", "password")},
		Remove: []string{render.Next + "password"},
	}
	return decision.WriteSecret(c, c.AppliedCredentials(), edit, plan.CreateObject, "keep the password in use, to follow an edit of "+users.Ref().String())
}
