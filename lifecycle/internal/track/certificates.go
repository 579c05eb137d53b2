package track

import (
	"slices"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/certs"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// trust notes a change of the bundles that the pods mount, and which pods were there before it.
func trust(c snapshot.Component) decision.Decision {
	var d decision.Decision
	next, sentence := c.Entry().Trust, "that every pod of "+c.Name()+" has read its CAs"
	if digest := c.TrustDigest(); digest != next.Digest {
		next.Digest, next.At, next.Pods = digest, c.Timestamp(), c.PodsWithBundles()
		d, sentence = unlessStopped(c, decision.SecretsThenPods()), "that the CAs which "+c.Name()+" trusts have changed"
	}
	if !lo.Some(next.Pods, c.PodUIDs()) {
		next.Pods = nil
	}
	retired := !slices.ContainsFunc(c.TrustedCAs(), func(ca certs.CA) bool { return ca.ID == next.Retire }) && c.Certificates().Issuer.ID != next.Retire
	if retired && next.Pods == nil && lo.EveryBy(c.Dependants(), snapshot.Component.TrustsItsCAs) || !c.WantsTLS() {
		next.Retire = ""
	}
	if next.Digest == "" {
		next = record.Trust{Retire: next.Retire}
	}
	return d.And(decision.Record(sentence, func(e *record.Component) { e.Trust = next }))
}

// certificate notes a new certificate and the pods that were there before it, until those are gone or serve it.
func certificate(c snapshot.Component) decision.Decision {
	was, t := c.Entry().Certificate, c.Certificates()
	switch {
	case t.Members.Name == "":
		return decision.Record("that "+c.Name()+" has no certificate", func(e *record.Component) { e.Certificate = record.Certificate{} })
	case t.Current.ID == "": // the members keep theirs until the Secret is written again
		return decision.Pass()
	case t.Current.ID != was.ID:
		next := record.Certificate{ID: t.Current.ID, Pods: c.PodsWithCertificate(), Expires: t.Current.Expires}
		if len(next.Pods) > 0 && was.ID != "" {
			next.Expires = lo.Earliest(was.Expires, next.Expires)
		}
		return unlessStopped(c, decision.SecretsThenPods()).
			And(decision.Record("that "+c.Name()+" has a new certificate", func(e *record.Component) { e.Certificate = next }))
	}
	var d decision.Decision
	for _, m := range c.Renewing() {
		if m.Pod.Annotation(objects.Renewal) == was.ID && m.Up() {
			d = d.And(decision.Probe(c, m.Name))
		}
	}
	if lo.Some(was.Pods, c.PodUIDs()) && (len(c.Renewing()) == 0 || !lo.EveryBy(c.Renewing(), c.ServesNewest)) {
		return d
	}
	return d.And(decision.Record("that every member of "+c.Name()+" serves the new certificate", func(e *record.Component) {
		e.Certificate.Pods, e.Certificate.Expires = nil, t.Current.Expires
	}))
}

func unlessStopped(c snapshot.Component, d decision.Decision) decision.Decision {
	return lo.Ternary(c.Down() && c.Workload().Stopped(), decision.Pass(), d)
}
