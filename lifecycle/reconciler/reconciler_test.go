package reconciler_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/kube"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// fixture reconciles one generic component. Any kind can own it; here a ConfigMap does.
type fixture struct {
	*reconciler.Reconciler
	cluster *kube.Cluster
	client  *apiserver.Client
	events  *events.FakeRecorder
	owner   *corev1.ConfigMap
	want    lifecycle.Desired
}

func newFixture(t *testing.T) fixture {
	cluster := kube.New(apiserver.New(scheme.Scheme, time.Unix(1e9, 0)))
	f := fixture{
		cluster: cluster, client: &apiserver.Client{Server: cluster.API}, events: events.NewFakeRecorder(100),
		owner: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}},
		want:  lifecycle.Desired{Spec: topology.Spec{Components: []topology.Component{{Name: "web", Image: "web:1"}}}},
	}
	var err error
	f.Reconciler, err = reconciler.New(f.client, reconciler.Options{LiveReader: f.client, Recorder: f.events, Now: func() time.Time { return cluster.API.Now }})
	if err = errors.Join(err, f.client.Create(t.Context(), f.owner)); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f fixture) refuseServices(err error) {
	f.client.Gate = func(r apiserver.Request, send func() error) error {
		if r.Verb == "create" && r.Kind == apiserver.Services {
			return err
		}
		return send()
	}
}

func TestNewRefuses(t *testing.T) {
	c := newFixture(t).client
	_, noClient := reconciler.New(nil, reconciler.Options{LiveReader: c})
	_, noReader := reconciler.New(c, reconciler.Options{})
	_, twins := reconciler.New(c, reconciler.Options{LiveReader: c, Planner: lifecycle.Planner{Engines: []ha.Engine{{Name: "a"}, {Name: "a"}}}})
	for says, err := range map[string]error{"client": noClient, "LiveReader": noReader, "Engines[1]": twins} {
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error about %s", err, says)
		}
	}
}

func TestObservePreviewsWhatReconcileDoes(t *testing.T) {
	f := newFixture(t)
	changes := len(f.client.Server.Log())
	got, err := f.Observe(t.Context(), f.owner, f.want)
	if err != nil || len(f.client.Server.Log()) != changes {
		t.Fatalf("it made %d writes: %v", len(f.client.Server.Log())-changes, err)
	}
	preview := lifecycle.Planner{}.Plan(f.want, got)
	result, err := f.Reconcile(t.Context(), f.owner, f.want)
	if err != nil || result.Plan.String() != preview.String() || len(result.Applied) != len(preview.Actions) {
		t.Errorf("it applied %d actions (%v) of\n%safter the preview\n%s", len(result.Applied), err, result.Plan, preview)
	}
	// The caller goes on to write the status, under the owner's resourceVersion.
	if err := f.client.Update(t.Context(), f.owner); err != nil || !slices.Contains(f.owner.Finalizers, topology.Finalizer) {
		t.Errorf("the owner is out of date: %v, %v", f.owner.Finalizers, err)
	}
}

func TestAConflictIsNoErrorAndReportsNoStatus(t *testing.T) {
	f := newFixture(t)
	f.refuseServices(apierrors.NewConflict(schema.GroupResource{}, "", errors.New("modified")))
	result, err := f.Reconcile(t.Context(), f.owner, f.want)
	if err != nil || result.RequeueAfter == 0 || f.Report(f.owner, result, &topology.Status{}) {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestARefusedWriteBlocksAndIsAnnouncedOnce(t *testing.T) {
	f := newFixture(t)
	f.refuseServices(apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("exceeded quota"+strings.Repeat("é", 1000))))
	var status topology.Status
	for range 3 {
		result, err := f.Reconcile(t.Context(), f.owner, f.want)
		if !apierrors.IsForbidden(err) {
			t.Fatalf("got %v", err)
		}
		f.Report(f.owner, result, &status)
	}
	blocked := meta.FindStatusCondition(status.Conditions, topology.ConditionBlocked)
	if blocked == nil || blocked.Status != metav1.ConditionTrue || blocked.Reason != string(plan.WriteRefused) || !strings.Contains(blocked.Message, "exceeded quota") {
		t.Errorf("Blocked is %+v", blocked)
	}
	close(f.events.Events)
	var warnings []string
	for event := range f.events.Events {
		if note, is := strings.CutPrefix(event, "Warning WriteRefused "); is {
			warnings = append(warnings, note)
		}
	}
	if len(warnings) != 1 || len(warnings[0]) > 1024 {
		t.Errorf("want one warning that fits an event, got %q", warnings)
	}
}

// The fixture has no node, so the first pod cannot be scheduled. The clock stands still.
func TestANewClustersFirstErrorShowsAtOnce(t *testing.T) {
	f := newFixture(t)
	var status topology.Status
	for range 3 {
		result, err := f.Reconcile(t.Context(), f.owner, f.want)
		if err != nil {
			t.Fatal(err)
		}
		f.Report(f.owner, result, &status)
		if err := f.cluster.Run(); err != nil {
			t.Fatal(err)
		}
	}
	ready := meta.FindStatusCondition(status.Conditions, topology.ConditionReady)
	if ready == nil || !strings.Contains(ready.Message, "fits on no node") {
		t.Errorf("Ready is %+v, want it to say that the pod cannot be scheduled", ready)
	}
}
