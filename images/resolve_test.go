package images_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/images"
)

var digestA, digestB = "sha256:" + strings.Repeat("a", 64), "sha256:" + strings.Repeat("b", 64)

// mirrors takes sources and destinations in turn.
func mirrors(pairs ...string) images.Policy {
	var p images.Policy
	for i := 0; i < len(pairs); i += 2 {
		p.Mirrors = append(p.Mirrors, images.Mirror{From: pairs[i], To: pairs[i+1]})
	}
	return p
}

func expectResolved(t *testing.T, p images.Policy, want map[string]string) {
	t.Helper()
	for image, want := range want {
		if got, err := p.Resolve(image); got != want || err != nil {
			t.Errorf("%s became %q, %v; want %q", image, got, err, want)
		}
	}
}

func TestTheLongestRuleWinsOnAPathBoundary(t *testing.T) {
	expectResolved(t, mirrors("docker.io", "m.test/hub", "docker.io/library", "m.test/official", "docker.io/bitnami/redis", "m.test/cache"), map[string]string{
		"busybox":                          "m.test/official/busybox",
		"busybox:1.35":                     "m.test/official/busybox:1.35",
		"index.docker.io/busybox":          "m.test/official/busybox",
		"registry-1.docker.io/busybox":     "m.test/official/busybox",
		"library/busybox:1@" + digestA:     "m.test/official/busybox:1@" + digestA,
		"msoap/shell2http@" + digestA:      "m.test/hub/msoap/shell2http@" + digestA,
		"bitnami/redis:7":                  "m.test/cache:7",
		"bitnami/redis-exporter:7":         "m.test/hub/bitnami/redis-exporter:7",
		"docker.io/library-of-congress/db": "m.test/hub/library-of-congress/db",
		"quay.io/minio/minio":              "quay.io/minio/minio",
	})
}

func TestPortsAreExact(t *testing.T) {
	expectResolved(t, mirrors("a.test", "m.test/plain", "a.test:5000", "m.test:5000/port", "localhost", "m.test/local"), map[string]string{
		"a.test/x":         "m.test/plain/x",
		"A.TEST/x":         "m.test/plain/x",
		"a.test:5000/x:1":  "m.test:5000/port/x:1",
		"a.test:443/x":     "a.test:443/x",
		"a.test:50001/x":   "a.test:50001/x",
		"localhost/x":      "m.test/local/x",
		"localhost:5000/x": "localhost:5000/x",
	})
}

func TestWildcardsYieldToNamedRegistries(t *testing.T) {
	expectResolved(t, mirrors("*", "m.test/all", "*.gcr.io", "m.test/gcr", "eu.gcr.io", "m.test/eu"), map[string]string{
		"eu.gcr.io/p/x":    "m.test/eu/p/x",
		"us.gcr.io/p/x":    "m.test/gcr/p/x",
		"gcr.io/p/x":       "m.test/all/gcr.io/p/x",
		"notgcr.io/p/x":    "m.test/all/notgcr.io/p/x",
		"busybox":          "m.test/all/docker.io/library/busybox",
		"a.test:5000/x":    "m.test/all/a.test_5000/x",
		"m.test/all/y/x:1": "m.test/all/y/x:1",
	})
}

func TestAnUnmatchedNameStaysAsTyped(t *testing.T) {
	for _, p := range []images.Policy{{}, mirrors("quay.io", "m.test")} {
		expectResolved(t, p, map[string]string{"busybox": "busybox", "index.docker.io/library/busybox:latest": "index.docker.io/library/busybox:latest"})
	}
}

func TestPins(t *testing.T) {
	p := mirrors("docker.io", "m.test")
	p.Pins = []images.Pin{{Image: "busybox:1", Digest: digestA}, {Image: "m.test/library/redis", Digest: digestB}}
	expectResolved(t, p, map[string]string{
		"docker.io/library/busybox:1": "m.test/library/busybox:1@" + digestA,
		"busybox:2":                   "m.test/library/busybox:2",
		"busybox:1@" + digestB:        "m.test/library/busybox:1@" + digestB,
		"redis:latest":                "m.test/library/redis:latest@" + digestB,
	})
}

func TestTheAllowListSeesTheMirroredName(t *testing.T) {
	p := mirrors("docker.io/library", "m.test/ok")
	p.Allow = []string{"m.test/ok"}
	expectResolved(t, p, map[string]string{"busybox": "m.test/ok/busybox"})
	for _, image := range []string{"msoap/shell2http", "m.test/okay/x", "m.test:443/ok/x", "m.test.example.com/ok/x"} {
		if _, err := p.Resolve(image); !errors.Is(err, images.ErrNotAllowed) {
			t.Errorf("%s: got %v", image, err)
		}
	}
}

func TestAClusterNarrowsTheSitesListAndNeverWidensIt(t *testing.T) {
	site := mirrors("docker.io", "m.test/site", "quay.io/minio", "m.test/site/minio")
	site.Allow = []string{"m.test"}
	cluster := mirrors("docker.io", "m.test/team", "quay.io", "m.test/team/quay", "ghcr.io", "other.test")
	cluster.Allow = []string{"*"}
	expectResolved(t, cluster.Under(site), map[string]string{"redis": "m.test/team/library/redis", "quay.io/minio/mc": "m.test/site/minio/mc"})

	for image, allow := range map[string][]string{"ghcr.io/x/y": {"*"}, "other.test/x": {"other.test"}, "m.test/site/x": {"m.test/team"}} {
		cluster.Allow = allow
		if got, err := cluster.Under(site).Resolve(image); !errors.Is(err, images.ErrNotAllowed) {
			t.Errorf("with %q, %s became %q, %v", allow, image, got, err)
		}
	}
}

func TestValidateNamesEachField(t *testing.T) {
	p := mirrors("https://a.test", "m.test", "busybox", "*.m.test", "a.test/x:1", "m.test/Upper", "*.a.test/x", "")
	p.Allow = []string{"m.test", "a*.test"}
	p.Pins = []images.Pin{{Image: "x@" + digestA, Digest: "sha256:short"}, {Image: "UPPER", Digest: digestA}}
	p.PullSecrets = []string{"Not_a_name"}
	var got []string
	for _, err := range p.Validate(field.NewPath("images")) {
		got = append(got, strings.TrimPrefix(err.Field, "images."))
	}
	want := strings.Fields(`mirrors[0].from mirrors[1].from mirrors[1].to mirrors[2].from mirrors[2].to mirrors[3].from mirrors[3].to
		allow[1] pins[0].image pins[0].digest pins[1].image pullSecrets[0]`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if _, err := p.Resolve("busybox"); err == nil {
		t.Error("an invalid policy resolved a name")
	}
}

func TestARuleThatFeedsAnotherIsRefused(t *testing.T) {
	errs := mirrors("docker.io", "a.test/hub", "a.test/hub/library", "b.test").Validate(field.NewPath("images"))
	if len(errs) != 1 || errs[0].Field != "images.mirrors[0].to" {
		t.Errorf("got %v", errs)
	}
}

func TestARuleMayShortenAPath(t *testing.T) {
	p := mirrors("example.com/foo", "example.com")
	if got, err := p.Resolve("example.com/foo/db:1"); got != "example.com/db:1" || err != nil || len(p.Validate(field.NewPath("images"))) > 0 {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := p.Resolve("example.com/foo/foo/db:1"); err == nil {
		t.Errorf("a name that would not stay put became %q", got)
	}
}

func TestANameThatCannotBeMirroredIsAnError(t *testing.T) {
	for image, p := range map[string]images.Policy{
		"Not An Image":                       {},
		"a.test/x":                           mirrors("a.test/x", "m.test"),
		"a.test/" + strings.Repeat("x", 250): mirrors("*", "m.test/catch-all"),
	} {
		if got, err := p.Resolve(image); err == nil {
			t.Errorf("%s became %q", image, got)
		}
	}
}
