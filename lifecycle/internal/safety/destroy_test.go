package safety

import (
	"testing"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
)

func TestMayDestroy(t *testing.T) {
	thin := func(_ *ha.Engine, p *ha.Preset) { p.SoleCopies = "it keeps no spare" }
	for _, tc := range []struct {
		given *ruletest.Scene
		want  string
	}{
		{given: ruletest.Healthy()},
		{given: ruletest.Healthy().Crashing(2)},
		{given: ruletest.New().Replicas(1).Running(), want: "shop-db-1 is not one of the 1 member"},
		{given: ruletest.Healthy().Stopped(), want: "the component is not running"},
		{given: ruletest.Healthy().Primary(1), want: "shop-db-1 is the primary; switch over first"},
		{given: ruletest.Healthy().NoPrimary(), want: "there is no primary, so shop-db-1 may have the newest data"},
		{given: ruletest.Healthy().Quorum().Crashing(2), want: "another member is down, so shop-db-1 may have the only copy of some data"},
		{given: ruletest.Healthy().Remove(objects.Claim, "data-shop-db-0", "data-shop-db-2"), want: "shop-db-1 has the last copy"},
		{given: quorum().Engine(thin), want: "shop-db-1 may have the only copy of some data: it keeps no spare"},
		{given: quorum().Engine(thin).Crashing(1)},
	} {
		got := ""
		if err := MayDestroy(tc.given.Component(), "shop-db-1"); err != nil {
			got = err.Error()
		}
		if got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

func TestARebuildWaitsForAMemberThatIsReadyBeforeItServes(t *testing.T) {
	c := ruletest.Healthy().Quorum().Report(2, func(r *ha.Report) { r.Serving = ha.No }).Component()
	member, _ := c.Group().Member("shop-db-1")
	if err, check := MayDestroy(c, member.Name), MayRebuild(c, member); err != nil || check.OK {
		t.Errorf("refused: %v; may begin: %t; want neither", err, check.OK)
	}
}
