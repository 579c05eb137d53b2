package track

import (
	"testing"
	"time"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/topology"
)

func TestATemplateMustProveItself(t *testing.T) {
	onTrial := func(size int32) *ruletest.Scene {
		s := ruletest.New().Replicas(size).Running().Spec(func(spec *topology.Spec) { spec.AutoRollback = true }).
			DB(func(c *topology.Component) { c.Command = []string{"new"} })
		return s.Entry(func(e *record.Component) { *e = Component(s.Component()).Edited(*e) }).NewTemplate().Restarted(size - 1)
	}
	relapsed := func(ago time.Duration) *ruletest.Scene {
		return onTrial(3).Entry(func(e *record.Component) {
			e.Rollback.Relapse = record.Relapse{Pod: "shop-db-2", Since: ruletest.Now().Add(-ago)}
		})
	}
	judge := func(c snapshot.Component) decision.Decision { return decision.InOrder(c, lastGoodRevision, rollback) }
	ruletest.Run(t, judge, []ruletest.Case{
		{
			Name:  "a moment of readiness is not enough",
			Given: onTrial(1).ReadyFor(0, 20*time.Second),
			Want:  "passed; recheck 1m40s",
		},
		{
			Name:  "two minutes are",
			Given: onTrial(1).ReadyFor(0, 2*time.Minute),
			Want:  "passed; record LastGood=* Rollback=none",
		},
		{
			Name:  "a crash loop is not good without autoRollback either",
			Given: ruletest.New().Replicas(1).Running().NewTemplate().Restarted(0).BetweenCrashes(0),
			Want:  "passed",
		},
		{
			Name:  "a relapse is dated",
			Given: onTrial(3).Crashing(2).ReadyFor(2, 3*time.Minute),
			Want:  "passed; record Rollback.Relapse.Pod=shop-db-2 Rollback.Relapse.Since=-3m0s; recheck 7m0s",
		},
		{
			Name:  "it keeps its date through a moment of readiness",
			Given: relapsed(5*time.Minute).ReadyFor(2, time.Second),
			Want:  "passed; recheck 1m59s",
		},
		{
			Name:  "it is over once the member has stayed ready",
			Given: relapsed(time.Hour).ReadyFor(2, 2*time.Minute),
			Want:  "passed; record Rollback.Relapse=none",
		},
		{
			Name:  "it fails the template at the deadline",
			Given: relapsed(10 * time.Minute).BetweenCrashes(2),
			Want:  "passed; record Rollback.Failed=* Rollback.Cause=container db of shop-db-2 keeps exiting, with code 1 Rollback.Relapse=none",
		},
	})
}
