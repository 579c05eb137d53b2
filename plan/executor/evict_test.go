package executor_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// evictThrough evicts a pod with a real client, as the fake has none of its retries.
func evictThrough(t *testing.T, server http.HandlerFunc) error {
	t.Helper()
	s := httptest.NewUnstartedServer(server)
	s.EnableHTTP2 = true
	s.StartTLS()
	defer s.Close()

	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	config := &rest.Config{Host: s.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}
	c, err := client.New(config, client.Options{HTTPClient: s.Client(), Mapper: mapper})
	if err != nil {
		t.Fatal(err)
	}
	_, err = apply(t, c, plan.Action{Verb: plan.Evict, Target: ref("Pod", "a"), Preconditions: plan.Preconditions{UID: "u1"}})
	return err
}

func answer(w http.ResponseWriter, status metav1.Status) {
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

var evicted = metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusCreated}

func TestEvictSendsPreconditions(t *testing.T) {
	err := evictThrough(t, func(w http.ResponseWriter, r *http.Request) {
		if got, want := r.Method+" "+r.URL.Path, "POST /api/v1/namespaces/prod/pods/a/eviction"; got != want {
			t.Errorf("request is %q, want %q", got, want)
		}
		var eviction policyv1.Eviction
		if err := json.NewDecoder(r.Body).Decode(&eviction); err != nil {
			t.Error(err)
		}
		if diff := cmp.Diff(metav1.NewPreconditionDeleteOptions("u1"), eviction.DeleteOptions); diff != "" {
			t.Errorf("options (-want +got):\n%s", diff)
		}
		answer(w, evicted)
	})
	if err != nil {
		t.Error(err)
	}
}

func TestASpentBudgetIsReturnedAsItIs(t *testing.T) {
	err := evictThrough(t, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, apierrors.NewTooManyRequests("the budget is spent", 0).Status())
	})
	if !apierrors.IsTooManyRequests(err) || executor.IsStale(err) || err.Error() != "evict Pod/a: the budget is spent" {
		t.Errorf("error is %v, want the server's 429", err)
	}
}

func TestAPostponedEvictionIsNotRetried(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	start := time.Now()
	err := evictThrough(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) > 1 {
			answer(w, evicted)
			return
		}
		w.Header().Set("Retry-After", "30")
		answer(w, apierrors.NewTooManyRequests("the budget is new", 30).Status())
	})
	if took := time.Since(start); !apierrors.IsTooManyRequests(err) || requests.Load() != 1 || took >= 30*time.Second {
		t.Errorf("got %v after %d requests and %s, want a 429 after one, without the wait", err, requests.Load(), took)
	}
}

func TestASlowEvictionIsNotCutOff(t *testing.T) {
	t.Parallel()
	err := evictThrough(t, func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(1500 * time.Millisecond) // an admission webhook, slower than the grace for an answer
		answer(w, evicted)
	})
	if err != nil {
		t.Error(err)
	}
}
