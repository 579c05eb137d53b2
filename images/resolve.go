package images

import (
	_ "crypto/sha256" // a digest parses only if its algorithm is linked in
	_ "crypto/sha512"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ErrNotAllowed is wrapped by the error for an image that the allow-list refuses.
var ErrNotAllowed = errors.New("not on the allow-list")

// Resolve returns the name to pull. An image that matches no rule or pin is returned exactly as
// written.
func (p Policy) Resolve(image string) (string, error) {
	c, errs := p.compile(field.NewPath("images"))
	if len(errs) > 0 {
		return "", errs.ToAggregate()
	}
	return c.resolve(image)
}

func (c compiled) resolve(image string) (string, error) {
	n, err := c.mirror(image)
	if err != nil {
		return "", err
	}
	if len(c.allow) > 0 && !slices.ContainsFunc(c.allow, func(p pattern) bool { return p.matches(n.host, n.path) }) {
		return "", fmt.Errorf("%s is %w %q", join(n.host, n.path), ErrNotAllowed, c.allow)
	}
	for _, pin := range c.pins {
		if pinned, err := c.mirror(pin.Image); err == nil && n.digest == "" && pinned.sameTag(n) {
			return n.text + "@" + pin.Digest, nil
		}
	}
	return n.text, nil
}

// name is a parsed image. tag and digest begin with their ":" and "@".
type name struct{ text, host, path, tag, digest string }

func parseName(image string) (name, error) {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return name{}, err
	}
	n := name{text: image, host: canonicalHost(reference.Domain(named)), path: reference.Path(named)}
	if n.host == "docker.io" && !strings.Contains(n.path, "/") {
		n.path = "library/" + n.path
	}
	if tagged, ok := named.(reference.Tagged); ok {
		n.tag = ":" + tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		n.digest = "@" + digested.Digest().String()
	}
	return n, nil
}

func (n name) sameTag(other name) bool {
	return n.host == other.host && n.path == other.path && strings.TrimSuffix(n.tag, ":latest") == strings.TrimSuffix(other.tag, ":latest")
}

func (c compiled) mirror(image string) (name, error) {
	n, err := parseName(image)
	if err != nil {
		return name{}, err
	}
	r, found := c.ruleFor(n)
	if !found || r.from == r.to {
		return n, nil
	}
	rest := strings.TrimPrefix(n.path, r.from.path)
	if r.from == (pattern{wild: true}) {
		rest = join(segment(n.host), n.path)
	}
	text := join(r.to.String(), rest) + n.tag + n.digest
	mirrored, err := parseName(text)
	if err == nil && !r.to.matches(mirrored.host, mirrored.path) {
		err = errors.New("it has no repository")
	}
	if again, _ := c.ruleFor(mirrored); err == nil && again == r {
		err = errors.New("the same rule would rewrite that again")
	}
	if err != nil {
		return name{}, fmt.Errorf("the mirror from %s makes it %q: %w", r.from, text, err)
	}
	return mirrored, nil
}

// ruleFor returns the rule with the longest match, or the first such rule on a tie. Each
// destination also counts as a rule that maps to itself, which keeps a mirrored image from being
// mirrored again.
func (c compiled) ruleFor(n name) (best rule, found bool) {
	consider := func(r rule) {
		if r.from.matches(n.host, n.path) && (!found || r.from.length() > best.from.length()) {
			best, found = r, true
		}
	}
	for _, r := range c.mirrors {
		consider(r)
	}
	for _, r := range c.mirrors {
		consider(rule{r.to, r.to})
	}
	return best, found
}
