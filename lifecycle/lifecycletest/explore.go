package lifecycletest

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"
)

// Scenario is a sequence of steps that can be run many times, each time in a new Env. Several Envs
// run concurrently, so its functions must be deterministic and must not share mutable state.
type Scenario struct {
	_ [0]func()

	// Name distinguishes the scenarios of one test.
	Name    string
	Options Options
	// Operator returns the operator for an Env.
	Operator func(*Env) Operator
	// Setup runs without faults, and then Steps runs with them. The Env settles after each step.
	Setup, Steps []Step
	// Changes are additional faults: edits that a user may make at any moment. They must not leave
	// the cluster blocked. A change that returns an error is considered badly timed, and is skipped.
	Changes []Step
	// Check, if set, runs last, after every fault has healed and the Env has settled.
	Check func(*Env) error
	// EndsBlocked says that an owner is meant to be Blocked at the end, and StartsNoPod that no member is meant
	// to run at any time. Otherwise, either fails the run without faults.
	EndsBlocked, StartsNoPod bool
}

// Step is something that a user does. If it returns an error, it is retried once after all faults
// have healed.
type Step struct {
	_ [0]func()

	Name string
	Do   func(*Env) error
}

// Search says how much to explore. The zero value tries every single fault.
type Search struct {
	_ [0]func()

	// Sample, if positive, tries only that many of the single faults. Those at a switchover, or at the
	// deletion of a pod or a PVC, come first, for up to half of the sample.
	Sample int
	// Combinations is how many schedules of two to four faults are tried after the single faults.
	Combinations int
	// Seed determines the sample and the combinations.
	Seed uint64
}

// replayVariable is the environment variable that selects a single schedule of one scenario to run.
const replayVariable = "LIFECYCLETEST_REPLAY"

// Explore runs a scenario without faults, and then once for each fault at each of the operator's
// requests. It returns how many distinct schedules of faults it has tried.
//
// It fails the test at the first schedule that breaks an invariant. The failure shows the schedule
// reduced to the faults that are needed, a trace, and the command that replays it. docs/testing.md
// lists the faults and the invariants.
func Explore(t TB, s Scenario, search Search) (schedules int) {
	t.Helper()
	if s.Operator == nil || len(s.Steps) == 0 {
		t.Fatalf("a Scenario needs an Operator and Steps")
	}
	x := explorer{Scenario: s}
	clean := x.play(nil)
	if clean.failure != "" {
		t.Fatalf("%s fails without any fault: %s", x.title(), clean.describe(shortTrace))
	}
	if again := x.play(nil); !slices.Equal(clean.points, again.points) {
		t.Fatalf("%s sends different requests on each run, so a schedule cannot be replayed", x.title())
	}
	x.faults = clean.catalogue()
	if value := os.Getenv(replayVariable); value != "" {
		return x.replay(t, value)
	}

	runs, failed := x.playAll(x.choose(clean.points, search))
	if failed != nil {
		failed = x.shrink(failed)
		t.Fatalf("%s, with the faults %s: %s\nto replay it with the whole trace:\n  %s='%s@%s' go test%s",
			x.title(), failed.fired, failed.describe(shortTrace), replayVariable, s.Name, failed.fired, runFlag(t))
	}
	return runs
}

// explorer runs one scenario.
type explorer struct {
	Scenario
	faults []fault
}

func (x *explorer) title() string { return strings.TrimSpace("the scenario " + x.Name) }

// choose returns the single faults in their order, and then the combinations.
func (x *explorer) choose(points []point, search Search) []schedule {
	var singles []injection
	for at, p := range points {
		for i := range x.faults {
			if p.writes || x.faults[i].atReads {
				singles = append(singles, injection{at, &x.faults[i]})
			}
		}
	}
	random := rand.New(rand.NewPCG(search.Seed, 0))
	picks := random.Perm(len(singles))
	if search.Sample > 0 {
		risky := lo.Filter(picks, func(i, _ int) bool { return points[singles[i].at].disrupts })
		picks = lo.Uniq(slices.Concat(risky[:min(search.Sample/2, len(risky))], picks))
		picks = picks[:min(search.Sample, len(picks))]
	}
	var all []schedule
	for _, i := range slices.Sorted(slices.Values(picks)) {
		all = append(all, schedule{singles[i]})
	}
	if len(singles) == 0 {
		return nil
	}
	for range search.Combinations {
		var s schedule
		for range 2 + random.IntN(3) {
			s = append(s, singles[random.IntN(len(singles))])
		}
		slices.SortStableFunc(s, func(a, b injection) int { return cmp.Compare(a.at, b.at) })
		all = append(all, slices.CompactFunc(s, func(a, b injection) bool { return a.at == b.at }))
	}
	return all
}

// playAll runs the schedules concurrently. It counts them by the faults that actually fired,
// because an earlier fault may end a run before a later one is reached. It returns the failure that
// comes first in the list, regardless of which is found first.
func (x *explorer) playAll(all []schedule) (distinct int, failed *run) {
	var (
		next    atomic.Int64
		workers sync.WaitGroup
		mu      sync.Mutex
		seen    = map[string]bool{}
		first   = len(all)
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(all); i = int(next.Add(1)) - 1 {
				r := x.play(all[i])
				mu.Lock()
				if len(r.fired) > 0 {
					seen[r.fired.String()] = true
				}
				if r.failure != "" && i < first {
					first, failed = i, r
					next.Store(int64(len(all)))
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return len(seen), failed
}

// shrink removes each fault that is not needed to reproduce the failure.
func (x *explorer) shrink(failed *run) *run {
	for i := range failed.fired {
		if r := x.play(slices.Delete(slices.Clone(failed.fired), i, i+1)); r.failure != "" {
			return x.shrink(r)
		}
	}
	return failed
}

func (x *explorer) replay(t TB, value string) (schedules int) {
	t.Helper()
	text, ours := strings.CutPrefix(value, x.Name+"@")
	if !ours {
		return 0
	}
	s, err := parseSchedule(text, x.faults)
	if err != nil {
		t.Fatalf("%s: %v", replayVariable, err)
	}
	if r := x.play(s); r.failure != "" {
		t.Fatalf("%s, with the faults %s: %s", x.title(), r.fired, r.describe(math.MaxInt))
	}
	return 1
}

// runFlag returns the arguments that make go test run only this test.
func runFlag(t TB) string {
	if named, ok := t.(interface{ Name() string }); ok {
		return fmt.Sprintf(" -run '^%s$'", strings.ReplaceAll(named.Name(), "/", "$/^"))
	}
	return ""
}
