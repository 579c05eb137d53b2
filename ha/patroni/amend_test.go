package patroni_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// amend applies what Amend returns, and lists it as Kind/name. It requires that Amend leaves its
// input alone, and has nothing to add afterwards.
func (s *scene) amend() (written []string) {
	s.t.Helper()
	snapshot := func() string {
		text, err := json.Marshal(s.State)
		must(s.t, err)
		return string(text)
	}
	id := func(o plan.Object) string { return o.GetObjectKind().GroupVersionKind().Kind + "/" + o.GetName() }

	before := snapshot()
	changed := engine.Amend(s.Evidence)
	if snapshot() != before {
		s.t.Error("Amend modified its input")
	}
	for _, o := range changed {
		s.State = append(slices.DeleteFunc(s.State, func(old plan.Object) bool { return id(old) == id(o) }), o)
		written = append(written, id(o))
	}
	if again := engine.Amend(s.Evidence); len(again) > 0 {
		s.t.Errorf("Amend does not settle: %v", again)
	}
	return written
}

func (s *scene) wantWrites(want ...string) {
	s.t.Helper()
	if got := s.amend(); !slices.Equal(got, want) {
		s.t.Errorf("Amend wrote %v, want %v", got, want)
	}
}

// setting returns the value at a path of the dynamic configuration, or nil.
func (s *scene) setting(path ...string) (value any) {
	s.t.Helper()
	must(s.t, json.Unmarshal([]byte(s.object(configName).GetAnnotations()["config"]), &value))
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

func TestAmendLeavesSettledClustersAlone(t *testing.T) {
	for _, name := range []string{fresh, restarted, synchronous} {
		s := load(t, name)
		s.DataID = engine.Interpret(s.Evidence).DataID
		s.wantWrites()

		respaced := strings.ReplaceAll(s.object(configName).GetAnnotations()["config"], ",", ", ")
		s.annotate(configName, "config", respaced)
		s.wantWrites()
	}
}

func TestAmendConfiguresANewCluster(t *testing.T) {
	s := &scene{t: t, Evidence: ha.Evidence{Site: site(nil)}}
	s.wantWrites("ConfigMap/" + configName)
	if slots := s.setting("slots"); slots != nil {
		t.Errorf("the slots are %v before the first lock, so adding them cannot wake the primary", slots)
	}

	// Between these two writes, Patroni writes back the configuration that it started with.
	captured := load(t, fresh)
	s.DataID = engine.Interpret(captured.Evidence).DataID
	s.annotate(configName, "initialize", s.DataID)
	s.wantWrites()
	s.State = append(s.State, captured.object(lockName))
	s.wantWrites("ConfigMap/" + configName)

	got := s.object(configName)
	if diff := cmp.Diff(captured.object(configName).GetAnnotations(), got.GetAnnotations()) +
		cmp.Diff(captured.object(configName).GetLabels(), got.GetLabels()) + cmp.Diff("prod", got.GetNamespace()); diff != "" {
		t.Error(diff)
	}

	s = &scene{t: t, Evidence: ha.Evidence{Site: site(topology.Parameters{"dcs": "endpoints"})}}
	s.wantWrites("Service/"+configName, "Endpoints/"+configName)
}

func TestDataHasItsSlotsWithoutALock(t *testing.T) {
	for _, lost := range [][]string{{lockName}, {lockName, configName}} {
		s := load(t, restarted)
		want := s.setting("slots")
		s.DataID = engine.Interpret(s.Evidence).DataID
		s.State = slices.DeleteFunc(s.State, func(o plan.Object) bool { return slices.Contains(lost, o.GetName()) })
		s.amend()
		if got := s.setting("slots"); got == nil || !cmp.Equal(want, got) {
			t.Errorf("without %v the slots are %v, want %v", lost, got, want)
		}
	}
}

func TestAmendOwnsOnlyWhatTheSpecSets(t *testing.T) {
	s := load(t, restarted)
	s.overlay(configName, "config", `{"ttl": 99, "failsafe_mode": true, "postgresql": {"parameters": {"jit": "off"}}}`)
	s.Site = site(topology.Parameters{"postgresql.Auto_Explain.log_analyze": "on", "postgresql.password_encryption": "md5"})
	s.Site.Members = 4
	s.wantWrites("ConfigMap/" + configName)
	check := func(parameters map[string]any, fourthSlot any) {
		t.Helper()
		if diff := cmp.Diff([]any{30.0, true, parameters, fourthSlot}, []any{
			s.setting("ttl"), s.setting("failsafe_mode"), s.setting("postgresql", "parameters"), s.setting("slots", "shop_postgres_3"),
		}); diff != "" {
			t.Error(diff)
		}
	}
	check(map[string]any{"jit": "off", "auto_explain.log_analyze": "on", "password_encryption": "md5", "max_slot_wal_keep_size": "256MB"},
		map[string]any{"type": "physical"})

	s.Site = site(nil)
	s.Site.Component.Storage = new(resource.MustParse("100Gi"))
	s.wantWrites("ConfigMap/" + configName)
	check(map[string]any{"jit": "off", "password_encryption": "scram-sha-256", "max_slot_wal_keep_size": "25600MB"}, nil)
}

func TestAmendReplacesAConfigurationThatIsNoObject(t *testing.T) {
	for _, text := range []string{"", "null", "[1]", "{", `{"slots": 1, "postgresql": null}`} {
		s := load(t, fresh)
		want := s.setting()
		s.annotate(configName, "config", text)
		s.amend()
		if diff := cmp.Diff(want, s.setting()); diff != "" {
			t.Errorf("from %q:\n%s", text, diff)
		}
	}
}

func TestAmendKeepsTheInitializeKeyTrue(t *testing.T) {
	const absent = "absent"
	for name, c := range map[string]struct {
		key, dataID string
		pods        bool
		want        string
	}{
		"lost while data exists":            {absent, "42", true, "42"},
		"claimed for initdb while it does":  {"", "42", true, "42"},
		"naming other data":                 {"7", "42", false, "7"},
		"claimed by a member that may live": {"", "", true, ""},
		"claimed by a member that is gone":  {"", "", false, absent},
		"set, with no pods and no record":   {"7", "", false, "7"},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, fresh)
			s.DataID = c.dataID
			if s.annotate(configName, "initialize", c.key); c.key == absent {
				s.erase(configName, "initialize")
			}
			if !c.pods {
				s.Pods = nil
			}
			s.amend()
			got, ok := s.object(configName).GetAnnotations()["initialize"]
			if !ok {
				got = absent
			}
			if got != c.want {
				t.Errorf("the key is %q, want %q", got, c.want)
			}
		})
	}
}

func TestAmendLetsTheChosenMemberLead(t *testing.T) {
	s := load(t, restarted)
	s.Pods, s.Chosen = nil, m0
	s.overlay(configName, "config", `{"pause": true}`)
	s.wantWrites("ConfigMap/"+configName, "ConfigMap/"+failoverName)
	if g := engine.Interpret(s.Evidence); g.LastLeader != "" || g.Initialized != ha.Yes || s.setting("pause") != nil {
		t.Errorf("the group is %+v, and pause is %v", g, s.setting("pause"))
	}

	// What is left of a switchover would limit the race, or put it off.
	s.annotate(failoverName, "leader", m2)
	s.annotate(failoverName, "scheduled_at", "2100-01-01T00:00:00+00:00")
	s.wantWrites("ConfigMap/" + failoverName)
	if diff := cmp.Diff(map[string]string{"member": m0}, s.object(failoverName).GetAnnotations()); diff != "" {
		t.Error(diff)
	}

	// Patroni's answer stands.
	s.annotate(lockName, "leader", m0)
	s.erase(failoverName, "member")
	s.annotate(configName, "history", `[[1,10,"r","t","shop-postgres-0"]]`)
	s.wantWrites()
}

func TestALoneMemberWaitsForNoStandby(t *testing.T) {
	for members, want := range map[int32]string{1: `"synchronous_mode":false`, 2: `"synchronous_mode":true`} {
		site := ha.Site{Cluster: "shop", Members: members, Component: topology.Component{Name: "pg", Parameters: topology.Parameters{"synchronous_mode": "true"}}}
		if got := patroni.Engine(patroni.Options{}).Amend(ha.Evidence{Site: site})[0].GetAnnotations()["config"]; !strings.Contains(got, want) {
			t.Errorf("with %d members, the settings are %s", members, got)
		}
	}
}

func TestFailsafeMode(t *testing.T) {
	for _, c := range []struct {
		revision   int
		parameters topology.Parameters
		want       any
	}{
		{0, nil, nil},
		{1, topology.Parameters{"failsafe_mode": "on"}, true},
		{2, nil, true},
		{2, topology.Parameters{"failsafe_mode": "false"}, false},
	} {
		s := load(t, restarted)
		s.Site = site(c.parameters)
		s.Site.PresetRevision = c.revision
		if s.amend(); s.setting("failsafe_mode") != c.want || faults(s.Site) != nil {
			t.Errorf("with %+v it is %v, and the errors are %v", c, s.setting("failsafe_mode"), faults(s.Site))
		}
	}
}

func TestOptionsForACloneAreKept(t *testing.T) {
	for options, want := range map[string]any{
		`{"max-rate": "9M"}`: map[string]any{"max-rate": "9M", "checkpoint": "fast"},
		`["verbose"]`:        []any{"verbose"},
	} {
		s := load(t, restarted)
		s.Site.PresetRevision = 2
		s.overlay(configName, "config", `{"postgresql": {"basebackup": `+options+`}}`)
		s.amend()
		if diff := cmp.Diff(want, s.setting("postgresql", "basebackup")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestRevision1ClonesAtOnceToo(t *testing.T) {
	s := load(t, restarted)
	all := s.Pods
	for _, pods := range [][]*corev1.Pod{all[1:], all} {
		s.Pods = pods
		if s.amend(); s.setting("postgresql", "basebackup", "checkpoint") != "fast" {
			t.Errorf("with %d pods, the settings are %v", len(pods), s.setting())
		}
	}
}

func TestAStoppedClusterForgetsItsMembersAddresses(t *testing.T) {
	s := load(t, restarted)
	want := s.object(lockName).GetAnnotations()
	s.annotate(lockName, "failsafe", `{"shop-postgres-0":"http://10.78.2.3:8008/patroni"}`)
	s.wantWrites()
	s.Pods = nil
	s.wantWrites("ConfigMap/" + lockName)
	if diff := cmp.Diff(want, s.object(lockName).GetAnnotations()); diff != "" {
		t.Error(diff)
	}
}

func TestAStopAdmitsNoLagUntilTheStart(t *testing.T) {
	for _, own := range []bool{false, true} {
		s := load(t, restarted)
		s.Site.Component.OwnTemplate = own
		s.overlay(configName, "config", `{"maximum_lag_on_failover": 4096}`)
		s.amend()
		before := s.object(configName).GetAnnotations()
		s.Stopping = true
		s.wantWrites("ConfigMap/" + configName)
		if got := fmt.Sprint(s.setting("maximum_lag_on_failover")); got != "0" {
			t.Errorf("with ownTemplate %t, the limit is %s", own, got)
		}
		s.wantWrites()
		s.Stopping = false
		s.amend()
		if diff := cmp.Diff(before, s.object(configName).GetAnnotations()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTheMarkerBeginsWithAnEditAndFollowsEachLaterOne(t *testing.T) {
	s := load(t, restarted)
	marker := func() any { return s.setting("postgresql", "parameters", "ballast.parameters") }
	s.Site, s.Unconfirmed = site(topology.Parameters{"ttl": "30"}), true // the default, so nothing else changes
	s.wantWrites("ConfigMap/" + configName)
	first := marker()
	s.Site, s.Unconfirmed = site(nil), false
	if s.wantWrites("ConfigMap/" + configName); first == nil || marker() == nil || marker() == first {
		t.Errorf("the marker went from %v to %v", first, marker())
	}
}

func TestOnlyANewClusterBecomesAStandby(t *testing.T) {
	standby := site(topology.Parameters{"standby_cluster.host": "far.example.com"})
	s := load(t, restarted)
	s.Site = standby
	s.wantWrites()

	s = &scene{t: t, Evidence: ha.Evidence{Site: standby}}
	s.amend()
	s.annotate(configName, "initialize", "7")
	if s.wantWrites(); engine.Interpret(s.Evidence).StandbyOf != "far.example.com" {
		t.Errorf("the settings are %v", s.setting())
	}
	for _, s.Site = range []ha.Site{site(nil), standby} {
		if s.amend(); s.setting("standby_cluster") != nil {
			t.Errorf("after its promotion, it is a standby of %v", s.setting("standby_cluster"))
		}
	}
}
