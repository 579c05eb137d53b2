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
		Short: "Clear the finalizer, when the operator is gone for good",
		Long: `Clear Ballast's finalizer, so that a cluster or its namespace can be deleted without the operator.
There is then no teardown: pods go on running, and volumes stay, whatever the terminationPolicy.
An operator that still runs puts the finalizer back, unless the deletion has begun.`,
		Args:              argumentsAsInUse,
		ValidArgsFunction: a.completeArguments(nil),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.release(cmd.Context(), args[0], yes) },
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "Do it without asking")
	return cmd
}

// release asks nothing of the planner, so it works whatever state the cluster is in.
func (a *app) release(ctx context.Context, name string, yes bool) error {
	s, err := a.session()
	if err != nil {
		return err
	}
	c, err := s.cluster(ctx, name)
	if err != nil {
		return err
	}
	news := progress{app: a, cluster: c}
	if !slices.Contains(c.Finalizers, topology.Finalizer) {
		news.tell(event{Message: "nothing to change; it does not have the finalizer " + topology.Finalizer})
		return nil
	}
	if !yes {
		consequence := "This gives up the teardown of " + c.Name + ", and leaves its pods and volumes to you."
		if c.Spec.TerminationPolicy == topology.DoNotTerminate {
			consequence += " DoNotTerminate then holds no deletion."
		}
		if err := a.confirm(ctx, c, consequence); err != nil {
			return err
		}
	}
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return s.dropFinalizer(ctx, c) }); err != nil {
		return err
	}
	news.tell(event{Message: fmt.Sprintf("released; see what is left with `kubectl get -n %s all,pvc,secret,configmap,pdb,serviceaccount,role,rolebinding -l %s=%s`",
		c.Namespace, topology.ClusterLabel, c.Name)})
	return nil
}

// dropFinalizer is guarded by the resourceVersion, because a patch replaces the whole list.
func (s *session) dropFinalizer(ctx context.Context, confirmed *v1alpha1.Cluster) error {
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
