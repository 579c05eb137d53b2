package images

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/distribution/reference"
)

// pattern is a set of repositories.
type pattern struct {
	// host is a registry. If wild is set, it is a host suffix instead: either empty, which matches
	// any host, or beginning with a dot.
	host, path string
	wild       bool
}

func parsePattern(text string) (pattern, error) {
	if text == "*" {
		return pattern{wild: true}, nil
	}
	host, path, _ := strings.Cut(strings.TrimSuffix(text, "/"), "/")
	host, wild := strings.CutPrefix(canonicalHost(host), "*")
	switch {
	case strings.Contains(text, "://"):
		return pattern{}, errors.New("must have no scheme, such as https://")
	case wild && (!strings.HasPrefix(host, ".") || path != ""):
		return pattern{}, errors.New("a wildcard stands for whole hosts, as in *.example.com, and takes no path")
	case host != "localhost" && !strings.ContainsAny(host, ".:"):
		return pattern{}, errors.New("must begin with a registry, as in docker.io/library/busybox")
	}
	// A pattern is valid if an image name can begin with it, so complete it to a name and parse that.
	sample := join(strings.Repeat("x", len(text)-len(strings.TrimPrefix(text, "*")))+host, path, "x", "x")
	if named, err := reference.ParseNamed(sample); err != nil || named.Name() != sample || !strings.HasSuffix(reference.Domain(named), host) {
		return pattern{}, errors.New("must be a registry, or a registry and a path in lower case, with no tag or digest")
	}
	return pattern{host: host, path: path, wild: wild}, nil
}

// canonicalHost returns the same name for all aliases of a registry.
func canonicalHost(host string) string {
	lower := strings.ToLower(host)
	if lower == "index.docker.io" || lower == "registry-1.docker.io" {
		return "docker.io"
	}
	return lower
}

func (p pattern) matches(host, path string) bool {
	if p.wild {
		return strings.HasSuffix(host, p.host)
	}
	return host == p.host && (p.path == "" || path == p.path || strings.HasPrefix(path, p.path+"/"))
}

func (p pattern) covers(other pattern) bool {
	return (p.wild || !other.wild) && p.matches(other.host, other.path)
}

// length ranks the patterns that match the same image. An exact registry outranks any wildcard.
func (p pattern) length() int {
	if p.wild {
		return len(p.host)
	}
	return math.MaxInt16 + len(p.path)
}

func (p pattern) String() string {
	if p.wild {
		return "*" + p.host
	}
	return join(p.host, p.path)
}

// segment turns a registry into a path segment. Host names cannot contain an underscore, so
// different registries never produce the same segment.
func segment(host string) string {
	if strings.HasPrefix(host, "[") {
		return fmt.Sprintf("ipv6__%x", host)
	}
	return strings.ReplaceAll(host, ":", "_")
}

func join(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.Trim(part, "/"); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "/")
}
