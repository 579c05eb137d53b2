package minio_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/minio"
)

// verdicts gives a word for each member.
func verdicts(g ha.Group) string {
	var words []string
	for _, m := range g.Members {
		switch {
		case !m.Up():
			words = append(words, "down")
		case m.Report.Copying:
			words = append(words, "copying")
		case m.Report.Err != "":
			words = append(words, "unknown")
		default:
			words = append(words, "good")
		}
	}
	return strings.Join(words, " ")
}

func TestWhichMembersAreGoodCopies(t *testing.T) {
	// with replaces the second member.
	with := func(second *server, servers []*server) []*server {
		servers[1] = second
		return servers
	}
	for name, c := range map[string]struct {
		servers   []*server
		want, err string
	}{
		"one":                        {servers: agreeing(ok), want: "good"},
		"two":                        {servers: agreeing(ok, ok), want: "good good"},
		"three":                      {servers: agreeing(ok, ok, ok), want: "good good good"},
		"empty, and not yet healing": {servers: agreeing(ok, offline, ok, ok, ok, ok), want: "good copying good good good good"},
		"just formatted":             {servers: agreeing(ok, formatted, ok, ok), want: "good copying good good"},
		"healing":                    {servers: agreeing(ok, healing, ok, ok), want: "good copying good good"},
		"one of two is healing":      {servers: agreeing(healing, ok), want: "copying good"},
		"healed":                     {servers: agreeing(ok, healed, ok, ok), want: "good good good good"},
		"only its peers saw it heal": {servers: with(&server{drives: []string{ok, ok, ok}}, agreeing(ok, healing, ok)), want: "good copying good"},
		"no read quorum":             {servers: with(&server{noQuorum: true}, agreeing(ok, offline, ok)), want: "good down good"},
		"its peers do not see it yet": {
			with(&server{drives: []string{ok, ok, ok}}, agreeing(ok, offline, ok)), "good unknown good", "store-minio-0 does not see its drive",
		},
		"out of reach":         {with(nil, agreeing(ok, ok, ok)), "good unknown good", "connection refused"},
		"frozen":               {with(&server{frozen: true}, agreeing(ok, ok, ok)), "good unknown good", "deadline exceeded"},
		"a garbled answer":     {with(&server{garbled: "<html>"}, agreeing(ok, ok)), "good unknown", `answered 200 "<html>"`},
		"an answer of nothing": {with(&server{garbled: "{}"}, agreeing(ok, ok)), "good unknown", "lists no drive of its own"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := observe(t.Context(), connect(c.servers...))
				if got := verdicts(g); got != c.want || c.err != "" && !strings.Contains(g.Members[1].Report.Err, c.err) {
					t.Errorf("got %s, want %s and the error %q: %+v", got, c.want, c.err, g.Members)
				}
			})
		})
	}
}

func TestAMemberIsUnconfirmedUntilTheOthersHaveTriedItsDrive(t *testing.T) {
	for _, c := range []struct {
		drives   []string
		readyFor time.Duration
		want     string
	}{
		{[]string{ok, ok, ok, ok}, 14 * time.Second, "unknown good good good"},
		{[]string{ok, ok, ok, ok}, 15 * time.Second, "good good good good"},
		{[]string{healing, ok, ok, ok}, time.Second, "copying good good good"},
		{[]string{ok}, time.Second, "good"},
	} {
		conn := connect(agreeing(c.drives...)...)
		conn.Pods[0].Status.Conditions[0].LastTransitionTime = metav1.NewTime(now.Add(-c.readyFor))
		if got := verdicts(observe(t.Context(), conn)); got != c.want {
			t.Errorf("%v, ready for %v: got %s, want %s", c.drives, c.readyFor, got, c.want)
		}
	}
}

func TestWithoutTheAdminAPINoDriveMayBeHealing(t *testing.T) {
	for name, c := range map[string]struct {
		drives   []string
		readyFor time.Duration
		want     string
	}{
		"settled":            {[]string{ok, ok, ok, ok}, time.Hour, "good good good good"},
		"none can be spared": {[]string{ok, ok}, time.Hour, "good good"},
		"healing":            {[]string{ok, healing, ok, ok}, time.Hour, "unknown good unknown unknown"},
		"just started":       {[]string{ok, offline, ok, ok, ok, ok}, 15 * time.Second, "good unknown good good good good"},
	} {
		for _, cause := range []string{"refuses the credentials in the Secret store-minio-credentials", "the Secret is gone"} {
			servers := agreeing(c.drives...)
			for _, s := range servers {
				s.noRoot = true
			}
			conn := connect(servers...)
			if cause == "the Secret is gone" {
				conn.Secret = func(context.Context, string, string) (string, error) { return "", errors.New(cause) }
			}
			conn.Pods[1].Status.Conditions[0].LastTransitionTime = metav1.NewTime(now.Add(-c.readyFor))
			g := observe(t.Context(), conn)
			if got := verdicts(g); got != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
			for _, m := range g.Members {
				if m.Report.Err != "" && !strings.Contains(m.Report.Err, cause) {
					t.Errorf("%s: %q does not say %q", name, m.Report.Err, cause)
				}
			}
		}
	}
}

func TestEveryRunningMemberIsAsked(t *testing.T) {
	c := connect(agreeing(ok, ok, ok, ok)...)
	c.Pods[1].Status.Conditions = nil
	c.Pods[2].Status.Phase = corev1.PodPending
	c.Pods[3].DeletionTimestamp = &metav1.Time{Time: now}
	if diff := cmp.Diff([]string{"store-minio-0", "store-minio-1"}, observe(t.Context(), c).Ask); diff != "" {
		t.Error(diff)
	}
}

func TestTheDataIsNamedAfterItsFirstDrive(t *testing.T) {
	ephemeral := connect(agreeing(ok, ok)...)
	ephemeral.Site.Component.Storage = nil
	for name, c := range map[string]struct {
		conn ha.Conn
		want string
	}{
		"one drive":              {connect(agreeing(ok)...), "uuid-0"},
		"a replaced first drive": {connect(agreeing(healing, ok, ok)...), "uuid-0"},
		"no first drive":         {connect(agreeing(offline, ok, ok)...), ""},
		"no volumes":             {ephemeral, ""},
	} {
		if g := observe(t.Context(), c.conn); g.DataID != c.want || g.Initialized != ha.Unknown {
			t.Errorf("%s: got %q and initialized %v, want %q and unknown", name, g.DataID, g.Initialized, c.want)
		}
	}
}

func TestAPodsCredentialsAreReadOnce(t *testing.T) {
	engine, c, reads := minio.Engine(minio.Options{}), connect(agreeing(ok)...), 0
	c.Secret = func(_ context.Context, _, key string) (string, error) {
		reads++
		return key, nil
	}
	for i, want := range []int{2, 2, 4} {
		if i == 2 {
			c.Pods[0].UID = "another"
		}
		if r, err := engine.Probe(t.Context(), c, "store-minio-0"); err != nil || r.HasData != ha.Yes || reads != want {
			t.Errorf("probe %d: got %+v and %v after %d reads, want %d", i, r, err, reads, want)
		}
	}
}
