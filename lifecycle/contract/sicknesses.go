package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/plan"
)

// sickness is a column of the table of cells.
type sickness struct {
	name    string
	leftOut func(traits) (why string)
	// strikesPrimary says whether the primary is the greater threat, when no successor is at stake.
	strikesPrimary func(traits) bool
	// outlastsPod says whether the member is still sick once its pod has been replaced.
	outlastsPod func(traits) bool
	// reasons are those of the waits and warnings that name the sickness.
	reasons []plan.Reason
	// cause makes a member of the view before sick, and returns the step that ends the sickness.
	cause func(ctx context.Context, s *system, before view, member string) (cure step, err error)
}

func sicknesses() []sickness {
	never, ever := func(traits) bool { return false }, func(traits) bool { return true }
	// A primary whose PVC is being deleted can be rebuilt only after a switchover.
	ifSwitchedFrom := func(t traits) bool { return t.switchesOver }
	return []sickness{{
		name: "Stalled", cause: stall, outlastsPod: never, strikesPrimary: never, leftOut: always,
		reasons: []plan.Reason{plan.MemberNotReplicating, plan.MemberLagging, plan.ProbeFailed, plan.MemberNotReady},
	}, {
		name: "Copying", cause: empty, outlastsPod: func(t traits) bool { return !t.holdsCopy }, strikesPrimary: never, leftOut: always,
		reasons: []plan.Reason{plan.MemberCopying, plan.MemberNotReplicating, plan.InitStuck, plan.ProbeFailed, plan.MemberNotReady},
	}, {
		name: "Unreachable", cause: cutOff, outlastsPod: ever, strikesPrimary: ever,
		leftOut: func(t traits) string { return unless(t.dialed, "the engine never connects to a member") },
		reasons: []plan.Reason{plan.ProbeFailed},
	}, {
		name: "SidecarCrashing", cause: crashSidecar, outlastsPod: never, strikesPrimary: ifSwitchedFrom, leftOut: always,
		reasons: []plan.Reason{plan.CrashLoop, plan.MemberNotReady},
	}, {
		name: "PVCDeleted", cause: deletePVCs, outlastsPod: never, strikesPrimary: ifSwitchedFrom,
		leftOut: func(t traits) string { return unless(t.hasVolumes, "the component has no volume") },
		reasons: []plan.Reason{plan.VolumeTerminating},
	}}
}

func stall(ctx context.Context, s *system, before view, member string) (step, error) {
	var resume func(context.Context) error
	err := s.await(ctx, "Suite.Stall to succeed", func(ctx context.Context) (err error) {
		resume, err = s.suite.Stall(ctx, s.Cluster, member)
		return err
	})
	return func(ctx context.Context, v view) error {
		if v.podGone(before, member) == nil {
			return nil
		}
		return resume(ctx)
	}, err
}

// empty rebuilds the member, and holds its new pod in an init container. With Suite.HoldCopy, it then lets
// the server start.
func empty(ctx context.Context, s *system, before view, member string) (step, error) {
	if err := s.tellHelpers(ctx, heldKey, member); err != nil {
		return nil, err
	}
	rebuild := s.rebuilding(before, member)
	err := s.drive(ctx, member+" to be empty", func(ctx context.Context, v view) error {
		return cmp.Or(rebuild(ctx, v), v.runs(member, gateContainer))
	})
	if err != nil || s.suite.HoldCopy == nil {
		return s.openingGate(member), err
	}
	var release func(context.Context) error
	err = s.await(ctx, "Suite.HoldCopy to succeed", func(ctx context.Context) (err error) {
		release, err = s.suite.HoldCopy(ctx, s.Cluster, member)
		return err
	})
	if err != nil {
		return nil, err
	}
	open := s.openingGate(member)
	return func(ctx context.Context, _ view) error { return release(ctx) }, s.drive(ctx, member+" to start", func(ctx context.Context, v view) error {
		return cmp.Or(open(ctx, v), v.runs(member, s.Component.Name))
	})
}

func (s *system) openingGate(member string) step {
	return func(ctx context.Context, v view) error {
		if err := s.tellHelpers(ctx, heldKey, ""); err != nil {
			return err
		}
		if _, hasPod := v.pods[member]; !hasPod || v.container(member, gateContainer).Terminated != nil {
			return nil
		}
		return cmp.Or(s.touch(ctx, member, gateContainer, openFile), errors.New("its init container has not ended"))
	}
}

// runs returns nil if a member's container runs, and its pod has an address.
func (v view) runs(member, container string) error {
	if v.container(member, container).Running == nil || v.pods[member].Status.PodIP == "" {
		return fmt.Errorf("%s does not run in %s", container, member)
	}
	return nil
}

func cutOff(_ context.Context, s *system, _ view, member string) (step, error) {
	s.unreachable.Store(&member)
	return func(context.Context, view) error {
		s.unreachable.Store(nil)
		return nil
	}, nil
}

func crashSidecar(ctx context.Context, s *system, before view, member string) (step, error) {
	if err := s.tellHelpers(ctx, crashingKey, string(before.pods[member].UID)); err != nil {
		return nil, err
	}
	told := "" // the container that has been told to exit
	err := s.drive(ctx, "the sidecar of "+member+" to fail", func(ctx context.Context, v view) error {
		state := v.container(member, sidecarContainer)
		if state.Running == nil && !ready(v.pods[member]) {
			return nil
		}
		if run := fmt.Sprint(state.Running); run != told {
			if err := s.touch(ctx, member, sidecarContainer, crashFile); err != nil {
				return err
			}
			told = run
		}
		return errors.New("it still runs")
	})
	return func(ctx context.Context, _ view) error { return s.tellHelpers(ctx, crashingKey, "") }, err
}

// deletePVCs leaves the member's PVCs Terminating. That cannot be undone, so the cure is the documented remedy.
func deletePVCs(ctx context.Context, s *system, before view, member string) (step, error) {
	if len(before.pvcs[member]) == 0 {
		return nil, fmt.Errorf("found no PVC of %s", member)
	}
	var errs []error
	for _, pvc := range before.pvcs[member] {
		errs = append(errs, s.live.Delete(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: pvc.ObjectMeta}))
	}
	rebuild := s.rebuilding(before, member)
	return func(ctx context.Context, v view) error {
		if v.podGone(before, member) == nil {
			return nil
		}
		return rebuild(ctx, v)
	}, errors.Join(errs...)
}
