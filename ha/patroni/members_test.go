package patroni_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
)

func TestSettledClustersLeaveNoDoubt(t *testing.T) {
	for name, want := range map[string]struct {
		lastLeader, dataID string
		epoch, timeline    int64
		m0CanLead          ha.Fact
	}{
		fresh:       {"", "7723147100581900315", 0, 1, ha.Yes},
		restarted:   {m2, "7723147100581900315", 2, 2, ha.Yes},
		synchronous: {m2, "7723147594002739222", 2, 2, ha.No},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, name)
			g := patroni.Members(s.Pods, s.State)
			if primary, _ := g.Primary(); primary.Name != m2 || len(g.Ask) > 0 {
				t.Errorf("the primary is %q, and Ask is %v", primary.Name, g.Ask)
			}
			if g.LastLeader != want.lastLeader || g.Epoch != want.epoch || g.DataID != want.dataID || g.Initialized != ha.Yes {
				t.Errorf("got %+v, want %+v", g, want)
			}
			var got []ha.Report
			for _, m := range g.Members {
				got = append(got, m.Report)
			}
			if diff := cmp.Diff([]ha.Report{
				{Role: ha.Replica, HasData: ha.Yes, CanLead: want.m0CanLead, Following: ha.Yes, Lag: new(int64), Epoch: want.timeline},
				{Role: ha.Replica, HasData: ha.Yes, CanLead: ha.Yes, Following: ha.Yes, Lag: new(int64), Epoch: want.timeline},
				{Role: ha.Primary, HasData: ha.Yes, CanLead: ha.Yes, Epoch: want.timeline},
			}, got); diff != "" {
				t.Error(diff)
			}

			slices.Reverse(s.Pods)
			slices.Reverse(s.State)
			if diff := cmp.Diff(g, patroni.Members(s.Pods, s.State)); diff != "" {
				t.Errorf("the order of the objects matters:\n%s", diff)
			}
		})
	}
}

func TestReplicas(t *testing.T) {
	const position = 268436016 // every member's, in the fixture
	replica := func(canLead, following ha.Fact, lag *int64, timeline int64) ha.Report {
		return ha.Report{Role: ha.Replica, HasData: ha.Yes, CanLead: canLead, Following: following, Lag: lag, Epoch: timeline}
	}
	empty := ha.Report{HasData: ha.No, CanLead: ha.No, Following: ha.No}
	for name, c := range map[string]struct {
		status string
		want   ha.Report
		doubt  bool
	}{
		"a little behind":      {`{"xlog_location": 268436000}`, replica(ha.Yes, ha.Unknown, new(int64(16)), 2), true},
		"a little ahead":       {`{"xlog_location": 268436100}`, replica(ha.Yes, ha.Yes, new(int64), 2), true},
		"far behind":           {`{"xlog_location": 16}`, replica(ha.No, ha.Unknown, new(int64(position-16)), 2), true},
		"on an older timeline": {`{"timeline": 1}`, replica(ha.Yes, ha.Unknown, nil, 1), true},
		"without a position":   {`{"xlog_location": null}`, replica(ha.Yes, ha.Unknown, nil, 2), true},
		"not streaming, by a version that would say so": {
			`{"version": "3.3.0"}`, replica(ha.Yes, ha.Unknown, nil, 2), true,
		},
		"starting":                    {`{"state": "starting"}`, replica(ha.Unknown, ha.No, nil, 2), false},
		"tagged nofailover":           {`{"tags": {"nofailover": true}}`, replica(ha.No, ha.Yes, new(int64), 2), false},
		"of priority 0":               {`{"tags": {"failover_priority": 0}}`, replica(ha.No, ha.Yes, new(int64), 2), false},
		"empty":                       {`{"role": "uninitialized", "state": "stopped"}`, empty, false},
		"cloning":                     {`{"state": "creating replica"}`, ha.Report{HasData: ha.No, Copying: true, CanLead: ha.No, Following: ha.No}, false},
		"demoted":                     {`{"role": "demoted", "state": "stopped"}`, ha.Report{HasData: ha.Yes, Following: ha.No, Epoch: 2}, false},
		"yet to publish its demotion": {`{"role": "master"}`, ha.Report{Role: ha.Primary, HasData: ha.Yes, CanLead: ha.Yes, Epoch: 2}, true},
		"unreadable":                  {`{"timeline": "two"}`, ha.Report{}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, restarted)
			s.publish(m0, c.status)
			g := engine.Interpret(s.Evidence)
			if diff := cmp.Diff(c.want, g.Members[0].Report); diff != "" {
				t.Error(diff)
			}
			if slices.Equal(g.Ask, []string{m2}) != c.doubt {
				t.Errorf("Ask is %v", g.Ask)
			}
		})
	}
}

func TestThePrimaryHasTheLastWordOnItsReplicas(t *testing.T) {
	answer := func(followers map[string]ha.Report) ha.Report {
		return ha.Report{Role: ha.Primary, HasData: ha.Yes, Followers: followers}
	}
	for name, c := range map[string]struct {
		answer ha.Report
		want   []ha.Fact // of m0, which is in doubt, and of m1, which is not
	}{
		"it names the one in doubt": {answer(map[string]ha.Report{m0: {Following: ha.Yes}}), []ha.Fact{ha.Yes, ha.No}},
		"it names nobody":           {answer(map[string]ha.Report{}), []ha.Fact{ha.No, ha.No}},
		"it does not answer":        {ha.Report{Err: "timeout"}, []ha.Fact{ha.Unknown, ha.Yes}},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, restarted)
			s.publish(m0, `{"timeline": 1}`)
			s.Reports = map[string]ha.Report{m2: c.answer}
			g := engine.Interpret(s.Evidence)
			if got := []ha.Fact{g.Members[0].Report.Following, g.Members[1].Report.Following}; !slices.Equal(got, c.want) {
				t.Errorf("following: %v, want %v", got, c.want)
			}
			if primary, ok := g.Primary(); !ok || primary.Report.Err != c.answer.Err || !slices.Equal(g.Ask, []string{m2}) {
				t.Errorf("the primary is %+v, and Ask is %v", primary, g.Ask)
			}
		})
	}
}

func TestAProbeOverridesWhatAReplicaHasPublished(t *testing.T) {
	live := ha.Report{Role: ha.Replica, Serving: ha.Yes, HasData: ha.Yes, Following: ha.Yes, InSync: ha.Yes, Lag: new(int64), Epoch: 2}
	for name, c := range map[string]struct {
		published string
		found     ha.Report
		caughtUp  bool
	}{
		"it has caught up since":   {`{"xlog_location": 16}`, live, true},
		"it has been cloned since": {`{"state": "creating replica"}`, live, true},
		"it has stalled since":     {`{}`, ha.Report{Role: ha.Replica, Serving: ha.Yes, Following: ha.No, InSync: ha.No}, false},
		"it cannot be asked":       {`{}`, ha.Report{Err: "timeout"}, false},
	} {
		s := load(t, restarted)
		s.publish(m0, c.published)
		s.Reports = map[string]ha.Report{m2: {Role: ha.Primary, Followers: map[string]ha.Report{m0: c.found}}}
		if m := engine.Interpret(s.Evidence).Members[0]; m.CaughtUp() != c.caughtUp || m.Report.Err != c.found.Err || m.Report.Copying {
			t.Errorf("%s: got %+v", name, m.Report)
		}
	}
}

func TestAReplicaThatIsNotReadyMayServe(t *testing.T) {
	s := load(t, restarted)
	s.Pods[0].Status.Conditions = nil
	if g := engine.Interpret(s.Evidence); !slices.Equal(g.Ask, []string{m2}) || g.Members[0].Up() {
		t.Errorf("got %+v", g)
	}
	s.Reports = map[string]ha.Report{m2: {Role: ha.Primary, Followers: map[string]ha.Report{m0: {Role: ha.Replica, Serving: ha.Yes}}}}
	if m := engine.Interpret(s.Evidence).Members[0]; !m.Up() {
		t.Errorf("got %+v", m)
	}
}

func TestAPauseNamesItsRemedy(t *testing.T) {
	for pause, want := range map[string]string{"true": "patronictl resume", `"on"`: "patronictl resume", "false": "", "null": ""} {
		s := load(t, restarted)
		s.overlay(configName, "config", `{"pause": `+pause+`}`)
		if got := patroni.Members(nil, s.State).Resume; got != want {
			t.Errorf("with %s, Resume is %q", pause, got)
		}
	}
}

func TestWhoLeads(t *testing.T) {
	for name, c := range map[string]struct {
		change     func(*scene)
		now, start string
	}{
		"a dead primary still claims to": {func(s *scene) { s.publish(m0, `{"role": "master"}`) }, m2, m2},
		"the holder is being promoted":   {func(s *scene) { s.publish(m2, `{"role": "promoted"}`) }, "", m2},
		"the holder's server is down":    {func(s *scene) { s.publish(m2, `{"state": "crashed"}`) }, "", m2},
		"the lock is older than the pod": {func(s *scene) {
			s.Pods[2].CreationTimestamp = metav1.NewTime(s.Pods[2].CreationTimestamp.Add(time.Hour))
		}, "", m2},
		"the holder says otherwise when asked": {func(s *scene) {
			s.Reports = map[string]ha.Report{m2: {Role: ha.Replica, HasData: ha.Yes}}
		}, "", m2},
		"there is no state":     {func(s *scene) { s.State = nil }, "", "remembered"},
		"after an unclean stop": {func(s *scene) { s.Pods = nil; s.annotate(lockName, "leader", m1) }, "", m1},
		"after a clean stop":    {func(s *scene) { s.Pods = nil; s.erase(lockName, "leader") }, "", m2},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, restarted)
			c.change(s)
			g := engine.Interpret(s.Evidence)
			now, _ := g.Primary()
			if start, _ := g.LastPrimary("remembered", 1); now.Name != c.now || start != c.start {
				t.Errorf("%q leads and %q starts first, want %q and %q", now.Name, start, c.now, c.start)
			}
		})
	}
}

func TestAPendingRestartIsReported(t *testing.T) {
	s := load(t, restarted)
	s.publish(m0, `{"pending_restart": true}`)
	s.publish(m2, `{"pending_restart": true}`)
	s.Reports = map[string]ha.Report{m2: {Role: ha.Primary, HasData: ha.Yes}} // it has restarted since
	for _, m := range engine.Interpret(s.Evidence).Members {
		if m.Report.NeedsRestart != (m.Name == m0) {
			t.Errorf("%s: %+v", m.Name, m.Report)
		}
	}
}

func TestHistory(t *testing.T) {
	for history, want := range map[string]struct {
		leader string
		epoch  int64
	}{
		`[[1,10,"r","t","a"],[2,20,"r","t","b"]]`: {"b", 3},
		`[[1,10,"r","t","a"],[2,20,"r"]]`:         {"", 3},
		`[]`:                                      {},
		`[[]]`:                                    {},
		`{`:                                       {},
	} {
		s := load(t, restarted)
		s.annotate(configName, "history", history)
		if g := patroni.Members(nil, s.State); g.LastLeader != want.leader || g.Epoch != want.epoch {
			t.Errorf("%s: got %q and %d, want %v", history, g.LastLeader, g.Epoch, want)
		}
	}
}

func TestABootstrapInProgressIsNotData(t *testing.T) {
	s := load(t, fresh)
	s.annotate(configName, "initialize", "")
	if g := patroni.Members(s.Pods, s.State); g.Initialized != ha.No || g.DataID != "" {
		t.Errorf("got %+v", g)
	}
}

// Under Endpoints the lock is named after the scope, so it can look like any other state object.
func TestAScopeThatEndsInConfig(t *testing.T) {
	s := load(t, synchronous)
	s.object(configName).SetName("shop-config-config")
	s.object("shop-postgres").SetName("shop-config")
	if g := patroni.Members(s.Pods, s.State); g.Lock.Holder != m2 || g.Initialized != ha.Yes {
		t.Errorf("got %+v", g)
	}
}
