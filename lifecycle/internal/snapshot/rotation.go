package snapshot

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// engineRotates reports whether the engine can change the passwords.
func (c Component) engineRotates() bool { return c.engine.Credentials != nil && !c.spec.OwnTemplate }

// CanRotate reports whether the engine or a hook can change the passwords.
func (c Component) CanRotate() bool {
	return c.Valid() && (c.engineRotates() || c.HasHook(topology.RotateCredentials))
}

// Passwords is a Secret of Ballast's whose passwords can change. Its values stay out of the rules' reach.
type Passwords struct {
	Object
	Keys []string
	// Generated is false for the copy of the user's Secret.
	Generated bool
	// HasNext and HasPrevious say which other values it holds.
	HasNext, HasPrevious bool
}

// Passwords returns the Secrets that take part in a rotation. One that a person has made under a generated name does not.
func (c Component) Passwords() []Passwords {
	if !c.CanRotate() {
		return nil
	}
	all := []Passwords{{Object: c.Object(c.AppliedCredentials()), Keys: []string{"password"}, Generated: c.spec.CredentialsSecret == ""}}
	if keys := c.preset().InternalKeys; len(keys) > 0 && c.engineRotates() {
		all = append(all, Passwords{Object: c.Object(c.Ref(objects.Secret, c.names.InternalSecret())), Keys: slices.Clone(keys), Generated: true})
	}
	return lo.FilterMap(all, func(p Passwords, _ int) (Passwords, bool) {
		data := c.ownData(p.Name())
		has := func(prefix string) bool {
			return lo.EveryBy(p.Keys, func(key string) bool { return len(data[prefix+key]) > 0 })
		}
		p.HasNext, p.HasPrevious = has(render.Next), has(render.Previous)
		return p, has("")
	})
}

// Rotating reports whether a Secret holds next or previous passwords.
func (c Component) Rotating() bool {
	return slices.ContainsFunc(c.Passwords(), func(p Passwords) bool { return p.HasNext || p.HasPrevious })
}

// AppliedCredentials names the Secret with the password that the system was last given.
func (c Component) AppliedCredentials() plan.Ref {
	return c.Ref(objects.Secret, render.PasswordSecret(c.site()))
}

// UsersCredentials is the spec's own credentials Secret, beside Ballast's copy of it.
type UsersCredentials struct {
	Object
	// Followed says that there is a copy, for the same username. Only then is an edit carried into the system.
	Followed bool
	// Edited says that its password is not the copy's newest, and Problem why the engine would not take it.
	Edited  bool
	Problem string
}

// UsersCredentials returns the spec's own Secret, if that is complete and its password could be changed.
func (c Component) UsersCredentials() (users UsersCredentials, found bool) {
	secret := find[*corev1.Secret](c.Cluster, c.Ref(objects.Secret, c.spec.CredentialsSecret))
	if secret == nil || !c.CanRotate() || len(secret.Data["username"]) == 0 || len(secret.Data["password"]) == 0 {
		return users, false
	}
	applied, password := c.ownData(c.AppliedCredentials().Name), string(secret.Data["password"])
	users.Object, users.Followed = ObjectOf(secret), len(applied["password"]) > 0 && bytes.Equal(applied["username"], secret.Data["username"])
	users.Edited = users.Followed && password != cmp.Or(string(applied[render.Next+"password"]), string(applied["password"]))
	if check := lo.FromPtr(c.engine.Credentials).Check; check != nil && users.Edited {
		users.Problem = check(password)
	}
	return users, true
}

// ChecksPasswords reports whether the system must be given new passwords, and can say whether it has them.
func (c Component) ChecksPasswords() bool {
	return c.engineRotates() && c.engine.Credentials.Accepts != nil && c.Engine().Probe
}

// PasswordHolders returns the members that are up, and that must each be given new passwords: the primary where
// they are replicated, and otherwise all.
func (c Component) PasswordHolders() []Member {
	primary, _ := c.group.Primary()
	return c.group.Where(func(m Member) bool {
		return c.ChecksPasswords() && m.Up() && (!c.engine.Credentials.Replicated || m.Name == primary.Name)
	})
}

// AcceptsPasswords returns what a probe has said of a member and the newest passwords.
func (c Component) AcceptsPasswords(m Member) ha.Fact {
	_, id := render.Rotation(c.site(), func(name string) *corev1.Secret { return find[*corev1.Secret](c.Cluster, c.Ref(objects.Secret, name)) })
	if report := c.in.Reports[m.Name].Secrets; report.Rotation == id {
		return report.Accepted
	}
	return ha.Unknown
}

// SecretsError returns why a member could not be asked about its certificate or its passwords, or "".
func (c Component) SecretsError(m Member) string {
	return cmp.Or(c.in.Reports[m.Name].Err, c.in.Reports[m.Name].Secrets.Err)
}
