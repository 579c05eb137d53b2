package track

import (
	"testing"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ruletest"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func TestComponent(t *testing.T) {
	restored := func(in *snapshot.Input) { in.Owner.UID = "later" }
	busy := func(e *record.Component) {
		e.Step.Reason, e.Rebuild.Member, e.Switchover.From = plan.ScaleIn, "shop-db-1", "shop-db-0"
	}
	cannotTell := func(g *ha.Group) { g.Initialized = ha.Unknown }
	autoRollback := func(spec *topology.Spec) { spec.AutoRollback = true }
	newCommand := func(c *topology.Component) { c.Command = []string{"new"} }
	saved := func() *ruletest.Scene {
		s := ruletest.Healthy().Spec(autoRollback).DB(newCommand)
		return s.Entry(func(e *record.Component) { *e = Component(s.Component()).Edited(*e) }).NewTemplate()
	}
	ruletest.Run(t, Component, []ruletest.Case{
		{
			Name:  "a settled component has no news",
			Given: ruletest.Healthy(),
			Want:  "passed",
		},
		{
			Name:  "a failover",
			Given: ruletest.Healthy().Primary(2),
			Want:  "passed; record Memo.Primary=shop-db-2",
		},
		{
			Name:  "a surplus pod that became the primary is a member",
			Given: ruletest.Healthy().Restarted(3).Primary(3),
			Want:  "passed; record Memo.Primary=shop-db-3 Memo.Members=4",
		},
		{
			Name:  "someone else has scaled it to zero",
			Given: ruletest.Healthy().Range(0, 0),
			Want:  "passed; record Memo.Down=true",
		},
		{
			Name:  "a restore ends what was about the old pods",
			Given: ruletest.Healthy().Entry(busy).Observed(restored),
			Want:  "passed; record Step=none Switchover=none Rebuild=none",
		},
		{
			Name:  "an engine that cannot tell an empty member has its PVCs recorded",
			Given: ruletest.New().Replicas(1).Running().Group(cannotTell),
			Want:  "passed; record PVCUIDs=map[data-shop-db-0:data-shop-db-0]",
		},
		{
			Name:  "a hook that is added later is not due",
			Given: ruletest.Healthy().Hook(topology.AfterCreate),
			Want:  "passed",
		},
		{
			Name:  "a revision is not known good while one member lacks it",
			Given: ruletest.Healthy().NewTemplate().Restarted(1, 2),
			Want:  "passed",
		},
		{
			Name:  "it is once every member is ready on it",
			Given: ruletest.Healthy().NewTemplate().Restarted(0, 1, 2),
			Want:  "passed; record LastGood=*",
		},
		{
			Name:  "the template that works is saved before it is overwritten",
			Given: ruletest.Healthy().Spec(autoRollback).DB(newCommand),
			Want:  "passed; record Rollback.Template=*",
		},
		{
			Name:  "a member that is only starting fails no revision",
			Given: saved().Restarted(2).Starting(2),
			Want:  "passed",
		},
		{
			Name:  "one that is down at the deadline does",
			Given: saved().Restarted(2).Crashing(2),
			Want:  "passed; record Rollback.Failed=* Rollback.Cause=container db of shop-db-2 keeps exiting, with code 1",
		},
		{
			Name:  "a doubt of the engine's asks for a probe",
			Given: ruletest.Healthy().Group(func(g *ha.Group) { g.Ask = []string{"shop-db-0"} }),
			Want:  "passed; need Probe Pod/shop-db-0; recheck 10s",
		},
	})
}
