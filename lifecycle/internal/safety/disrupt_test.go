package safety

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/plan"
)

func verdict(check Check) string {
	if check.OK {
		return "yes"
	}
	return string(check.Wait().Waits[0].Reason)
}

func quorum() *ruletest.Scene { return ruletest.New().Quorum().Running() }

func single() *ruletest.Scene { return ruletest.New().Replicas(1).Running() }

func TestMayDisruptAndRebuild(t *testing.T) {
	const others = "MemberOutdated"
	for _, tc := range []struct {
		name             string
		given            *ruletest.Scene
		disrupt, rebuild string
	}{
		{"a healthy replica", ruletest.Healthy(), "yes", "yes"},
		{"beside a stalled one", ruletest.Healthy().NotReplicating(2), others, others},
		{"beside one that lags", ruletest.Healthy().Lagging(2), others, others},
		{"beside one that is copying", ruletest.Healthy().Copying(2), others, others},
		{"beside one whose PVC is being deleted", ruletest.Healthy().PVCDeleted(2), others, others},
		{"beside one that cannot be asked", ruletest.Healthy().Unreachable(2), others, others},
		{"while the primary cannot be asked", ruletest.Healthy().Unreachable(0), others, others},
		{"while the engine is paused", ruletest.Healthy().Paused(), "EnginePaused", "EnginePaused"},
		{"a stalled replica beside another", ruletest.Healthy().NotReplicating(1).NotReplicating(2), "yes", "yes"},
		{"a stalled replica of a primary that cannot be asked", ruletest.Healthy().NotReplicating(1).Unreachable(0), others, others},
		{"a replica that lags, and is not ready for it", ruletest.Healthy().Lagging(1).Unready(1), "yes", "yes"},
		{"one of two such", ruletest.Healthy().Lagging(1).Unready(1).Lagging(2).Unready(2), others, others},
		{"a replica whose PVC is being deleted", ruletest.Healthy().PVCDeleted(1), "yes", "yes"},
		{"and the primary's too", ruletest.Healthy().PVCDeleted(1).PVCDeleted(0), "VolumeTerminating", others},
		{"a member of a quorum", quorum(), "yes", "yes"},
		{"while another heals", quorum().Copying(2), others, others},
		{"a stalled one", quorum().NotReplicating(1), "yes", "yes"},
		{"a stalled one whose vote is needed", quorum().NotReplicating(1).NotReplicating(2), others, others},
		{"while both heal", quorum().Copying(1).Copying(2), others, others},
		{"while another cannot be asked", quorum().Unreachable(2), others, others},
		{"one that cannot be asked, while another leads", quorum().Primary(0).Unreachable(1), "yes", "yes"},
		{"one that cannot be asked, and alone may know who has stalled", quorum().NoPrimary().Unreachable(1), others, others},
		{"when two of three PVCs are being deleted", quorum().PVCDeleted(1).PVCDeleted(2), "VolumeTerminating", others},
	} {
		c := tc.given.Component()
		member, _ := c.Group().Member("shop-db-1")
		if got := verdict(MayDisrupt(c, member)); got != tc.disrupt {
			t.Errorf("%s: MayDisrupt says %s, want %s", tc.name, got, tc.disrupt)
		}
		if got := verdict(MayRebuild(c, member)); got != tc.rebuild {
			t.Errorf("%s: MayRebuild says %s, want %s", tc.name, got, tc.rebuild)
		}
	}
}

func TestTheLastCopyIsNamedWithItsOverride(t *testing.T) {
	c := single().PVCDeleted(0).Component()
	w := MayDisrupt(c, c.Members()[0]).Wait().Waits[0]
	if !w.Blocked || w.Target.Name != "data-shop-db-0" || !strings.Contains(w.Remedy, "lose what is on that PVC, run `kubectl -n default delete pod shop-db-0`") {
		t.Errorf("got %+v", w)
	}
}

func TestAQuorumGivesUpAPVCOnlyBesideGoodCopies(t *testing.T) {
	for _, tc := range []struct {
		name  string
		given *ruletest.Scene
		want  string
	}{
		{"the others are good", quorum(), "yes"},
		{"another cannot be asked", quorum().Unreachable(2), "VolumeTerminating"},
		{"another is down", quorum().Crashing(2), "VolumeTerminating"},
		{"another has stalled", quorum().NotReplicating(2), "VolumeTerminating"},
		{"another heals", quorum().Copying(2), "VolumeTerminating"},
		{"a stop has taken the others down already", quorum().Range(0, 0).Crashing(0).Crashing(2), "yes"},
	} {
		if got := verdict(KeepsLastCopy(tc.given.PVCDeleted(1).Component(), Everyone)); got != tc.want {
			t.Errorf("%s: KeepsLastCopy says %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestMayScaleIn(t *testing.T) {
	const waits = "MemberNotReady"
	down := func() *ruletest.Scene { return ruletest.Healthy().Quorum().Crashing(0).Crashing(1).Crashing(2) }
	newer := func(o plan.Object) { o.SetCreationTimestamp(metav1.NewTime(o.GetCreationTimestamp().Add(time.Minute))) }
	for _, tc := range []struct {
		name  string
		given *ruletest.Scene
		want  string
	}{
		{"healthy", ruletest.Healthy(), "yes"},
		{"the sick replica goes", ruletest.Healthy().NotReplicating(2), "yes"},
		{"the only good replica would go", ruletest.Healthy().NotReplicating(1), waits},
		{"no replica is good", ruletest.Healthy().NotReplicating(1).NotReplicating(2), "yes"},
		{"the primary cannot be asked", ruletest.Healthy().Unreachable(0), waits},
		{"the primary's PVC is being deleted", ruletest.Healthy().PVCDeleted(0), waits},
		{"a member of a quorum that stays is healing", quorum().Copying(1), waits},
		{"no member of a quorum can be asked", quorum().Unreachable(0).Unreachable(1).Unreachable(2), waits},
		{"a quorum is down, and the member that goes is crashing", down(), "yes"},
		{"those that stay have newer volumes", down().Edit(objects.Claim, "data-shop-db-0", newer).Edit(objects.Claim, "data-shop-db-1", newer), waits},
		{"one of them has", down().Edit(objects.Claim, "data-shop-db-0", newer), "yes"},
		{"those that stay are empty", down().Empty(0, 1), waits},
	} {
		if got := verdict(MayScaleIn(tc.given.Component(), 2)); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}
