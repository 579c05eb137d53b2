package lifecycle_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
)

var updatePlans = flag.Bool("update", false, "write the golden plans under testdata")

// script is a file under testdata. The README there gives the format.
type script struct {
	name, path, text string
	// header is the text before the first step.
	header                          string
	variants, given, steps, changes []string
	endsBlocked                     bool
}

func scripts(t *testing.T) (all []script) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		s := script{name: strings.TrimSuffix(filepath.Base(path), ".txt"), path: path, text: string(text)}
		s.header, _, _ = strings.Cut(s.text, "\n> ")
		for line := range strings.Lines(s.text) {
			switch word, rest, _ := strings.Cut(strings.TrimRight(line, "\n"), " "); word {
			case "variants:":
				s.variants = strings.Fields(rest)
			case "given:":
				s.given = append(s.given, rest)
			case "meanwhile:":
				s.changes = append(s.changes, rest)
			case "ends:":
				s.endsBlocked = rest == "blocked"
			case ">":
				s.steps = append(s.steps, rest)
			}
		}
		if len(s.variants) == 0 || len(s.steps) == 0 {
			t.Fatalf("%s needs variants and a step", path)
		}
		all = append(all, s)
	}
	return all
}

// play runs the script's first variant, and calls before ahead of each step.
func (s script) play(t *testing.T, seed uint64, operator func(*lifecycletest.Env) lifecycletest.Operator, before func(step string)) {
	p := person{lifecycletest.New(t, lifecycletest.Options{Scheme: scenarioScheme, Nodes: 4, Seed: seed}), s.variants[0], operator}
	p.Start(operator(p.Env))
	for i, line := range slices.Concat(s.given, s.steps) {
		if i >= len(s.given) {
			before(line)
		}
		if err := p.do(line); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		p.Settle()
	}
}

func TestThePlansOfAWholeLifeAndOfEachOperation(t *testing.T) {
	for _, s := range scripts(t) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			var texts []string
			onPlan := func(_ client.Object, p plan.Plan) {
				if text := p.String(); len(texts) > 0 && text != texts[len(texts)-1] {
					texts = append(texts, text)
				}
			}
			s.play(t, 0, func(env *lifecycletest.Env) lifecycletest.Operator {
				return lifecycletest.For(desiredOf, statusOf, reconciler.Options{Planner: plannerFor(env), OnPlan: onPlan})
			}, func(step string) { texts = append(texts, "\n> "+step+"\n") })

			got := s.header + strings.Join(texts, "")
			if *updatePlans {
				if err := os.WriteFile(s.path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(strings.Split(s.text, "\n"), strings.Split(got, "\n")); diff != "" {
				t.Errorf("%s (-want +got; write it with -update):\n%s", s.path, diff)
			}
		})
	}
}

// The scripts supply the observations: each is planned from again, in another order.
func TestPlanningChangesNoInputAndHeedsNoOrder(t *testing.T) {
	for i, s := range scripts(t) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			random, plans := rand.New(rand.NewPCG(uint64(i), 0)), 0
			s.play(t, uint64(i), func(env *lifecycletest.Env) lifecycletest.Operator {
				planner := plannerFor(env)
				observer, err := reconciler.New(env.Client(), reconciler.Options{Planner: planner, LiveReader: env.Client(), Now: env.Now})
				if err != nil {
					t.Fatal(err)
				}
				return lifecycletest.For(desiredOf, statusOf, reconciler.Options{Planner: planner, OnPlan: func(owner client.Object, _ plan.Plan) {
					want := lifecycle.Desired{Spec: owner.(*Database).Spec}
					if seen, err := observer.Observe(context.Background(), owner, want); err == nil { // if not, the owner has changed
						expectPure(t, planner, want, seen, random)
						plans++
					}
				}})
			}, func(string) {})
			if plans == 0 {
				t.Error("nothing was planned")
			}
		})
	}
}

func expectPure(t *testing.T, planner lifecycle.Planner, want lifecycle.Desired, seen lifecycle.Observed, random *rand.Rand) {
	slices.SortFunc(seen.Objects, func(a, b plan.Object) int { return strings.Compare(string(a.GetUID()), string(b.GetUID())) })
	inputs := func() string {
		return asJSON(t, want.Spec, seen.Owner, seen.Objects, seen.Reports) + fmt.Sprint(len(seen.Read))
	}
	before := inputs()
	first := planner.Plan(want, seen)
	if diff := cmp.Diff(before, inputs()); diff != "" {
		t.Fatalf("planning changed its inputs:\n%s", diff)
	}
	random.Shuffle(len(seen.Objects), func(i, j int) { seen.Objects[i], seen.Objects[j] = seen.Objects[j], seen.Objects[i] })
	if second := planner.Plan(want, seen); asJSON(t, first) != asJSON(t, second) {
		t.Fatalf("one order gave\n%s\nand another\n%s", first, second)
	}
}

func asJSON(t *testing.T, values ...any) string {
	data, err := json.Marshal(values)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
