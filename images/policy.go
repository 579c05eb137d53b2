// +kubebuilder:object:generate=true

// Package images points container images at a mirror, and refuses those that are not allowed.
// It works alone, on an image name, a pod spec or any workload.
//
// The package is pure: it does no I/O, and returns copies.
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
	// Mirrors rewrite names. The rule with the longest match wins. An image that lies under some
	// rule's destination already stays there, so rewriting twice is rewriting once.
	// +optional
	Mirrors []Mirror `json:"mirrors,omitempty"`

	// Pins add a digest to an image that has none.
	// +optional
	Pins []Pin `json:"pins,omitempty"`

	// Allow lists where images may come from after mirroring, in the form of a mirror's from.
	// If it is empty, they may come from anywhere.
	// +optional
	Allow []string `json:"allow,omitempty"`

	// PullSecrets are added to every pod.
	// +optional
	PullSecrets []string `json:"pullSecrets,omitempty"`

	// SkipProof lets a template change without a pod that first proves that its images pull.
	// +optional
	SkipProof bool `json:"skipProof,omitempty"`
}

// Mirror sends one source to one destination. Tags and digests stay as they are.
type Mirror struct {
	// From is a registry, such as docker.io; a registry and a path, such as docker.io/library,
	// which matches whole path segments; hosts, such as *.gcr.io; or * for any image. A port must
	// match exactly.
	From string `json:"from"`

	// To is a registry, with a path or without, and takes the place of what From matched. Under *,
	// the source's registry is added to it as a path segment, so that sources stay apart.
	To string `json:"to"`
}

// Pin fixes what a tag stands for.
type Pin struct {
	// Image is a name and a tag, as written or as mirrored.
	Image string `json:"image"`
	// Digest is such as sha256:4e07….
	Digest string `json:"digest"`
}

// Under returns a cluster's policy as it applies at a site. The longest match still wins, whoever
// wrote it; between equals, the cluster's mirror or pin does. An image must pass both allow-lists,
// so a cluster can narrow the site's and never widen it.
func (p Policy) Under(site Policy) Policy {
	return Policy{
		Mirrors:     slices.Concat(p.Mirrors, site.Mirrors),
		Pins:        slices.Concat(p.Pins, site.Pins),
		Allow:       intersect(p.Allow, site.Allow),
		PullSecrets: slices.Concat(p.PullSecrets, site.PullSecrets),
		SkipProof:   p.SkipProof || site.SkipProof,
	}
}

// nothing allows no image: the name is reserved, and never resolves.
const nothing = "nothing-that-the-site-allows.invalid"

// intersect returns what both allow-lists allow. Two patterns never overlap in part.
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
		return []string{nothing}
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
		errs = c.chains(p.Mirrors, at.Child("mirrors"))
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

// chains refuses a rule whose results another rule would rewrite again.
func (c compiled) chains(mirrors []Mirror, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, r := range c.mirrors {
		for j, other := range c.mirrors {
			if r.from != r.to && other.from != other.to && !other.from.wild && r.to.matches(other.from.host, other.from.path) {
				errs = append(errs, field.Invalid(at.Index(i).Child("to"), mirrors[i].To,
					fmt.Sprintf("the rule from %q would rewrite its results again; name the final destination", mirrors[j].From)))
				break
			}
		}
	}
	return errs
}
