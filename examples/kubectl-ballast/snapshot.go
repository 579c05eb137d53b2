package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// snapshot is a cluster as the planner sees it at one moment.
type snapshot struct {
	// owner is the live Cluster, or the result of applying an edit to it.
	owner    *v1alpha1.Cluster
	seen     lifecycle.Observed
	next     plan.Plan
	forecast lifecycle.Forecast
	// restricted means that the user may not read Secrets or Roles. The members are still accurate,
	// but next is unreliable.
	restricted bool
}

// observe reads what the planner needs for an owner, which may differ from the stored one.
func (s *session) observe(ctx context.Context, owner *v1alpha1.Cluster) (snapshot, error) {
	reader := &previewClient{Client: s.client, owner: owner}
	r, err := reconciler.New(reader, reconciler.Options{Planner: s.planner, LiveReader: reader, Now: s.now})
	if err != nil {
		return snapshot{}, err
	}
	seen, err := r.Observe(ctx, owner, lifecycle.Desired{Spec: owner.Spec})
	if err != nil {
		return snapshot{}, err
	}
	snap := newSnapshot(s.planner, owner, seen)
	snap.restricted = reader.restricted
	return snap, nil
}

// observeEdit is observe for an edit of the live cluster. A wait that only the edit brings begins now, however
// long the cluster has been quiet.
func (s *session) observeEdit(ctx context.Context, live snapshot, edited *v1alpha1.Cluster) (snapshot, error) {
	snap, err := s.observe(ctx, edited)
	if err != nil {
		return snapshot{}, err
	}
	snap.seen.Last = &live.next
	dated := newSnapshot(s.planner, edited, snap.seen)
	dated.restricted = snap.restricted
	return dated, nil
}

func newSnapshot(p lifecycle.Planner, owner *v1alpha1.Cluster, seen lifecycle.Observed) snapshot {
	want := lifecycle.Desired{Spec: owner.Spec}
	return snapshot{owner: owner, seen: seen, next: p.Plan(want, seen), forecast: p.Forecast(want, seen)}
}

// previewClient shows the planner the given owner in place of the stored one. It treats the objects
// that a user with the "view" role may not read as absent.
type previewClient struct {
	client.Client
	owner      *v1alpha1.Cluster
	restricted bool
}

func (c *previewClient) Get(ctx context.Context, key client.ObjectKey, into client.Object, o ...client.GetOption) error {
	if m, ok := into.(*metav1.PartialObjectMetadata); ok && m.GroupVersionKind() == clusterKind {
		c.owner.ObjectMeta.DeepCopyInto(&m.ObjectMeta)
		return nil
	}
	err := c.Client.Get(ctx, key, into, o...)
	if apierrors.IsForbidden(err) && hiddenFromViewers(into) {
		c.restricted = true
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	return err
}

func (c *previewClient) List(ctx context.Context, into client.ObjectList, o ...client.ListOption) error {
	err := c.Client.List(ctx, into, o...)
	if apierrors.IsForbidden(err) && hiddenFromViewers(into) {
		c.restricted = true
		return nil
	}
	return err
}

// hiddenFromViewers reports whether o is of a kind that the planner reads but Kubernetes' "view"
// role excludes.
func hiddenFromViewers(o runtime.Object) bool {
	switch o.(type) {
	case *corev1.Secret, *corev1.SecretList, *rbacv1.Role, *rbacv1.RoleList, *rbacv1.RoleBinding, *rbacv1.RoleBindingList:
		return true
	default:
		return false
	}
}

var clusterKind = v1alpha1.GroupVersion.WithKind("Cluster")

func (s snapshot) pod(name string) *corev1.Pod {
	for _, o := range s.seen.Objects {
		if pod, ok := o.(*corev1.Pod); ok && pod.Name == name {
			return pod
		}
	}
	return nil
}

// invalid returns an error if the planner rejects the spec or cannot read the record.
func (s snapshot) invalid() error {
	for _, w := range s.next.Waits {
		if w.Reason == plan.InvalidSpec || w.Reason == plan.RecordUnreadable {
			return fmt.Errorf("%s: %s", subject(s.owner), w.Message)
		}
	}
	return nil
}

// probeFailures returns a note for each member whose probe failed.
func (s snapshot) probeFailures() []string {
	var notes []string
	for _, member := range slices.Sorted(maps.Keys(s.seen.Reports)) {
		if why := s.seen.Reports[member].Err; why != "" {
			notes = append(notes, fmt.Sprintf("%s could not be probed, so the roles and the order may be inaccurate: %s", member, why))
		}
	}
	return notes
}

// verdict is what the operator has reported about a cluster's current spec.
type verdict struct {
	// Phase is Unobserved if the operator has not reported on this spec yet.
	Phase   plan.Reason `json:"phase"`
	Reason  plan.Reason `json:"reason,omitempty"`
	Message string      `json:"message"`
	// code is the exit code that goes with it.
	code int
}

const unobserved plan.Reason = "Unobserved"

func verdictOf(c *v1alpha1.Cluster) verdict {
	find := func(kind string) *metav1.Condition { return meta.FindStatusCondition(c.Status.Conditions, kind) }
	ready, progressing := find(topology.ConditionReady), find(topology.ConditionProgressing)
	if ready == nil || progressing == nil || ready.ObservedGeneration != c.Generation {
		return verdict{Phase: unobserved, Message: "the operator has not seen this spec yet; if this persists, check that it is running and watches this namespace", code: exitPending}
	}
	if meta.IsStatusConditionTrue(c.Status.Conditions, topology.ConditionBlocked) {
		blocked := find(topology.ConditionBlocked)
		return verdict{Phase: plan.Blocked, Reason: plan.Reason(blocked.Reason), Message: blocked.Message, code: exitBlocked}
	}
	v := verdict{Phase: plan.Reason(progressing.Reason), Message: ready.Message}
	if v.Phase != plan.Running && v.Phase != plan.Stopped {
		v.code = exitPending
	}
	return v
}

func (v verdict) tone() tone {
	return map[int]tone{0: good, exitPending: notable, exitBlocked: bad}[v.code]
}

// exitWith returns an exit code without a message, for a command whose output already explains it.
func exitWith(code int) error {
	if code == 0 {
		return nil
	}
	return exitError{code: code}
}

// observeNamedOrOnly observes the Cluster that args name, or else the namespace's only one.
func (a *app) observeNamedOrOnly(ctx context.Context, args []string) (*session, snapshot, error) {
	s, err := a.session()
	if err != nil {
		return s, snapshot{}, err
	}
	c, err := s.namedOrOnly(ctx, args)
	if err != nil {
		return s, snapshot{}, err
	}
	snap, err := s.observe(ctx, c)
	return s, snap, err
}
