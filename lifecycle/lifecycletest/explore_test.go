package lifecycletest_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
)

var (
	create = lifecycletest.Step{Name: "create", Do: func(env *lifecycletest.Env) error {
		return env.Client().Create(context.Background(), &Postgres{ObjectMeta: named("shop")})
	}}
	remove = lifecycletest.Step{Name: "delete", Do: func(env *lifecycletest.Env) error {
		return env.Client().Delete(context.Background(), &Postgres{ObjectMeta: named("shop")})
	}}
	addUnmanaged = lifecycletest.Step{Name: "add an unmanaged Secret", Do: func(env *lifecycletest.Env) error {
		return env.Client().Create(context.Background(), &corev1.Secret{ObjectMeta: named("unmanaged")})
	}}
	stall = lifecycletest.Step{Name: "let the replicas fall behind", Do: func(env *lifecycletest.Env) error {
		pg := env.System("default", "shop-pg")
		pg.Stall("shop-pg-1")
		pg.Stall("shop-pg-2")
		pg.Write(5)
		return nil
	}}
	sleep, wake = patchShop("sleep", `{"asleep":true}`), patchShop("wake", `{"asleep":false}`)
)

func handwrittenScenario(b bug, steps ...lifecycletest.Step) lifecycletest.Scenario {
	return lifecycletest.Scenario{
		Name: "shop", Options: lifecycletest.Options{Scheme: scheme}, Operator: handwrittenOperator(b),
		Setup: []lifecycletest.Step{addUnmanaged, create}, Steps: steps,
	}
}

// failureOf returns what f fails its test with, or "".
func failureOf(f func(lifecycletest.TB)) (failure string) {
	defer func() { failure, _ = recover().(string) }()
	f(fatal{})
	return ""
}

func explore(s lifecycletest.Scenario, search lifecycletest.Search) (failure string) {
	return failureOf(func(t lifecycletest.TB) { lifecycletest.Explore(t, s, search) })
}

var stories = map[string][]lifecycletest.Step{
	"nap": {sleep}, "sleep": {sleep, wake}, "behind": {stall, sleep, wake}, "delete": {remove}, "replace": {remove, create},
}

func TestTheHandwrittenOperatorIsRightWithoutABug(t *testing.T) {
	for name, steps := range stories {
		t.Run(name, func(t *testing.T) {
			if n := lifecycletest.Explore(t, handwrittenScenario("", steps...), lifecycletest.Search{}); n < 50 {
				t.Errorf("only %d schedules were tried", n)
			}
		})
	}
}

func TestEachBugIsCaughtByItsInvariant(t *testing.T) {
	const none = "without any fault"
	for _, test := range []struct {
		bug                     bug
		story, fault, invariant string
	}{
		{prunesClaimsOnStop, "sleep", none, "deleted data"},
		{startsAReplicaFirst, "sleep", none, "lost writes"},
		{restartsAllAtOnce, "sleep", none, "lost quorum"},
		{neverReportsAStop, "nap", none, "no verdict"},
		{stampsEveryReconcile, "sleep", none, "no rest"},
		{sweepsTheNamespace, "delete", none, "deleted a foreign object"},
		{tearsDownFromMemory, "delete", ":crash", "leaked"},
		{deletesByName, "replace", ":rewind", "deleted data"},
		{trustsAStaleLock, "behind", ":(crash-loop|lose-node)/", "lost writes"},
		{startsOnATimeout, "behind", ":crash-loop/shop-pg-0", "lost writes"},
		{ignoresDeletedPVCs, "nap", ":delete-pvc/shop-pg-0", "gave up the last good copy"},
		{swallowsErrors, "sleep", ":reject", "(no verdict|lost wake-up)"},
	} {
		t.Run(string(test.bug), func(t *testing.T) {
			failure := explore(handwrittenScenario(test.bug, stories[test.story]...), lifecycletest.Search{})
			if want := test.fault + `.*: at \S+, ` + test.invariant + ": "; !regexp.MustCompile(want).MatchString(failure) {
				t.Errorf("the failure does not match %q:\n%s", want, failure)
			}
		})
	}
}

func TestALostWakeUpShowsWithoutAStatus(t *testing.T) {
	s := handwrittenScenario(swallowsErrors, sleep)
	s.Operator = func(env *lifecycletest.Env) lifecycletest.Operator {
		o := handwrittenOperator(swallowsErrors)(env)
		o.Conditions = nil
		return o
	}
	if failure := explore(s, lifecycletest.Search{}); !strings.Contains(failure, "lost wake-up: ") {
		t.Errorf("the failure is:\n%s", failure)
	}
}

func TestAFailureIsShrunkAndCanBeReplayed(t *testing.T) {
	s := handwrittenScenario(tearsDownFromMemory, remove)
	failure := explore(s, lifecycletest.Search{Sample: 1, Combinations: 100})
	command := regexp.MustCompile(`(LIFECYCLETEST_REPLAY)='(shop@[^,']+)' go test`).FindStringSubmatch(failure)
	if command == nil || strings.Count(failure, "\n") > 30 {
		t.Fatalf("want a short trace and a replay of one fault:\n%s", failure)
	}
	headline, _, _ := strings.Cut(failure, "\n")
	for value, want := range map[string]string{command[2]: headline, "shop@0:typo": "is not REQUEST:FAULT", "shop@0:reject": "", "other@0:typo": ""} {
		t.Setenv(command[1], value)
		if got := explore(s, lifecycletest.Search{}); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("replaying %s gave %q, want %q", value, got, want)
		}
	}
}

func TestAScenarioThatCannotBeExploredSaysWhy(t *testing.T) {
	plays := 0
	for want, change := range map[string]func(*lifecycletest.Scenario){
		"needs an Operator and Steps": func(s *lifecycletest.Scenario) { s.Steps = nil },
		`the step "create" failed`:    func(s *lifecycletest.Scenario) { s.Steps = []lifecycletest.Step{create} },
		"not as hoped": func(s *lifecycletest.Scenario) {
			s.Check = func(*lifecycletest.Env) error { return errors.New("not as hoped") }
		},
		"panic: boom": func(s *lifecycletest.Scenario) { s.Check = func(*lifecycletest.Env) error { panic("boom") } },
		"sends different requests on each run": func(s *lifecycletest.Scenario) {
			s.Steps = []lifecycletest.Step{{Do: func(env *lifecycletest.Env) error {
				plays++
				return patchShop("", fmt.Sprintf(`{"asleep":%t}`, plays == 1)).Do(env)
			}}}
		},
	} {
		s := handwrittenScenario("", sleep)
		change(&s)
		if got := explore(s, lifecycletest.Search{}); !strings.Contains(got, want) {
			t.Errorf("the failure is %q, want one with %q", got, want)
		}
	}
}

func TestAScenarioThatGetsNowhereFailsUnlessItSaysSo(t *testing.T) {
	withhold := lifecycletest.Step{Name: "withhold the image", Do: func(env *lifecycletest.Env) error { env.WithholdImage("patroni:4"); return nil }}
	for _, test := range []struct {
		steps                    []lifecycletest.Step
		endsBlocked, startsNoPod bool
		want                     string
	}{
		{[]lifecycletest.Step{withhold, create}, false, false, "it ends Blocked, and Scenario.EndsBlocked is not set; Blocked is True (ImagePullFailed)"},
		{[]lifecycletest.Step{withhold, create}, true, false, "no pod ever starts"},
		{[]lifecycletest.Step{withhold, create}, true, true, ""},
		{[]lifecycletest.Step{withhold, create, sleep}, false, false, "no pod ever starts"},
		{[]lifecycletest.Step{create}, true, false, "no owner ends Blocked"},
	} {
		got := explore(lifecycletest.Scenario{
			Options: lifecycletest.Options{Scheme: scheme}, Operator: operator, Steps: test.steps,
			EndsBlocked: test.endsBlocked, StartsNoPod: test.startsNoPod,
		}, lifecycletest.Search{Sample: 1})
		if !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("the failure is %q, want %q", got, test.want)
		}
	}
}
