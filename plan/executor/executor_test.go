package executor_test

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// calls returns a plan with one call to an engine in each of the given stages, about m0, m1 and so on.
func calls(stages ...int) plan.Plan {
	var p plan.Plan
	for i, stage := range stages {
		member := fmt.Sprint("m", i)
		p.Actions = append(p.Actions, plan.Action{
			Stage: stage, Verb: plan.Switchover, Target: ref("Pod", member), Call: &plan.Call{Member: member},
		})
	}
	return p
}

// summary gives one word for each outcome.
func summary(outcomes []executor.Outcome) string {
	var words []string
	for _, o := range outcomes {
		switch {
		case o.Applied && o.Err == nil:
			words = append(words, "applied")
		case o.Applied:
			words = append(words, "both")
		case o.Err != nil:
			words = append(words, "failed")
		default:
			words = append(words, "untried")
		}
	}
	return strings.Join(words, " ")
}

func TestAnEmptyPlanNeedsNothing(t *testing.T) {
	if outcomes, err := (executor.Executor{}).Apply(t.Context(), plan.Plan{}); len(outcomes) > 0 || err != nil {
		t.Errorf("Apply() = %v, %v; want nothing", outcomes, err)
	}
}

func TestAFailureEndsThePlanButNotItsStage(t *testing.T) {
	for _, parallelism := range []int{0, 1, 2} {
		causes := map[string]error{"m1": errors.New("no answer"), "m3": errors.New("no lock")}
		e := executor.Executor{Parallelism: parallelism, Call: func(ctx context.Context, a plan.Action) error {
			return errors.Join(causes[a.Call.Member], ctx.Err())
		}}
		p := calls(0, 3, 3, 3, 3, 4)
		outcomes, err := e.Apply(t.Context(), p)

		if got, want := summary(outcomes), "applied failed applied failed applied untried"; got != want {
			t.Errorf("parallelism %d: outcomes are %q, want %q", parallelism, got, want)
		}
		for i, o := range outcomes {
			if o.Action.Target != p.Actions[i].Target {
				t.Errorf("parallelism %d: outcome %d is about %s", parallelism, i, o.Action.Target)
			}
		}
		want := "switchover Pod/m1: no answer\nswitchover Pod/m3: no lock"
		if !errors.Is(err, causes["m1"]) || !errors.Is(err, causes["m3"]) || err.Error() != want {
			t.Errorf("parallelism %d: error is %q, want %q with both causes", parallelism, err, want)
		}
	}
}

func TestAStageRunsAtOnceUpToTheLimit(t *testing.T) {
	for parallelism, want := range map[int][]int32{
		0:  {8, 2, 1},
		-1: {8, 2, 1},
		4:  {4, 4, 2, 1},
		20: {10, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			var running atomic.Int32
			release := make(chan struct{})
			e := executor.Executor{Parallelism: parallelism, Call: func(context.Context, plan.Action) error {
				running.Add(1)
				<-release
				return nil
			}}
			go func() {
				if _, err := e.Apply(t.Context(), calls(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1)); err != nil {
					t.Error(err)
				}
			}()

			var waves []int32
			for synctest.Wait(); running.Load() > 0; synctest.Wait() {
				wave := running.Swap(0)
				waves = append(waves, wave)
				for range wave {
					release <- struct{}{}
				}
			}
			if diff := cmp.Diff(want, waves); diff != "" {
				t.Errorf("parallelism %d: actions under way at once (-want +got):\n%s", parallelism, diff)
			}
		})
	}
}

func TestParallelismOneKeepsTheOrderAndTheGoroutine(t *testing.T) {
	var order []string
	e := executor.Executor{Parallelism: 1, Call: func(_ context.Context, a plan.Action) error {
		order = append(order, a.Call.Member)
		if !strings.Contains(string(debug.Stack()), "testing.tRunner") {
			return errors.New("called on another goroutine")
		}
		return nil
	}}
	if _, err := e.Apply(t.Context(), calls(0, 0, 0, 1, 1)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"m0", "m1", "m2", "m3", "m4"}, order); diff != "" {
		t.Errorf("order (-want +got):\n%s", diff)
	}
}

func TestNoStageBeginsAfterCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	e := executor.Executor{Call: func(context.Context, plan.Action) error { cancel(); return nil }}
	outcomes, err := e.Apply(ctx, calls(0, 1))
	if got := summary(outcomes); got != "applied untried" || !errors.Is(err, context.Canceled) {
		t.Errorf("Apply() = %q, %v; want the first stage only, and the cancellation", got, err)
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if r := recover(); !strings.Contains(fmt.Sprint(r), "a bug in the engine") {
			t.Errorf("recovered %v, want the engine's panic", r)
		}
	}()
	e := executor.Executor{Call: func(context.Context, plan.Action) error { panic("a bug in the engine") }}
	_, _ = e.Apply(t.Context(), calls(0, 0))
}

func TestACallGoesToTheEngineWhateverItsVerb(t *testing.T) {
	var got []plan.Verb
	e := executor.Executor{Call: func(_ context.Context, a plan.Action) error { got = append(got, a.Verb); return nil }}
	p := calls(0, 1)
	p.Actions[0].Verb, p.Actions[1].Verb = "Join", plan.Delete
	if _, err := e.Apply(t.Context(), p); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]plan.Verb{"Join", plan.Delete}, got); diff != "" {
		t.Errorf("calls (-want +got):\n%s", diff)
	}
}

func TestOneSenselessActionRefusesThePlan(t *testing.T) {
	for want, bad := range map[string]plan.Action{
		`unknown verb "Shred"`:      {Verb: "Shred", Target: ref("Pod", "a")},
		`unknown verb ""`:           {Target: ref("Pod", "a")},
		`unknown verb "Switchover"`: {Verb: plan.Switchover, Target: ref("Pod", "a")},
		"has no Call":               {Verb: plan.Switchover, Call: &plan.Call{}},
		"has no object":             {Verb: plan.Update, Target: ref("Secret", "a")},
		"has no patch":              {Verb: plan.Patch, Target: ref("Pod", "a")},
		"not for a *v1.ConfigMap":   {Verb: plan.Create, Object: configMap("a"), Generate: []string{"password"}},
		"a kind and a name":         {Verb: plan.Delete, Target: ref("Pod", "")},
		"needs an API version":      {Verb: plan.Delete, Target: plan.Ref{Kind: "Pod", Name: "a"}},
		"must be a named pod":       {Verb: plan.Evict, Target: ref("Service", "a")},
		"stage -1 follows stage 0":  {Stage: -1, Verb: plan.Delete, Target: ref("Pod", "a")},
	} {
		c := cluster().Build()
		good := plan.Action{Verb: plan.Create, Object: configMap("good")}
		outcomes, err := executor.Executor{Client: c}.Apply(t.Context(), plan.Plan{Actions: []plan.Action{good, bad}})
		if err == nil || !strings.Contains(err.Error(), want) || executor.IsStale(err) {
			t.Errorf("error is %v, want %q", err, want)
		}
		if got := summary(outcomes); got != "untried failed" || exists(t, c, configMap("good")) {
			t.Errorf("%s: outcomes are %q, want nothing applied", want, got)
		}
	}

	_, err := apply(t, nil, plan.Action{Verb: plan.Create, Object: configMap("a")})
	if err == nil || !strings.Contains(err.Error(), "has no Client") {
		t.Errorf("without a client, the error is %v", err)
	}
}
