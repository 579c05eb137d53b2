package patroni_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// serve returns a connection on which m2 is the handler, and m0 has no address.
func serve(t *testing.T, handler http.HandlerFunc) ha.Conn {
	t.Helper()
	conn := serveAll(t, map[string]http.HandlerFunc{m2: handler})
	conn.Pods[0].Status.PodIP = ""
	return conn
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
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
