// +kubebuilder:object:generate=true

// Package images rewrites container images to pull from a mirror, and rejects images that are not
// allowed.
//
// A [Policy] is applied to each image in three steps. The mirror rule with the longest match
// rewrites the name, the allow-list checks the result, and a pin adds a digest. For example, a
// mirror from docker.io to registry.example.com/hub turns postgres:17 into
// registry.example.com/hub/library/postgres:17.
//
// The package can be used without the rest of Ballast, on an image name, a pod spec or any
// workload. It is pure: it does no I/O, and returns copies of its inputs.
package images

import (
	"fmt"
	"slices"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Policy says where images come from. The zero value changes nothing and allows everything.
type Policy struct {
	// Mirrors rewrite image names. The rule with the longest match wins. An image that is already
	// under a rule's destination is left unchanged, so rewriting twice gives the same result as
	// rewriting once.
	// +optional
	Mirrors []Mirror `json:"mirrors,omitempty"`

	// Pins add a digest to an image that has none.
	// +optional
	Pins []Pin `json:"pins,omitempty"`

	// Allow lists where images may come from after mirroring, in the same format as a mirror's from
	// field. If it is empty, images may come from anywhere.
	// +optional
	Allow []string `json:"allow,omitempty"`

	// PullSecrets are added to every pod.
	// +optional
	PullSecrets []string `json:"pullSecrets,omitempty"`

	// SkipProof disables the image pull check. By default, a template changes only after a test pod
	// has pulled its images.
	// +optional
	SkipProof bool `json:"skipProof,omitempty"`
}

// Mirror redirects the images of one source to one destination. Tags and digests are unchanged.
type Mirror struct {
	// From is a registry, such as docker.io; a registry and a path, such as docker.io/library,
	// which matches whole path segments; hosts, such as *.gcr.io; or * for any image. A port must
	// match exactly.
	From string `json:"from"`

	// To is a registry with an optional path. It replaces the part of the name that From matched. If
	// From is *, the source registry is appended as a path segment, so that images from different
	// registries do not collide.
	To string `json:"to"`
}

// Pin fixes an image tag to a digest.
type Pin struct {
	// Image is a name and a tag, as written or as mirrored.
	Image string `json:"image"`
	// Digest is the image's digest, such as sha256:4e07….
	Digest string `json:"digest"`
}

// Under combines a cluster's policy with the site-wide policy. The longest match wins regardless of
// which policy it comes from, and on a tie the cluster's mirror or pin wins. An image must pass
// both allow-lists, so a cluster can narrow the site's list but never widen it.
func (p Policy) Under(site Policy) Policy {
	return Policy{
		Mirrors:     slices.Concat(p.Mirrors, site.Mirrors),
		Pins:        slices.Concat(p.Pins, site.Pins),
		Allow:       intersect(p.Allow, site.Allow),
		PullSecrets: slices.Concat(p.PullSecrets, site.PullSecrets),
		SkipProof:   p.SkipProof || site.SkipProof,
	}
}

// allowNothing is an allow-list entry that matches no real image, because the .invalid domain is
// reserved. An empty list would allow everything.
const allowNothing = "nothing-that-the-site-allows.invalid"

// intersect returns the patterns that both allow-lists allow. Two patterns are either disjoint or
// one contains the other, so it is enough to keep the narrower of each pair.
func intersect(a, b []string) []string {
	if len(a) == 0 || len(b) == 0 {
		return slices.Concat(a, b)
	}
	within := func(list []string) func(string) bool {
		return func(text string) bool {
			p, err := parsePattern(text)
			return err != nil || slices.ContainsFunc(list, func(text string) bool { // an error is kept for Validate
				outer, err := parsePattern(text)
				return err == nil && outer.covers(p)
			})
		}
	}
	var both []string
	for i, text := range slices.Concat(a, b) {
		if (i < len(a) && within(b)(text) || i >= len(a) && within(a)(text)) && !slices.Contains(both, text) {
			both = append(both, text)
		}
	}
	if len(both) == 0 {
		return []string{allowNothing}
	}
	return both
}

const maxRules = 1024

// Validate returns every error in the policy, under at.
func (p Policy) Validate(at *field.Path) field.ErrorList {
	_, errs := p.compile(at)
	return errs
}

// compiled is a policy that has been parsed.
type compiled struct {
	mirrors []rule
	pins    []Pin
	allow   []pattern
}

type rule struct{ from, to pattern }

func (p Policy) compile(at *field.Path) (compiled, field.ErrorList) {
	if n := len(p.Mirrors) + len(p.Pins) + len(p.Allow); n > maxRules {
		return compiled{}, field.ErrorList{field.TooMany(at, n, maxRules)}
	}
	c := compiled{pins: p.Pins}
	var errs field.ErrorList
	parse := func(text string, at *field.Path) pattern {
		parsed, err := parsePattern(text)
		if err != nil {
			errs = append(errs, field.Invalid(at, text, err.Error()))
		}
		return parsed
	}

	for i, m := range p.Mirrors {
		at := at.Child("mirrors").Index(i)
		r := rule{parse(m.From, at.Child("from")), parse(m.To, at.Child("to"))}
		if r.to.wild {
			errs = append(errs, field.Invalid(at.Child("to"), m.To, "must name one registry"))
		}
		c.mirrors = append(c.mirrors, r)
	}
	if len(errs) == 0 {
		errs = c.validateNoChains(p.Mirrors, at.Child("mirrors"))
	}
	for i, text := range p.Allow {
		c.allow = append(c.allow, parse(text, at.Child("allow").Index(i)))
	}
	for i, pin := range p.Pins {
		at := at.Child("pins").Index(i)
		if named, err := reference.ParseNormalizedNamed(pin.Image); err != nil {
			errs = append(errs, field.Invalid(at.Child("image"), pin.Image, err.Error()))
		} else if _, pinned := named.(reference.Digested); pinned {
			errs = append(errs, field.Invalid(at.Child("image"), pin.Image, "has a digest already"))
		}
		if _, err := digest.Parse(pin.Digest); err != nil {
			errs = append(errs, field.Invalid(at.Child("digest"), pin.Digest, err.Error()))
		}
	}
	for i, name := range p.PullSecrets {
		for _, message := range validation.IsDNS1123Subdomain(name) {
			errs = append(errs, field.Invalid(at.Child("pullSecrets").Index(i), name, message))
		}
	}
	return c, errs
}

// validateNoChains rejects a rule whose results another rule would rewrite again. One that only shortens a
// path could do so to a few of its own, and those are refused one by one.
func (c compiled) validateNoChains(mirrors []Mirror, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, r := range c.mirrors {
		for j, other := range c.mirrors {
			if r != other && r.from != r.to && other.from != other.to && !other.from.wild && r.to.matches(other.from.host, other.from.path) {
				errs = append(errs, field.Invalid(at.Index(i).Child("to"), mirrors[i].To,
					fmt.Sprintf("the rule from %q would rewrite its results again; name the final destination", mirrors[j].From)))
				break
			}
		}
	}
	return errs
}
