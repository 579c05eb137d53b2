package patroni_test

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const waitForM0 = `FIRST 1 ("shop-postgres-0","shop-postgres-2")`

func (s *scene) wantSenderSettings(standbyNames, timeout any) {
	s.t.Helper()
	s.amend()
	if diff := cmp.Diff([]any{standbyNames, timeout}, []any{
		s.setting("postgresql", "parameters", "synchronous_standby_names"), s.setting("postgresql", "parameters", "wal_sender_timeout"),
	}); diff != "" {
		s.t.Error(diff)
	}
}

func TestASwitchoverIsPreparedAndUndone(t *testing.T) {
	for name, c := range map[string]struct {
		fixture      string
		change       func(*scene)
		standbyNames any
	}{
		"asynchronous": {restarted, func(*scene) {}, waitForM0},
		"synchronous":  {synchronous, func(*scene) {}, nil},
		"with a timeout in the spec": {restarted, func(s *scene) {
			s.Site = site(topology.Parameters{"postgresql.wal_sender_timeout": "5min"})
		}, waitForM0},
		"with values from patronictl": {restarted, func(s *scene) {
			s.overlay(configName, "config", `{"postgresql": {"parameters": {"wal_sender_timeout": 90000, "synchronous_standby_names": "dr"}}}`)
		}, waitForM0},
		"under a Patroni that erases the names": {restarted, func(s *scene) { s.publish(m2, `{"version": "3.2.2"}`) }, nil},
		"under one that keeps them again":       {restarted, func(s *scene) { s.publish(m2, `{"version": "3.3.10"}`) }, waitForM0},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, c.fixture)
			c.change(s)
			s.amend()
			before := s.object(configName).GetAnnotations()
			s.Switchover = ha.Move{From: m2, To: m0}
			s.wantSenderSettings(c.standbyNames, "3s")
			s.Switchover = ha.Move{}
			s.amend()
			if diff := cmp.Diff(before, s.object(configName).GetAnnotations()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTheNewPrimaryWaitsForNobody(t *testing.T) {
	for _, holder := range []string{"", m0} {
		s := load(t, restarted)
		s.Switchover = ha.Move{From: m2, To: m0}
		s.wantSenderSettings(waitForM0, "3s")
		s.annotate(lockName, "leader", holder)
		s.wantSenderSettings(nil, nil)
	}
}

func TestCommitsWaitWhilePatroniHoldsTheRequest(t *testing.T) {
	s := load(t, restarted)
	s.State = append(s.State, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name: failoverName, Annotations: map[string]string{"leader": m2, "member": m0},
	}})
	s.wantSenderSettings(nil, nil) // a person's request

	s.Switchover = ha.Move{From: m2, To: m0}
	s.wantSenderSettings(waitForM0, "3s")
	s.Switchover = ha.Move{}
	s.wantSenderSettings(waitForM0, "3s")

	s.erase(failoverName, "leader")
	s.erase(failoverName, "member")
	s.wantSenderSettings(nil, nil)
}

func TestTheCandidateLeadsOnlyOnceCommitsWaitForIt(t *testing.T) {
	found := func(inSync, canLead ha.Fact) map[string]ha.Report {
		return map[string]ha.Report{m2: {Role: ha.Primary, HasData: ha.Yes, Followers: map[string]ha.Report{
			m0: {Following: ha.Yes, InSync: ha.Yes}, m1: {Following: ha.Yes, InSync: inSync, CanLead: canLead},
		}}}
	}
	for name, c := range map[string]struct {
		fixture, version string
		reports          map[string]ha.Report
		want             ha.Fact
	}{
		"without a probe":                      {restarted, "3.0.2", nil, ha.No},
		"in sync":                              {restarted, "3.0.2", found(ha.Yes, ha.Unknown), ha.No},
		"in sync and synchronous":              {restarted, "3.0.2", found(ha.Yes, ha.Yes), ha.Yes},
		"in sync, where it cannot be made so":  {restarted, "3.2.2", found(ha.Yes, ha.Unknown), ha.Yes},
		"behind, where it cannot be made so":   {restarted, "3.2.2", found(ha.No, ha.Unknown), ha.No},
		"the standby of synchronous mode":      {synchronous, "4.1.0", found(ha.Yes, ha.Yes), ha.Yes},
		"that standby, when it is not in sync": {synchronous, "4.1.0", found(ha.No, ha.Unknown), ha.No},
	} {
		s := load(t, c.fixture)
		s.publish(m2, `{"version": "`+c.version+`"}`)
		s.Switchover, s.Reports = ha.Move{From: m2, To: m1}, c.reports
		if got := engine.Interpret(s.Evidence).Members[1].Report.CanLead; got != c.want {
			t.Errorf("%s: CanLead is %v, want %v", name, got, c.want)
		}
	}
}

func TestSwitchover(t *testing.T) {
	leads := primaryAt(1000, "streaming/async")
	for name, c := range map[string]struct {
		primary, successor http.HandlerFunc
		code               int // of the POST, if there is to be one
		decided            bool
	}{
		"done":                      {leads, replicaAt(2, 900, 1000), http.StatusOK, true},
		"refused":                   {leads, replicaAt(2, 1000), http.StatusPreconditionFailed, true},
		"with an unknown outcome":   {leads, replicaAt(2, 1000), http.StatusServiceUnavailable, false},
		"with a wrong password":     {leads, replicaAt(2, 1000), http.StatusUnauthorized, false},
		"to a stalled replica":      {leads, replicaAt(2, 999), 0, false},
		"to one that has no stream": {primaryAt(1000), replicaAt(2, 1000), 0, false},
		"to one that is down":       {leads, nil, 0, false},
		"repeated":                  {replicaAt(3, 1000), replicaAt(2, 1000), 0, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var posted atomic.Bool
			conn := serveAll(t, map[string]http.HandlerFunc{m0: c.successor, m2: func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet {
					c.primary(w, r)
					return
				}
				posted.Store(true)
				body, _ := io.ReadAll(r.Body)
				user, password, _ := r.BasicAuth()
				if diff := cmp.Diff([]string{
					"POST", "/switchover", "ballast", "shop-postgres-internal/api-password",
					`{"candidate":"shop-postgres-0","leader":"shop-postgres-2"}`,
				}, []string{r.Method, r.URL.Path, user, password, string(body)}); diff != "" {
					t.Error(diff)
				}
				w.WriteHeader(max(c.code, http.StatusOK))
			}})
			err := engine.Switchover(t.Context(), conn, plan.Call{Member: m2, Successor: m0})
			if (err == nil) != c.decided || posted.Load() != (c.code != 0) {
				t.Errorf("posted: %t, error: %v", posted.Load(), err)
			}
		})
	}
}
