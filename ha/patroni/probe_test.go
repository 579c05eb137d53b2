package patroni_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast-k8s/ballast/ha"
)

// serveAll returns a connection to the members that have a handler. The others refuse it.
func serveAll(t *testing.T, handlers map[string]http.HandlerFunc) ha.Conn {
	t.Helper()
	s, servers := load(t, fresh), map[string]string{}
	for i, pod := range s.Pods {
		pod.Status.PodIP = fmt.Sprintf("2001:db8::%d", i)
		if handler := handlers[pod.Name]; handler != nil {
			server := httptest.NewServer(handler)
			t.Cleanup(server.Close)
			servers["["+pod.Status.PodIP+"]:8008"] = server.Listener.Addr().String()
		}
	}
	return ha.Conn{
		Site: s.Site, Pods: s.Pods,
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if servers[address] == "" {
				return nil, errors.New("refused")
			}
			return new(net.Dialer).DialContext(ctx, network, servers[address])
		},
		Secret: func(_ context.Context, name, key string) (string, error) { return name + "/" + key, nil },
	}
}

// primaryAt answers as a primary on timeline 2, with one stream to m0 for each "state/sync_state".
func primaryAt(position int, streams ...string) http.HandlerFunc {
	var rows []string
	for _, stream := range streams {
		state, sync, _ := strings.Cut(stream, "/")
		rows = append(rows, fmt.Sprintf(`{"application_name": %q, "state": %q, "sync_state": %q}`, m0, state, sync))
	}
	return answer(http.StatusOK, fmt.Sprintf(`{"state": "running", "role": "master", "timeline": 2, "xlog": {"location": %d}, "replication": [%s]}`,
		position, strings.Join(rows, ",")))
}

// replicaAt answers as a replica that has received each position in turn, stays at the last, and replays nothing.
func replicaAt(timeline int, positions ...int) http.HandlerFunc {
	var asked atomic.Int32
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"state": "running", "role": "replica", "timeline": %d, "xlog": {"received_location": %d, "replayed_location": 1}}`,
			timeline, positions[min(int(asked.Add(1)), len(positions))-1])
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestProbeComparesEachReplicaWithThePrimary(t *testing.T) {
	replica := func(following, inSync, canLead ha.Fact, lag *int64, timeline int64) ha.Report {
		return ha.Report{Role: ha.Replica, Serving: ha.Yes, HasData: ha.Yes, Following: following, InSync: inSync, CanLead: canLead, Lag: lag, Epoch: timeline}
	}
	streaming, down := primaryAt(1000, "streaming/async"), ha.Report{Following: ha.No, InSync: ha.No}
	for name, c := range map[string]struct {
		primary, replica http.HandlerFunc
		want             ha.Report
	}{
		"level":                   {streaming, replicaAt(2, 1000), replica(ha.Yes, ha.Yes, ha.Unknown, new(int64), 2)},
		"catching up":             {primaryAt(1000, "catchup/async"), replicaAt(2, 10, 10, 1200), replica(ha.Yes, ha.Yes, ha.Unknown, new(int64), 2)},
		"lagging":                 {streaming, replicaAt(2, 10, 20), replica(ha.Yes, ha.No, ha.Unknown, new(int64(980)), 2)},
		"stalled one byte behind": {streaming, replicaAt(2, 999), replica(ha.No, ha.No, ha.Unknown, new(int64(1)), 2)},
		"diverged":                {streaming, replicaAt(1, 2000), replica(ha.No, ha.No, ha.Unknown, nil, 1)},
		"synchronous": {
			primaryAt(1000, "streaming/sync", "streaming/potential"), replicaAt(2, 1000), replica(ha.Yes, ha.Yes, ha.Yes, new(int64), 2),
		},
		"synchronous and stalled":          {primaryAt(1000, "streaming/sync"), replicaAt(2, 999), replica(ha.No, ha.No, ha.Unknown, new(int64(1)), 2)},
		"level without a stream":           {primaryAt(1000), replicaAt(2, 1000), replica(ha.No, ha.No, ha.Unknown, nil, 2)},
		"with a stream that has not begun": {primaryAt(1000, "startup/async"), replicaAt(2, 1000), replica(ha.No, ha.No, ha.Unknown, nil, 2)},
		"unreachable with a stream":        {streaming, nil, ha.Report{Err: "probe shop-postgres-0: refused"}},
		"down":                             {primaryAt(1000), nil, down},
		"on a dead node":                   {primaryAt(1000), hang, down},
		"cloning": {
			primaryAt(1000), answer(http.StatusOK, `{"state": "creating replica", "role": "uninitialized"}`),
			ha.Report{Serving: ha.No, HasData: ha.No, Copying: true, Following: ha.No, InSync: ha.No},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := serveAll(t, map[string]http.HandlerFunc{m2: c.primary, m0: c.replica})
			conn.Secret = nil // a probe must do without
			got, err := engine.Probe(t.Context(), conn, m2)
			must(t, err)
			if diff := cmp.Diff(map[string]ha.Report{m0: c.want, m1: down}, got.Followers); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAHealthyClusterIsAskedOnce(t *testing.T) {
	for file, syncStandby := range map[string]ha.Fact{"v3.0-primary-answer.json": ha.Unknown, "v4.1-primary-answer.json": ha.Yes} {
		var asked atomic.Int32
		counted := func(handler http.HandlerFunc) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				if asked.Add(1); r.Method != http.MethodGet || r.URL.Path != "/patroni" {
					t.Errorf("got %s %s", r.Method, r.URL)
				}
				handler(w, r)
			}
		}
		replica := counted(replicaAt(2, 268436016))
		got, err := engine.Probe(t.Context(), serveAll(t, map[string]http.HandlerFunc{
			m0: replica, m1: replica, m2: counted(answer(http.StatusOK, string(read(t, file)))),
		}), m2)
		must(t, err)
		follower := func(canLead ha.Fact) ha.Report {
			return ha.Report{Role: ha.Replica, Serving: ha.Yes, HasData: ha.Yes, CanLead: canLead, Following: ha.Yes, InSync: ha.Yes, Lag: new(int64), Epoch: 2}
		}
		want := ha.Report{
			Role: ha.Primary, Serving: ha.Yes, HasData: ha.Yes, CanLead: ha.Yes, Epoch: 2, Version: "15",
			Followers: map[string]ha.Report{m0: follower(ha.Unknown), m1: follower(syncStandby)},
		}
		if diff := cmp.Diff(want, got); diff != "" || asked.Load() != 3 {
			t.Errorf("%s, after %d requests:\n%s", file, asked.Load(), diff)
		}
	}
}

func TestOneAnswerDoesNotShowAStall(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var asked atomic.Int32
	got, err := engine.Probe(ctx, serveAll(t, map[string]http.HandlerFunc{
		m2: primaryAt(1000, "streaming/async"),
		m0: func(w http.ResponseWriter, r *http.Request) {
			if asked.Add(1) > 1 {
				cancel()
				hang(w, r)
			}
			replicaAt(2, 10)(w, r)
		},
	}), m2)
	if must(t, err); got.Followers[m0].Following != ha.Unknown || got.Followers[m0].InSync != ha.No {
		t.Errorf("got %+v", got.Followers[m0])
	}
}

func TestProbeOfAMemberThatIsNotThePrimary(t *testing.T) {
	for body, want := range map[string]ha.Report{
		`{"state": "unknown", "role": "master"}`:                 {Serving: ha.No, HasData: ha.Yes},
		`{"state": "stopped", "role": "uninitialized"}`:          {Serving: ha.No, HasData: ha.No, CanLead: ha.No, Following: ha.No},
		`{"state": "running", "role": "replica", "timeline": 2}`: {Role: ha.Replica, Serving: ha.Yes, HasData: ha.Yes, CanLead: ha.Yes, Epoch: 2},
	} {
		got, err := engine.Probe(t.Context(), serve(t, answer(http.StatusOK, body)), m2)
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", body, diff)
		}
	}
}

func TestAdviceOnASlotThatNobodyReplaces(t *testing.T) {
	for _, c := range []struct {
		server  int
		patroni string
		advised bool
	}{{180001, "4.1.0", true}, {180001, "4.0.7", true}, {180001, "4.1.4", false}, {180001, "4.1.10", false}, {170006, "4.1.0", false}} {
		report, err := engine.Probe(t.Context(), serveAll(t, map[string]http.HandlerFunc{
			m0: replicaAt(2, 10),
			m2: func(w http.ResponseWriter, _ *http.Request) {
				_, _ = fmt.Fprintf(w, `{"state": "running", "role": "primary", "server_version": %d, "patroni": {"version": %q}}`, c.server, c.patroni)
			},
		}), m2)
		must(t, err)
		s := load(t, restarted)
		s.Reports = map[string]ha.Report{m2: report}
		advice := engine.Interpret(s.Evidence).Members[0].Report.Advice
		if strings.Contains(advice, "WHERE slot_name = 'shop_postgres_0' AND wal_status = 'lost'") != c.advised {
			t.Errorf("with %+v the advice is %q", c, advice)
		}
	}
}
