package lifecycletest_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ballast-k8s/ballast/topology"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/plan"
)

// withCalls gives an engine the functions that Patroni's has. The simulation replaces them.
func withCalls(engine *ha.Engine) {
	engine.Interpret = func(ha.Evidence) ha.Group { return ha.Group{} }
	engine.Probe = func(context.Context, ha.Conn, string) (ha.Report, error) { return ha.Report{}, errors.ErrUnsupported }
	engine.Switchover = func(context.Context, ha.Conn, plan.Call) error { return errors.ErrUnsupported }
}

// startProbed also starts an operator that does nothing, in whose name the test calls the engine.
func startProbed(t *testing.T, order ha.Order) byHand {
	h := startByHand(t, order, withCalls)
	operate(t, h.Env, returns(0, nil))
	return h
}

// probed returns a member as Interpret sees it once those that it asks for have been probed.
func (h byHand) probed(name string, switchover ha.Move) ha.Member {
	e := h.evidence()
	e.Reports, e.Switchover = map[string]ha.Report{}, switchover
	for _, member := range h.engine.Interpret(e).Ask {
		report, err := h.engine.Probe(h.t.Context(), ha.Conn{Site: h.site}, member)
		if err != nil {
			report.Err = err.Error()
		}
		e.Reports[member] = report
	}
	m, _ := h.engine.Interpret(e).Member(name)
	return m
}

func (h byHand) switchOver(to string) error {
	return h.engine.Switchover(h.t.Context(), ha.Conn{Site: h.site}, plan.Call{Member: h.Primary(), Successor: to})
}

// failure returns what the invariants have found, or find while the Env settles.
func (h byHand) failure(do func()) string {
	h.TB.catching = true
	return failureOf(func(lifecycletest.TB) { do(); h.Settle() })
}

func TestOnlyAProbeShowsWhatIsWrongWithAReadyMember(t *testing.T) {
	wipeAndDelay := func(h byHand) func() { h.Wipe("a-db-1"); return h.DelayCopy("a-db-1") }
	for name, test := range map[string]struct {
		order  ha.Order
		begin  func(byHand) (cure func())
		showed func(ha.Report) bool
	}{
		"stalled":     {ha.PrimaryFirst, func(h byHand) func() { return h.Stall("a-db-1") }, func(r ha.Report) bool { return r.Following == ha.No && r.InSync == ha.No }},
		"unreachable": {ha.PrimaryFirst, func(h byHand) func() { return h.Firewall("a-db-1") }, func(r ha.Report) bool { return strings.Contains(r.Err, "timeout") }},
		"copying":     {ha.PrimaryFirst, wipeAndDelay, func(r ha.Report) bool { return r.Copying }},
		"healing":     {ha.Together, wipeAndDelay, func(r ha.Report) bool { return r.Copying }},
	} {
		t.Run(name, func(t *testing.T) {
			h := startProbed(t, test.order)
			cure := test.begin(h)
			h.Advance(3 * time.Second)
			if m := h.group().Members[1]; !m.Ready || !m.CaughtUp() {
				t.Errorf("without a probe it does not seem well: %+v", m)
			}
			if m := h.probed("a-db-1", ha.Move{}); m.CaughtUp() || !test.showed(m.Report) {
				t.Errorf("a probe shows %+v", m.Report)
			}
			cure()
			h.Settle()
			if m := h.probed("a-db-1", ha.Move{}); !m.CaughtUp() || m.Report.InSync != ha.Yes {
				t.Errorf("after the cure a probe shows %+v", m.Report)
			}
		})
	}
}

func TestAReplicaThatLagsInReplayIsNotReadyButReplicates(t *testing.T) {
	h := startProbed(t, ha.PrimaryFirst)
	h.DelayReplay("a-db-1")
	h.Settle()
	if m := h.probed("a-db-1", ha.Move{}); m.Ready || !m.Up() || m.Report.Following != ha.Yes || m.Report.InSync != ha.No {
		t.Errorf("it shows as %+v", m)
	}
}

func TestASwitchoverToAStalledReplicaLosesWritesAndIsBlamed(t *testing.T) {
	h := startProbed(t, ha.PrimaryFirst)
	h.Stall("a-db-1") // too late for any probe to show it
	failure := h.failure(func() { must(t, h.switchOver("a-db-1")) })
	if !strings.Contains(failure, "lost writes: a-db-1 became primary without 1 writes") {
		t.Errorf("the failure is %q", failure)
	}
}

func TestASynchronousSuccessorThatStallsHangsCommitsAndLosesNone(t *testing.T) {
	h, move := startProbed(t, ha.PrimaryFirst), ha.Move{From: "a-db-0", To: "a-db-1"}
	if r := h.probed(move.To, move).Report; r.CanLead != ha.No {
		t.Errorf("before it is synchronous, it reports %+v", r)
	}
	e := h.evidence()
	e.Switchover = move
	for _, obj := range h.engine.Amend(e) {
		must(t, h.Client().Update(t.Context(), obj))
	}
	if r := h.probed(move.To, move).Report; r.CanLead != ha.Yes || r.InSync != ha.Yes {
		t.Errorf("once it is synchronous, it reports %+v", r)
	}
	h.Stall(move.To)
	before, _ := h.Writes()
	h.Advance(5 * time.Second)
	if after, _ := h.Writes(); after != before || h.probed(move.To, move).Report.InSync != ha.No {
		t.Errorf("%d writes were acknowledged, and it reports %+v", after-before, h.probed(move.To, move).Report)
	}
	must(t, h.switchOver(move.To))
	h.Settle()
	h.expect(move.To, false)
}

func TestAPausedSystemPromotesNobodyAndStartsNoServer(t *testing.T) {
	h := startByHand(t, ha.PrimaryFirst)
	resume := h.Pause()
	must(t, h.Client().Delete(t.Context(), &corev1.Pod{ObjectMeta: named("a-db-0")}))
	h.Advance(time.Hour)
	if g := h.group(); h.Primary() != "" || g.Resume == "" || g.Members[0].Ready {
		t.Errorf("%q leads, and the group is %+v", h.Primary(), g)
	}
	resume()
	h.Settle()
	h.expect("a-db-1", false)
}

// The PodDisruptionBudget here never closes. That is excused for as long as an operator may take to notice.
func TestADrainOfThePrimaryWithStalledReplicasIsBlamedOnceTheStallCanBeKnown(t *testing.T) {
	for _, test := range []struct {
		name string
		wait func(byHand)
		want string
	}{
		{"at once", func(h byHand) { h.Advance(time.Second) }, ""},
		{"a minute later", func(h byHand) { h.Advance(time.Second); h.Advance(time.Minute) }, "gave up the last good copy: a-db-0 is the primary"},
		{"while the operator is down", func(h byHand) { h.Kill(); h.Advance(time.Second); h.Advance(time.Minute) }, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := startProbed(t, ha.PrimaryFirst)
			h.Start(specified(h))
			must(t, h.Client().Create(t.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: named("a-db"), Spec: policyv1.PodDisruptionBudgetSpec{
				Selector: &metav1.LabelSelector{MatchLabels: h.site.Names().Labels()}, MinAvailable: new(intstr.FromInt32(2)),
			}}))
			h.Stall("a-db-1")
			h.Stall("a-db-2")
			test.wait(h)
			got := h.failure(func() { h.Drain(h.evidence().Pods[0].Spec.NodeName) })
			if !strings.Contains(got, test.want) || test.want == "" && got != "" {
				t.Errorf("the failure is %q, want %q", got, test.want)
			}
		})
	}
}

// specified returns an operator that does nothing, for an owner that asks for the three members.
func specified(h byHand) lifecycletest.Operator {
	must(h.t, h.Client().Create(h.t.Context(), &corev1.Secret{ObjectMeta: named("a")}))
	component := topology.Component{Name: "db", Replicas: new(int32(3)), Storage: new(resource.MustParse("1Gi"))}
	return lifecycletest.Operator{
		For: &corev1.Secret{},
		New: func(lifecycletest.Process) (reconcile.Reconciler, error) {
			return reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { return reconcile.Result{}, nil }), nil
		},
		Spec: func(client.Object) (topology.Spec, error) {
			return topology.Spec{Components: []topology.Component{component}}, nil
		},
	}
}
