package patroni_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// serve returns a connection on which m2 is the handler, and no other member has an address.
func serve(t *testing.T, handler http.HandlerFunc) ha.Conn {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	s := load(t, fresh)
	s.Pods[2].Status.PodIP = "2001:db8::2"
	return ha.Conn{
		Site: s.Site, Pods: s.Pods,
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != "[2001:db8::2]:8008" {
				t.Errorf("dialed %s", address)
			}
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
		Secret: func(_ context.Context, name, key string) (string, error) { return name + "/" + key, nil },
	}
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func TestProbe(t *testing.T) {
	follower := ha.Report{Role: ha.Replica, HasData: ha.Yes, Following: ha.Yes}
	primary := func(followers map[string]ha.Report) ha.Report {
		return ha.Report{Role: ha.Primary, HasData: ha.Yes, CanLead: ha.Yes, Epoch: 2, Followers: followers}
	}
	const leads = `{"state": "running", "role": "master", "timeline": 2`
	for name, c := range map[string]struct {
		body string
		want ha.Report
	}{
		"Patroni 3.0":    {string(read(t, "v3.0-primary-answer.json")), primary(map[string]ha.Report{m0: follower, m1: follower})},
		"Patroni 4.1":    {string(read(t, "v4.1-primary-answer.json")), primary(map[string]ha.Report{m0: follower, m1: follower})},
		"a lone primary": {leads + `}`, primary(map[string]ha.Report{})},
		"a sender that has sent nothing": {
			leads + `, "replication": [{"application_name": "a", "state": "startup"}, {"application_name": "b", "state": "catchup"}]}`,
			primary(map[string]ha.Report{"b": follower}),
		},
		"a primary that cannot query its server": {`{"state": "unknown", "role": "master"}`, ha.Report{HasData: ha.Yes}},
		"a blank member": {
			`{"state": "stopped", "role": "uninitialized"}`, ha.Report{HasData: ha.No, CanLead: ha.No, Following: ha.No},
		},
	} {
		t.Run(name, func(t *testing.T) {
			conn := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method != http.MethodGet || r.URL.Path != "/patroni" {
					t.Errorf("got %s %s", r.Method, r.URL)
				}
				answer(http.StatusOK, c.body)(w, r)
			})
			conn.Secret = nil // a probe must do without
			got, err := engine.Probe(t.Context(), conn, m2)
			must(t, err)
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestProbeFailures(t *testing.T) {
	for name, c := range map[string]struct {
		member  string
		handler http.HandlerFunc
	}{
		"no address": {m0, answer(http.StatusOK, "{}")},
		"an error":   {m2, answer(http.StatusServiceUnavailable, "{}")},
		"not JSON":   {m2, answer(http.StatusOK, "<html>")},
	} {
		if report, err := engine.Probe(t.Context(), serve(t, c.handler), c.member); err == nil {
			t.Errorf("%s: got %+v", name, report)
		}
	}
}

func TestProbeEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	conn := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := engine.Probe(ctx, conn, m2); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSwitchover(t *testing.T) {
	for code, decided := range map[int]bool{
		http.StatusOK: true, http.StatusPreconditionFailed: true,
		http.StatusServiceUnavailable: false, http.StatusUnauthorized: false,
	} {
		conn := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			user, password, _ := r.BasicAuth()
			if diff := cmp.Diff([]string{
				"POST", "/switchover", "ballast", "shop-postgres-internal/api-password",
				`{"candidate":"shop-postgres-0","leader":"shop-postgres-2"}`,
			}, []string{r.Method, r.URL.Path, user, password, string(body)}); diff != "" {
				t.Error(diff)
			}
			w.WriteHeader(code)
		})
		if err := engine.Switchover(t.Context(), conn, plan.Call{Member: m2, Successor: m0}); (err == nil) != decided {
			t.Errorf("after %d: %v", code, err)
		}
	}
}

func TestRestart(t *testing.T) {
	for text, c := range map[string]struct {
		code int
		done bool
	}{
		"restarted successfully":               {http.StatusOK, true},
		"restart conditions are not satisfied": {http.StatusServiceUnavailable, true},
		"restart failed":                       {http.StatusServiceUnavailable, false},
	} {
		conn := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); r.URL.Path != "/restart" || string(body) != `{"restart_pending":true}` {
				t.Errorf("got %s %s", r.URL, body)
			}
			answer(c.code, text)(w, r)
		})
		if err := engine.Restart(t.Context(), conn, plan.Call{Member: m2}); (err == nil) != c.done {
			t.Errorf("after %q: %v", text, err)
		}
	}
}
