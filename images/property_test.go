package images_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/distribution/reference"
	"pgregory.net/rapid"

	"github.com/ballast-k8s/ballast/images"
)

// The pools are small, so that rules and names meet often.
var (
	anyHost = rapid.SampledFrom([]string{"docker.io", "index.docker.io", "a.test", "a.test:5000", "eu.a.test", "m.test", "localhost", "[::1]:5000"})
	anyPath = func(least int) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"/library", "/x", "/x-y", "/a.test"}), least, 2), func(parts []string) string { return strings.Join(parts, "") })
	}
	anyPlace   = rapid.Custom(func(t *rapid.T) string { return anyHost.Draw(t, "host") + anyPath(0).Draw(t, "path") })
	anyPattern = rapid.OneOf(anyPlace, anyPlace, rapid.SampledFrom([]string{"*", "*.test", "*.a.test"}))
	anyImage   = rapid.Custom(func(t *rapid.T) string {
		name := rapid.OneOf(anyHost, rapid.Just("")).Draw(t, "host") + anyPath(1).Draw(t, "path")
		return strings.TrimPrefix(name, "/") + rapid.SampledFrom([]string{"", ":1", ":latest", "@" + digestA, ":1@" + digestA}).Draw(t, "version")
	})
	anyPolicy = rapid.Custom(func(t *rapid.T) images.Policy {
		mirror := rapid.Custom(func(t *rapid.T) images.Mirror {
			return images.Mirror{From: anyPattern.Draw(t, "from"), To: anyPlace.Draw(t, "to")}
		})
		return images.Policy{Mirrors: rapid.SliceOfN(mirror, 0, 4).Draw(t, "mirrors")}
	}).Filter(func(p images.Policy) bool { return len(p.Validate(nil)) == 0 })
)

func version(named reference.Named) string { return strings.TrimPrefix(named.String(), named.Name()) }

// checkMirrored holds a result to what the reference parser makes of it.
func checkMirrored(p images.Policy, image string) error {
	got, err := p.Resolve(image)
	before, invalid := reference.ParseNormalizedNamed(image)
	switch {
	case (got == "") != (err != nil), got == "" && invalid == nil && len(p.Mirrors) == 0:
		return errors.Join(fmt.Errorf("%q became %q", image, got), err)
	case got == "": // it is not valid, or a rule leaves it no repository or too long a name
		return nil
	case invalid != nil:
		return fmt.Errorf("%q became %q, but is not valid: %w", image, got, invalid)
	}
	after, err := reference.ParseNormalizedNamed(got)
	if err != nil {
		return fmt.Errorf("%q became %q: %w", image, got, err)
	}
	if version(after) != version(before) {
		return fmt.Errorf("%q became %q, with another tag or digest", image, got)
	}
	if again, err := p.Resolve(got); again != got {
		return errors.Join(fmt.Errorf("%q became %q, and then %q", image, got, again), err)
	}
	return nil
}

func TestAMirroredNameParsesKeepsItsVersionAndStaysPut(t *testing.T) {
	for range 30 {
		rapid.Check(t, func(t *rapid.T) {
			if err := checkMirrored(anyPolicy.Draw(t, "policy"), anyImage.Draw(t, "image")); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestTheCatchAllKeepsSourcesApart(t *testing.T) {
	p := mirrors("*", "mirror.example/all")
	rapid.Check(t, func(t *rapid.T) {
		sources := map[string]string{}
		for _, image := range rapid.SliceOfN(anyImage, 20, 60).Draw(t, "images") {
			named, err := reference.ParseNormalizedNamed(image)
			if err != nil {
				continue
			}
			got, err := p.Resolve(image)
			if other, seen := sources[got]; err != nil || seen && other != named.String() || !strings.HasPrefix(got, "mirror.example/all/") {
				t.Fatalf("%s became %q, %v; that name is also for %q", named, got, err, other)
			}
			sources[got] = named.String()
		}
	})
}

func TestUnderAllowsWhatBothListsDo(t *testing.T) {
	list := rapid.Map(rapid.SliceOfN(anyPattern, 0, 3), func(allow []string) images.Policy { return images.Policy{Allow: allow} })
	rapid.Check(t, func(t *rapid.T) {
		cluster, site := list.Draw(t, "cluster"), list.Draw(t, "site")
		for _, image := range rapid.SliceOfN(anyImage, 20, 20).Draw(t, "images") {
			allows := func(p images.Policy) bool { _, err := p.Resolve(image); return err == nil }
			if got, want := allows(cluster.Under(site)), allows(cluster) && allows(site); got != want {
				t.Fatalf("%s is allowed: %t, want %t", image, got, want)
			}
		}
	})
}

func FuzzResolve(f *testing.F) {
	f.Add("docker.io", "m.test:5000/hub", "busybox:1.35")
	f.Add("*", "m.test", "[::1]:5000/a/b@"+digestA)
	f.Add("*.gcr.io", "docker.io", "EU.gcr.io/x")
	f.Add("a.test/x", "localhost/y/", "a.test/x/z:1")
	f.Fuzz(func(t *testing.T, from, to, image string) {
		for _, p := range []images.Policy{{}, mirrors(from, to), mirrors(from, to, "*", "m.test/all")} {
			if err := checkMirrored(p, image); err != nil {
				t.Fatalf("with %v: %v", p.Mirrors, err)
			}
		}
	})
}
