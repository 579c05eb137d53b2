package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestConnectionFlags(t *testing.T) {
	var caller atomic.Value
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller.Store(r.Header.Get("Authorization") + " as " + r.Header.Get("Impersonate-User"))
		// It is a Kubernetes that serves no kind at all.
		if kind := map[string]string{"/api": "APIVersions", "/apis": "APIGroupList"}[r.URL.Path]; kind != "" {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": %q}`, kind)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	t.Setenv("KUBERNETES_SERVICE_HOST", "") // or a test that runs in a pod would use its cluster
	write := func(text string) string {
		name := filepath.Join(t.TempDir(), "config")
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return name
	}
	empty := write("")
	two := write(fmt.Sprintf(`
current-context: a
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: a, user: {token: of-a}}, {name: b, user: {token: of-b}}]
contexts: [{name: a, context: {cluster: c, user: a}}, {name: b, context: {cluster: c, user: b}}]
`, server.URL))

	for _, tc := range []struct{ flags, caller, message string }{
		{empty, "", "set KUBECONFIG"},
		{two + " --context c", "", `"c" does not exist`},
		{two, "Bearer of-a as ", "is the CRD installed?"},
		{two + " --context b --as carol", "Bearer of-b as carol", "is the CRD installed?"},
		{empty + " --insecure-skip-tls-verify --token mine -s " + server.URL, "Bearer mine as ", "is the CRD installed?"},
	} {
		caller.Store("")
		_, stderr, code := runWith(t.Context(), &app{connect: connect}, "status shop --kubeconfig "+tc.flags, "")
		if code != exitFailed || caller.Load() != tc.caller || !strings.Contains(stderr, tc.message) {
			t.Errorf("%s: exit code %d, as %q: %s", tc.flags, code, caller.Load(), stderr)
		}
	}
	if got, _, _ := runWith(t.Context(), &app{}, "__complete status --kubeconfig "+two+" --context ''", ""); got != "a\nb\n:4\n" {
		t.Errorf("the contexts are completed as %q", got)
	}
}
