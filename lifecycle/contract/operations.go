package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// step moves something on, given the latest view, and is called until it returns nil. Its error says what is
// missing. It judges by pods and PVCs where it can, and not by the reconciler's word.
type step func(context.Context, view) error

// operation is a row of the table of cells.
type operation struct {
	name    string
	leftOut func(traits) (why string)
	// changesPrimary means that the operation rests on the member that would take over, and
	// shrinks that it removes the last member.
	changesPrimary, shrinks bool
	// begin starts the operation on the cluster of the view before.
	begin func(ctx context.Context, s *system, before view, c cast) (step, error)
}

func operations() []operation {
	return []operation{
		{name: "StopStart", leftOut: always, begin: beginStopStart},
		{name: "Rollout", leftOut: always, begin: beginRollout},
		{name: "Switchover", changesPrimary: true, begin: beginSwitchover, leftOut: func(t traits) string {
			return unless(t.switchesOver, "neither the engine nor a hook can switch over")
		}},
		{name: "ScaleIn", changesPrimary: true, shrinks: true, begin: beginScaleIn, leftOut: func(t traits) string {
			return unless(t.shrinks, "the engine refuses a smaller size")
		}},
		{name: "Rebuild", leftOut: always, begin: beginRebuild},
		{name: "Drain", leftOut: always, begin: beginDrain},
	}
}

func (s *system) setStopped(ctx context.Context, stopped bool) error {
	return s.edit(ctx, fmt.Sprint("stopped: ", stopped), func(spec *topology.Spec, _ *topology.Component) { spec.Stopped = stopped })
}

func (s *system) resize(ctx context.Context, size int32) error {
	return s.edit(ctx, fmt.Sprint("replicas: ", size), func(_ *topology.Spec, c *topology.Component) { c.Replicas = &size })
}

// beginStopStart starts the cluster as soon as it has stopped. A stop that could not confirm the primary
// leaves the start to a person. The suite is that person once the sickness has ended, and names the last
// primary that it saw.
func beginStopStart(ctx context.Context, s *system, before view, c cast) (step, error) {
	primary := c.primary
	var startFrom *request
	return func(ctx context.Context, v view) error {
		if s.suite.Spec.Stopped {
			primary = cmp.Or(v.status.Primary, primary)
			if len(v.pods) > 0 || !meta.IsStatusConditionTrue(v.plan.Status.Conditions, topology.ConditionStopped) {
				return errors.New("the cluster has not stopped")
			}
			return cmp.Or(s.setStopped(ctx, false), errors.New("the cluster has not started"))
		}
		if !v.waitsFor(plan.PrimaryUnknown) || s.unreachable.Load() != nil {
			return v.podsReady()
		}
		startFrom = cmp.Or(startFrom, &request{key: topology.StartFromAnnotation, subject: primary + "@" + cmp.Or(v.status.Identity, before.status.Identity)})
		return s.ask(ctx, v, startFrom, v.podsReady())
	}, s.setStopped(ctx, true)
}

// beginRollout changes a variable of the main container.
func beginRollout(ctx context.Context, s *system, _ view, _ cast) (step, error) {
	s.serial++
	changed := corev1.EnvVar{Name: "CONTRACT_ROLLOUT", Value: strconv.Itoa(s.serial)}
	updated := func(c corev1.Container) bool { return slices.Contains(c.Env, changed) }
	next := func(_ context.Context, v view) error {
		for _, member := range v.members {
			if !slices.ContainsFunc(v.pods[member].Spec.Containers, updated) {
				return fmt.Errorf("%s has not been updated", member)
			}
		}
		return nil
	}
	return next, s.edit(ctx, changed.Name+"="+changed.Value, func(_ *topology.Spec, c *topology.Component) {
		c.Env = slices.DeleteFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == changed.Name })
		c.Env = append(c.Env, changed)
	})
}

// beginSwitchover leaves the choice of the successor to the planner.
func beginSwitchover(_ context.Context, s *system, _ view, c cast) (step, error) {
	r := &request{key: topology.SwitchoverAnnotation, subject: s.Component.Name}
	return func(ctx context.Context, v view) error {
		if v.status.Primary != "" && v.status.Primary != c.primary {
			return nil
		}
		return s.ask(ctx, v, r, fmt.Errorf("no member has taken over from %s", c.primary))
	}, nil
}

func beginScaleIn(ctx context.Context, s *system, before view, _ cast) (step, error) {
	last := before.members[len(before.members)-1]
	return func(_ context.Context, v view) error { return v.podGone(before, last) }, s.resize(ctx, s.Component.Size()-1)
}

func beginRebuild(_ context.Context, s *system, before view, c cast) (step, error) {
	return s.rebuilding(before, c.good), nil
}

// beginDrain does what kubectl drain does to a node that runs the good replica and the primary. It asks for
// each eviction until it is granted, and then waits for the pods to go.
func beginDrain(_ context.Context, s *system, before view, c cast) (step, error) {
	leaving := []string{c.good, cmp.Or(c.primary, c.spare)}
	return func(ctx context.Context, v view) error {
		for _, member := range leaving {
			if pod := v.pods[member]; v.podGone(before, member) != nil && pod.DeletionTimestamp == nil {
				return cmp.Or(s.evict(ctx, &pod), fmt.Errorf("%s is being evicted", member))
			}
		}
		return errors.Join(v.podGone(before, leaving[0]), v.podGone(before, leaving[1]))
	}, nil
}

func (s *system) evict(ctx context.Context, pod *corev1.Pod) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	}
	// The typed client would sleep through the server's Retry-After, and miss a moment in which the PDB is open.
	err := s.server.typed.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
	if err != nil {
		return fmt.Errorf("evicting %s: %w", pod.Name, err)
	}
	s.journal.note("the suite has evicted %s", pod.Name)
	return nil
}
