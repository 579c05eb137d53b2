package rules

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
)

func TestWatch(t *testing.T) {
	justReady := func(pod *corev1.Pod) { pod.CreationTimestamp = metav1.NewTime(ruletest.Now().Add(-5 * time.Second)) }
	ruletest.Run(t, Watch, []ruletest.Case{
		{
			Name:  "a settled component runs",
			Given: ruletest.Healthy(),
			Want:  "passed Running",
		},
		{
			Name:  "a member that is starting is no fault",
			Given: ruletest.Healthy().Starting(1),
			Want:  "waiting Starting; wait MemberNotReady Pod/shop-db-1",
		},
		{
			Name:  "one that crashes is",
			Given: ruletest.Healthy().Gone(1).Crashing(2),
			Want:  "waiting Degraded; wait MemberNotReady Pod/shop-db-1; wait MemberNotReady Pod/shop-db-2",
		},
		{
			Name:  "a surplus pod is waited for",
			Given: ruletest.Healthy().Restarted(3),
			Want:  "waiting Updating; wait MemberStopping Pod/shop-db-3",
		},
		{
			Name:  "ready pods without a primary are degraded",
			Given: ruletest.Healthy().NoPrimary(),
			Want:  "waiting Degraded; wait NoPrimary StatefulSet/shop-db",
		},
		{
			Name:  "so is a ready replica that does not replicate",
			Given: ruletest.Healthy().NotReplicating(1),
			Want:  "waiting Degraded; wait MemberNotReplicating Pod/shop-db-1",
		},
		{
			Name:  "unless it has only just become ready",
			Given: ruletest.Healthy().NotReplicating(1).Pod(1, justReady),
			Want:  "waiting Updating; wait MemberNotReplicating Pod/shop-db-1; recheck 10s",
		},
		{
			Name:  "after a start, a replica must catch up",
			Given: ruletest.Healthy().Entry(func(e *record.Component) { e.Memo.CatchingUp = true }),
			Want:  "waiting Starting; wait MemberNotReplicating StatefulSet/shop-db; need Probe Pod/shop-db-0",
		},
		{
			Name:  "ready members that are all empty have lost the data",
			Given: ruletest.Healthy().Empty(0, 1, 2),
			Want:  "exclusive; blocked DataMissing StatefulSet/shop-db",
		},
	})
}
