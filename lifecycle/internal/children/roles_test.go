package children

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

func TestRolesFromProbes(t *testing.T) {
	labelled := func(roles ...string) *ruletest.Scene {
		s := ruletest.Healthy().Engine(func(_ *ha.Engine, p *ha.Preset) {
			p.Roles = ha.RoleLabel{Key: "role", Primary: "primary", Replica: "replica"}
		})
		for ordinal, role := range roles {
			s.Pod(int32(ordinal), func(pod *corev1.Pod) { pod.Labels["role"], pod.Annotations[snapshot.RolePublished] = role, "true" })
		}
		return s
	}
	const reads = "; need Live ConfigMap/shop-ballast"
	ruletest.Run(t, assignRoles, []ruletest.Case{
		{
			Name:  "labels that are right stay",
			Given: labelled("primary", "replica", "replica").OnlyProbes(),
			Want:  "passed",
		},
		{
			Name:  "they follow a failover",
			Given: labelled("primary", "replica", "replica").Primary(2).OnlyProbes(),
			Want:  "passed; Patch Pod/shop-db-0 AssignRole; Patch Pod/shop-db-2 AssignRole" + reads,
		},
		{
			Name:  "a primary that cannot be asked keeps its clients",
			Given: labelled("primary", "replica", "replica").Unreachable(0).OnlyProbes(),
			Want:  "passed",
		},
		{
			Name:  "until another is confirmed",
			Given: labelled("primary", "primary", "replica").Primary(1).Unreachable(0).OnlyProbes(),
			Want:  "passed; Patch Pod/shop-db-0 AssignRole" + reads,
		},
		{
			Name:  "a second member that reports primary gets none",
			Given: labelled("primary", "replica", "replica").Report(1, func(r *ha.Report) { r.Role = ha.Primary }).OnlyProbes(),
			Want:  "passed",
		},
	})
}
