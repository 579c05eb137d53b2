package lifecycletest_test

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
)

func operator(env *lifecycletest.Env) lifecycletest.Operator {
	planner := lifecycle.Planner{Engines: []ha.Engine{env.Simulate(patroni.Engine(patroni.Options{}))}}
	return lifecycletest.For(desired, status, reconciler.Options{Planner: planner})
}

func patchShop(name, patch string) lifecycletest.Step {
	return lifecycletest.Step{Name: name, Do: func(env *lifecycletest.Env) error {
		shop := &Postgres{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}}
		return env.Client().Patch(context.Background(), shop, client.RawPatch(types.MergePatchType, []byte(patch)))
	}}
}

func TestSleepAndWakeUnderFaults(t *testing.T) {
	sleep, wake := patchShop("sleep", `{"asleep":true}`), patchShop("wake", `{"asleep":false}`)
	n := lifecycletest.Explore(t, lifecycletest.Scenario{
		Options:  lifecycletest.Options{Scheme: scheme},
		Operator: operator,
		Setup:    []lifecycletest.Step{create},
		Steps:    []lifecycletest.Step{sleep, wake},
		Changes:  []lifecycletest.Step{wake},
	}, lifecycletest.Search{Sample: 20, Combinations: 5})
	t.Logf("%d schedules", n)
}

func TestTheGuideShowsOnlyWhatRuns(t *testing.T) {
	read := func(paths ...string) (all string) {
		for _, path := range paths {
			text, err := os.ReadFile(path)
			must(t, err)
			all += string(text)
		}
		return all
	}
	guide, code := read("../../docs/testing.md"), read("for_test.go", "guide_test.go", "handwritten_test.go", "own_test.go")
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(guide, -1)
	if len(blocks) == 0 {
		t.Fatal("the guide has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(code, block[1]) {
			t.Errorf("no test has this code of the guide:\n%s", block[1])
		}
	}
	if failure := explore(handwrittenScenario(tearsDownFromMemory, remove), lifecycletest.Search{}); failure == "" || !strings.Contains(guide, failure) {
		t.Errorf("the guide does not show this failure:\n%s", failure)
	}
}
