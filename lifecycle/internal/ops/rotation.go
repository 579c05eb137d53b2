package ops

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/safety"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// rotation changes passwords, on request or after an edit of the user's Secret. How far it has got shows in the Secrets:
//
//	password                     nothing is under way
//	password, next-password      the system is being given the next one
//	password, previous-password  it has taken it, and the members restart
//
// A value is stored before the system hears of it, and removed only once the system is seen to have taken another.
// So whenever the operator dies, the password that works is in a Secret.
func rotation() Operation {
	return Operation{
		Name:     "rotation",
		Requests: []Request{{Key: topology.RotateAnnotation, Address: bySecret, Accept: acceptRotation}},
		Next:     rotate, Priority: BeforeEvacuation, Preview: previewRotation,
		InProgress: func(e record.Component) bool { return e.Credentials.Rotate || e.Trust.Retire != "" },
	}
}

func hasNext(p snapshot.Passwords) bool { return p.HasNext }

func rotate(c snapshot.Component) decision.Decision {
	all := c.Passwords()
	switch {
	case slices.ContainsFunc(all, hasNext):
		return decision.InOrder(c, storeNext, applyNext)
	case c.HookDone(topology.RotateCredentials):
		return RearmHooks(c, "that the password of "+c.Name()+" has changed", topology.RotateCredentials).Then(c, rotate)
	case c.Rotating():
		return retirePrevious(c)
	default:
		return beginRotation(c)
	}
}

func beginRotation(c snapshot.Component) decision.Decision {
	users, hasOwn := c.UsersCredentials()
	switch asked := c.Entry().Credentials.Rotate; {
	case users.Edited && users.Problem == "": // clients may use it already, so it waits for no member
		return copyNext(c, users)
	case !asked:
		return decision.Pass()
	case hasOwn && !users.Followed && len(c.Entry().Credentials.Pods) == 0:
		return decision.Pending() // package children makes the copy
	}
	check := safety.MayBeginRotation(c)
	if !check.OK {
		return check.Wait()
	}
	return check.Before(storeNext(c))
}

// storeNext answers a request by giving every generated Secret its next passwords.
func storeNext(c snapshot.Component) decision.Decision {
	all := c.Passwords()
	if !c.Entry().Credentials.Rotate || slices.ContainsFunc(all, func(p snapshot.Passwords) bool { return p.Generated && p.HasPrevious }) {
		return decision.Pass()
	}
	var d decision.Decision
	for _, p := range all {
		if p.Generated && !p.HasNext {
			d = d.And(decision.WriteSecret(c, p.Ref(), plan.SecretEdit{}, plan.RotateCredentials, "generate the next passwords, beside those in use", prefixed(render.Next, p.Keys)...))
		}
	}
	if len(d.Actions) > 0 {
		return d.In(plan.Updating)
	}
	return decision.Record("that the next passwords of "+c.Name()+" are stored", func(e *record.Component) { e.Credentials.Rotate = false })
}

func prefixed(prefix string, keys []string) []string {
	return lo.Map(keys, func(key string, _ int) string { return prefix + key })
}

// copyNext takes the user's password for the next one. One that it displaces is kept, in case a late call still sets it.
func copyNext(c snapshot.Component, users snapshot.UsersCredentials) decision.Decision {
	edit := plan.SecretEdit{Copy: []plan.SecretCopy{decision.CopyOf(users.Object, "password", render.Next+"password")}}
	if applied := c.Passwords()[0]; applied.HasNext {
		edit.Copy = append(edit.Copy, decision.CopyOf(applied.Object, render.Next+"password", render.Previous+"password"))
	}
	return decision.WriteSecret(c, c.AppliedCredentials(), edit, plan.RotateCredentials, "take the edited password of "+users.Ref().String()+" for the next").In(plan.Updating)
}

// applyNext has the system take the next passwords, and then makes them the current ones.
func applyNext(c snapshot.Component) decision.Decision {
	d := setPasswords(c).And(RunHook(c, snapshot.HookCall{Event: topology.RotateCredentials}))
	refused := hookHasFailed(d) || slices.ContainsFunc(c.PasswordHolders(), func(m snapshot.Member) bool { return c.AcceptsPasswords(m) == ha.No })
	if users, _ := c.UsersCredentials(); refused && users.Edited && users.Problem == "" {
		return decision.Decision{Needs: d.Needs}.And(RearmHooks(c, "that the password of "+c.Name()+" has been edited again", topology.RotateCredentials)).And(copyNext(c, users))
	}
	if !d.Passed() {
		d.Verdict = decision.Waiting // a member that refuses holds up no repair
		return d
	}
	for _, p := range lo.Filter(c.Passwords(), func(p snapshot.Passwords, _ int) bool { return p.HasNext }) {
		edit := plan.SecretEdit{Remove: prefixed(render.Next, p.Keys)}
		for _, key := range p.Keys {
			edit.Copy = append(edit.Copy, decision.CopyOf(p.Object, key, render.Previous+key), decision.CopyOf(p.Object, render.Next+key, key))
		}
		d = d.And(decision.WriteSecret(c, p.Ref(), edit, plan.RotateCredentials, "make the next passwords current, and keep the previous ones"))
	}
	return d.In(plan.Updating)
}

// setPasswords passes once the members that hold the passwords are seen to accept the newest.
func setPasswords(c snapshot.Component) decision.Decision {
	holders := c.PasswordHolders()
	if c.ChecksPasswords() && len(holders) == 0 {
		return decision.Pending(rotating(c, c.SetRef(), c.Name()+" is given its new passwords once it serves"))
	}
	var d decision.Decision
	for _, m := range holders {
		d = d.And(awaitPasswords(c, m))
		if c.AcceptsPasswords(m) == ha.No {
			d.Actions = append(d.Actions, decision.SafeCall(c, plan.Rotate, m.Name, plan.RotateCredentials, "give it the new passwords")...)
			d = d.After(decision.BackOff(c, decision.ProbeInterval/2))
		}
	}
	return d
}

func awaitPasswords(c snapshot.Component, m snapshot.Member) decision.Decision {
	d := decision.Probe(c, m.Name)
	if c.AcceptsPasswords(m) == ha.Yes {
		return d
	}
	w := rotating(c, m.Pod.Ref(), m.Name+" has yet to accept the new passwords")
	if cause := c.SecretsError(m); cause != "" {
		w.Remedy = fmt.Sprintf("The operator cannot ask it: %s. %s", cause, w.Remedy)
	}
	return d.And(decision.Pending(w)).After(decision.ProbeInterval)
}

func rotating(c snapshot.Component, target plan.Ref, message string) plan.Wait {
	return plan.Wait{
		Reason: plan.CredentialsRotating, Target: target, Message: message,
		Remedy: fmt.Sprintf("The events say why a call failed: %s. Leave the keys that begin with %s or %s in the Secrets, as one of them may be the password that works.",
			remedy.OnOwner(c.Cluster, "describe"), render.Next, render.Previous),
	}
}

// retirePrevious goes on checking the passwords, as a failover may have lost their change. It forgets the previous
// ones once the Rollout rule has restarted every member, and none could bring them back by becoming the primary.
func retirePrevious(c snapshot.Component) decision.Decision {
	d := setPasswords(c)
	switch {
	case !d.Passed():
		return d
	case len(c.Entry().Credentials.Pods) > 0 || c.CountMembers(snapshot.Member.Up) < c.Size():
		return d.And(decision.Pending())
	}
	for _, m := range lo.Ternary(c.ChecksPasswords(), c.Members(), nil) {
		d = d.And(awaitPasswords(c, m))
	}
	if !d.Passed() {
		return d
	}
	for _, p := range c.Passwords() {
		if p.HasPrevious {
			d = d.And(decision.WriteSecret(c, p.Ref(), plan.SecretEdit{Remove: prefixed(render.Previous, p.Keys)}, plan.RotateCredentials, "forget the previous passwords"))
		}
	}
	return d.In(plan.Updating)
}

// previewRotation has the Rollout rule's preview restart every member.
func previewRotation(c snapshot.Component) decision.Preview {
	users, _ := c.UsersCredentials()
	if e := c.Entry(); e.Credentials.Rotate || e.Trust.Retire != "" || users.Edited && users.Problem == "" || slices.ContainsFunc(c.Passwords(), hasNext) {
		c = c.With(func(e *record.Component) { e.Restart = c.PodUIDs() })
	}
	return decision.Foresee(c)
}
