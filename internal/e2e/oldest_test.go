package e2e

import (
	"encoding/json"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// Before 1.27 the API server drops spec.ordinals, and member 0 would run in the place of a primary that is another member.
// docs/lab.md says how to run this on such a server.
func TestAPrimaryOtherThanMemberZeroStopsLastOrIsRefused(t *testing.T) {
	p := newPostgres(t, quick, replicas(2))
	p.movePrimary(member(1))
	p.wantPrimary(member(1))

	var server struct{ GitVersion string }
	p.Must(json.Unmarshal([]byte(p.Kubectl("get", "--raw", "/version")), &server))
	p.Step("the server is %s", server.GitVersion)
	if version.MustParseGeneric(server.GitVersion).AtLeast(version.MajorMinor(1, 27)) {
		p.stop(member(1))
		p.start(member(1))
		return
	}
	before := store{p.Cluster}.incarnations()
	p.SetStopped(true)
	p.Wait("Blocked", "OrdinalsUnsupported")
	p.Consistently("both members to stay", 5*time.Second, func() error { return store{p.Cluster}.untouched(before) })
	p.SetStopped(false)
	p.wantPrimary(member(1))
}
