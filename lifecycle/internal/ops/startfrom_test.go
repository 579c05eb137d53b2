package ops

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/topology"
)

func TestStartFromRequest(t *testing.T) {
	from1 := func(s *ruletest.Scene) *ruletest.Scene {
		return s.Ask(topology.StartFromAnnotation, "shop-db-1@IDENTITY")
	}
	replaced := func(e *record.Component) { e.PVCUIDs = map[string]types.UID{"data-shop-db-1": "earlier"} }
	ruletest.Run(t, answer, []ruletest.Case{
		{
			Name:  "a stopped component starts from the member",
			Given: from1(ruletest.Healthy().Stopped()),
			Want:  "passed; record Memo.Chosen=shop-db-1",
		},
		{
			Name:  "a running one without a primary starts again",
			Given: from1(ruletest.Healthy().NoPrimary()),
			Want:  "passed; record Memo.Down=true Memo.Chosen=shop-db-1",
		},
		{
			Name:  "a replaced PVC is accepted",
			Given: from1(ruletest.Healthy().Quorum().Entry(replaced)),
			Want:  "passed; record PVCUIDs=none",
		},
		{
			Name:  "not while another member is the primary",
			Given: from1(ruletest.Healthy()),
			Want:  "passed; refuse: shop-db-0 is the primary, and has the newest data",
		},
		{
			Name:  "not from a member without a volume",
			Given: from1(ruletest.Healthy().Stopped().Remove(objects.Claim, "data-shop-db-1")),
			Want:  "passed; refuse: shop-db-1 has no volume",
		},
		{
			Name:  "not from a replica that learns its role only when it starts",
			Given: from1(ruletest.Healthy().NoPrimary().OnlyProbes()),
			Want:  "passed; refuse: shop-db-1 runs as a replica, and learns its role only when it starts; stop the cluster first",
		},
		{
			Name:  "not from an empty member",
			Given: from1(ruletest.Healthy().NoPrimary().Empty(1)),
			Want:  "passed; refuse: shop-db-1 is empty",
		},
	})
}
