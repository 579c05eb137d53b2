package snapshot

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/render"
	"github.com/ballast-k8s/ballast/plan"
)

// A member reads its CAs, its certificate and its passwords when it starts. The record lists the pods that were there
// before each last changed. This file says which of those must restart, and how soon. No template changes for it, so a
// renewal does not depend on a spec that works.

// hasStaleSecrets reports whether a pod must restart to read a Secret again.
func (c Component) hasStaleSecrets(pod Pod) bool {
	return slices.Contains(c.entry.Trust.Pods, pod.UID()) || c.hasPreviousPasswords(pod) ||
		!c.Reloads() && slices.Contains(c.entry.Certificate.Pods, pod.UID())
}

// hasPreviousPasswords holds only once every Secret has the new passwords, and no member would refuse one that uses them.
func (c Component) hasPreviousPasswords(pod Pod) bool {
	return slices.Contains(c.entry.Credentials.Pods, pod.UID()) && c.Rotating() &&
		!slices.ContainsFunc(c.Passwords(), func(p Passwords) bool { return p.HasNext }) &&
		!slices.ContainsFunc(c.PasswordHolders(), func(m Member) bool { return c.AcceptsPasswords(m) == ha.No })
}

// wouldRefuseNewPods reports whether a pod could not work with one that starts now, because of its Secrets. If its
// certificate has expired, a rollout would halt at the first member, and never reach the one that is in the way.
func (c Component) wouldRefuseNewPods(pod Pod) bool {
	expired := slices.Contains(c.entry.Certificate.Pods, pod.UID()) && !c.entry.Certificate.Expires.After(c.Now())
	return expired && c.hasStaleSecrets(pod) && (!c.Reloads() || c.UpdatesTogether()) ||
		c.UpdatesTogether() && c.hasPreviousPasswords(pod) || c.speaksOtherProtocol(pod)
}

// RestartsUrgently reports whether members restart for a reason that waits for no maintenance window and no rollout
// slot: new passwords, a request for a new CA, or a certificate that is about to expire.
func (c Component) RestartsUrgently() bool {
	return slices.ContainsFunc(c.pods, c.hasPreviousPasswords) ||
		slices.ContainsFunc(c.pods, c.hasStaleSecrets) && slices.ContainsFunc(append(c.Dependencies(), c), Component.TLSIsUrgent)
}

// TLSIsUrgent reports whether a person has asked for a new CA, or the certificate is about to expire.
func (c Component) TLSIsUrgent() bool {
	return c.entry.Trust.Retire != "" || c.entry.Certificate.ID != "" && !c.Now().Before(c.Hurried())
}

// keptSecrets names those that the executor fills, and that are wanted now.
func (c Component) keptSecrets() []plan.Ref {
	var names []string
	if c.spec.TLS != nil || c.tlsMode != "" {
		names = append(names, c.names.CASecret(), render.CertificateSecret(c.names))
		if lo.FromPtr(c.spec.TLS).Secret == "" {
			names = append(names, render.CAKeySecret(c.names))
		}
	}
	if c.spec.CredentialsSecret != "" {
		names = append(names, c.AppliedCredentials().Name)
	}
	return lo.Map(names, func(name string, _ int) plan.Ref { return c.Ref(objects.Secret, name) })
}

// FilledSecrets returns those of Ballast's Secrets that are never rendered again: the generated ones, and those for TLS.
func (c Component) FilledSecrets() []Object {
	return lo.Filter(c.labelled[c.name], func(o Object, _ int) bool {
		return o.Kind() == objects.Secret && c.Manages(o) && (c.IsGeneratedSecret(o) || slices.Contains(c.keptSecrets(), o.Ref()))
	})
}

// EmptySecret returns one of the component's Secrets, for the executor to fill.
func (c Component) EmptySecret(ref plan.Ref) Object { return ObjectOf(c.built.EmptySecret(ref.Name)) }

// TrustsItsCAs reports whether every pod is known to have started after its bundles last changed.
func (c Component) TrustsItsCAs() bool {
	return len(c.pods) == 0 || c.entry.Trust.Digest == c.TrustDigest() && !lo.Some(c.entry.Trust.Pods, c.PodUIDs())
}
