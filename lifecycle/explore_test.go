package lifecycle_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler"
	"github.com/ballast-k8s/ballast/topology"
)

var (
	sample       = flag.Int("sample", 4, "how many single faults to try for each script and variant; 0 tries all")
	combinations = flag.Int("combinations", 2, "how many combinations of faults to try for each script and variant")
	exploreSeed  = flag.Uint64("seed", 1, "decides the sample and the combinations")
)

func TestExplore(t *testing.T) {
	began, total := time.Now(), new(atomic.Int64)
	t.Cleanup(func() {
		took := time.Since(began)
		t.Logf("explored %d distinct schedules in %s, %.0f a second", total.Load(), took.Round(time.Second), float64(total.Load())/took.Seconds())
	})
	for i, s := range scripts(t) {
		for _, variant := range s.variants {
			t.Run(s.name+"-"+variant, func(t *testing.T) {
				t.Parallel() // a pair begins with two runs on one core
				search := lifecycletest.Search{Sample: *sample, Combinations: *combinations, Seed: *exploreSeed<<16 + uint64(i)}
				n := lifecycletest.Explore(t, s.scenario(variant), search)
				total.Add(int64(n))
				t.Logf("%d schedules", n)
			})
		}
	}
}

func plainOperator(env *lifecycletest.Env) lifecycletest.Operator {
	return lifecycletest.For(desiredOf, statusOf, reconciler.Options{Planner: plannerFor(env)})
}

func (s script) scenario(variant string) lifecycletest.Scenario {
	steps := func(lines []string) (all []lifecycletest.Step) {
		for _, line := range lines {
			all = append(all, lifecycletest.Step{Name: line, Do: func(env *lifecycletest.Env) error { return person{env, variant, plainOperator}.do(line) }})
		}
		return all
	}
	return lifecycletest.Scenario{
		Name: s.name + "-" + variant, Options: lifecycletest.Options{Scheme: scenarioScheme, Nodes: 4}, Operator: plainOperator,
		Setup: steps(s.given), Steps: steps(s.steps), Changes: steps(s.changes), Check: statusIsTrue, EndsBlocked: s.endsBlocked,
	}
}

// statusIsTrue holds Ready and Stopped to their word.
func statusIsTrue(env *lifecycletest.Env) error {
	var (
		ctx    = context.Background()
		shop   Database
		pods   corev1.PodList
		claims corev1.PersistentVolumeClaimList
	)
	if err := env.Client().Get(ctx, client.ObjectKey{Namespace: "default", Name: "shop"}, &shop); err != nil {
		return client.IgnoreNotFound(err)
	}
	err := errors.Join(env.Client().List(ctx, &pods), env.Client().List(ctx, &claims, client.MatchingLabels{topology.ComponentLabel: "pg"}))
	require := func(holds bool, format string, args ...any) {
		if !holds {
			err = errors.Join(err, fmt.Errorf(format, args...))
		}
	}
	require(len(pods.Items) == 0 || !meta.IsStatusConditionTrue(shop.Status.Conditions, topology.ConditionStopped), "stopped, with %d pods", len(pods.Items))
	if !meta.IsStatusConditionTrue(shop.Status.Conditions, topology.ConditionReady) {
		return err
	}

	c, said, leads := shop.Spec.Components[0], shop.Status.Components[0].Primary, env.System("default", "shop-pg").Primary()
	require(said == leads && leads != "", "ready with the primary %q, but %q leads", said, leads)
	images := map[string]string{}
	for i, c := range shop.Spec.Components {
		size := c.Size()
		if warning := meta.FindStatusCondition(shop.Status.Conditions, topology.ConditionWarning); strings.Contains(warning.Message, "from before the upgrade") {
			size = shop.Status.Components[i].Replicas
		}
		for ordinal := range size {
			images[topology.Names{Cluster: "shop", Component: c.Name}.Member(ordinal)] = c.Image
		}
	}
	pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Annotations["ballast.dev/backup-run"] != "" }) // they leave Ready alone
	require(len(pods.Items) == len(images), "ready with %d of %d pods", len(pods.Items), len(images))
	for _, pod := range pods.Items {
		require(pod.Spec.Containers[0].Image == images[pod.Name], "ready, but %s runs %s", pod.Name, pod.Spec.Containers[0].Image)
	}
	for _, claim := range claims.Items {
		_, ordinal, _ := topology.Ordinal(claim.Name)
		require(claim.DeletionTimestamp == nil, "ready, but %s is being deleted", claim.Name)
		volume, wanted := lo.Find(c.AllVolumes(), func(v topology.Volume) bool { return strings.HasPrefix(claim.Name, v.Name+"-") })
		require(ordinal >= c.Size() || wanted && claim.Status.Capacity.Storage().Cmp(volume.Size) >= 0, "ready, but %s has %s", claim.Name, claim.Status.Capacity.Storage())
	}
	return err
}
