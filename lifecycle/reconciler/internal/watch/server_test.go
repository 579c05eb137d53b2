package watch

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
)

// server lists and watches objects over HTTP, as an API server does that cannot stream listings.
// It heeds selectors, but not namespaces.
type server struct {
	config Config
	// forbidden is a resource that may not be read.
	forbidden string

	mu      sync.Mutex
	history []change // the resource version of a change is its index plus one
	changed chan struct{}
}

type change struct {
	Type     watch.EventType `json:"type"`
	Object   plan.Object     `json:"object"`
	resource string
}

func newServer(t testing.TB, forbidden string) *server {
	s := &server{forbidden: forbidden, changed: make(chan struct{})}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.config = Config{
		REST:       &rest.Config{Host: listener.URL, QPS: -1},
		HTTPClient: listener.Client(),
		Scheme:     scheme.Scheme,
		Mapper:     testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme),
	}
	live, err := client.New(s.config.REST, client.Options{HTTPClient: s.config.HTTPClient, Mapper: s.config.Mapper})
	if err != nil {
		t.Fatal(err)
	}
	s.config.Live = live
	return s
}

// write records a change, and returns its resource version.
func (s *server) write(event watch.EventType, object plan.Object) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	gvk := objects.RefOf(object).GroupVersionKind()
	object = objects.Copy(object)
	object.GetObjectKind().SetGroupVersionKind(gvk)
	object.SetResourceVersion(strconv.Itoa(len(s.history) + 1))
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	s.history = append(s.history, change{event, object, resource.Resource})
	close(s.changed)
	s.changed = make(chan struct{})
	return object.GetResourceVersion()
}

// since returns the changes after a version that the request selects, the latest version, and a
// channel that closes at the next change.
func (s *server) since(version int, r *http.Request) ([]change, int, <-chan struct{}) {
	byLabel, _ := labels.Parse(r.FormValue("labelSelector"))
	byField := fields.ParseSelectorOrDie(r.FormValue("fieldSelector"))
	s.mu.Lock()
	defer s.mu.Unlock()
	selected := slices.DeleteFunc(slices.Clone(s.history[version:]), func(c change) bool {
		return c.resource != path.Base(r.URL.Path) ||
			!byLabel.Matches(labels.Set(c.Object.GetLabels())) ||
			!byField.Matches(fields.Set{"metadata.name": c.Object.GetName()})
	})
	return selected, len(s.history), s.changed
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case path.Base(r.URL.Path) == s.forbidden:
		w.WriteHeader(http.StatusForbidden)
	case r.FormValue("sendInitialEvents") == "true":
		w.WriteHeader(http.StatusUnprocessableEntity)
	case r.FormValue("watch") == "true":
		s.watch(w, r)
	default:
		s.list(w, r)
	}
}

func (s *server) list(w http.ResponseWriter, r *http.Request) {
	changes, version, _ := s.since(0, r)
	current := map[plan.Ref]plan.Object{}
	for _, c := range changes {
		current[objects.RefOf(c.Object)] = c.Object
		if c.Type == watch.Deleted {
			delete(current, objects.RefOf(c.Object))
		}
	}
	list := struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []plan.Object   `json:"items"`
	}{metav1.ListMeta{ResourceVersion: strconv.Itoa(version)}, slices.Collect(maps.Values(current))}
	_ = json.NewEncoder(w).Encode(list) // it fails only if the client has gone
}

func (s *server) watch(w http.ResponseWriter, r *http.Request) {
	version, _ := strconv.Atoi(r.FormValue("resourceVersion"))
	for {
		changes, latest, changed := s.since(version, r)
		for _, c := range changes {
			_ = json.NewEncoder(w).Encode(c) // it fails only if the client has gone
		}
		w.(http.Flusher).Flush()
		version = latest
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
