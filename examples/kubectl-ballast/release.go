package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/topology"
)

func (a *app) releaseCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "release CLUSTER",
		Short: "Remove the finalizer after the operator has been uninstalled",
		Long: `Remove Ballast's finalizer, so that a cluster or its namespace can be deleted without the operator.
No teardown takes place: pods keep running and volumes are kept, regardless of the terminationPolicy.
If the operator is still running, it adds the finalizer again, unless the deletion has begun.`,
		Args:              argumentsAsInUse,
		ValidArgsFunction: a.completeArguments(nil),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.release(cmd.Context(), args[0], yes) },
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "Do not ask for confirmation")
	return cmd
}

// release removes the finalizer. It does not run the planner, so it works in any state of the
// cluster.
func (a *app) release(ctx context.Context, name string, yes bool) error {
	s, err := a.session()
	if err != nil {
		return err
	}
	c, err := s.cluster(ctx, name)
	if err != nil {
		return err
	}
	reporter := progress{app: a, cluster: c}
	if !slices.Contains(c.Finalizers, topology.Finalizer) {
		reporter.emit(event{Message: "nothing to change; it does not have the finalizer " + topology.Finalizer})
		return nil
	}
	if !yes {
		consequence := "This skips the teardown of " + c.Name + ", so you must delete its pods and volumes yourself."
		if c.Spec.TerminationPolicy == topology.DoNotTerminate {
			consequence += " DoNotTerminate will no longer prevent its deletion."
		}
		if err := a.confirm(ctx, c, consequence); err != nil {
			return err
		}
	}
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return s.removeFinalizer(ctx, c) }); err != nil {
		return err
	}
	reporter.emit(event{Message: fmt.Sprintf("finalizer removed; list the remaining objects with `kubectl get -n %s all,pvc,secret,configmap,pdb,serviceaccount,role,rolebinding -l %s=%s`",
		c.Namespace, topology.ClusterLabel, c.Name)})
	return nil
}

// removeFinalizer patches with a precondition on the resourceVersion, because the patch replaces
// the whole list of finalizers.
func (s *session) removeFinalizer(ctx context.Context, confirmed *v1alpha1.Cluster) error {
	var c v1alpha1.Cluster
	switch err := s.client.Get(ctx, client.ObjectKeyFromObject(confirmed), &c); {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case c.UID != confirmed.UID:
		return fmt.Errorf("%s has been replaced by another cluster of that name; nothing was changed", subject(&c))
	}
	patch := client.MergeFromWithOptions(c.DeepCopy(), client.MergeFromWithOptimisticLock{})
	controllerutil.RemoveFinalizer(&c, topology.Finalizer)
	return client.IgnoreNotFound(s.client.Patch(ctx, &c, patch))
}
