//go:build contract

package contract

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/contract"
	"github.com/ballast-k8s/ballast/topology"
)

// run completes a suite with an engine and its one component, and runs it.
func run(t *testing.T, engine ha.Engine, c topology.Component, suite contract.Suite) {
	t.Parallel()
	// One configuration uses about fifty of the lab's volumes.
	if lab := os.Getenv("BALLAST_E2E_LAB"); lab != "" {
		if out, err := exec.CommandContext(t.Context(), lab, "volumes").CombinedOutput(); err != nil {
			t.Fatalf("refilling the lab's volumes: %v\n%s", err, out)
		}
	}
	c.Engine, c.Storage = engine.Name, new(resource.MustParse("1Gi"))
	// Without a request, a member gets next to no CPU on a busy node.
	c.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}
	c.Image = cmp.Or(os.Getenv("BALLAST_E2E_REGISTRY"), "10.77.0.1:5000") + "/" + c.Image
	suite.Planner = lifecycle.Planner{Engines: []ha.Engine{engine}}
	suite.Spec = topology.Spec{Components: []topology.Component{c}}
	contract.Run(t, suite)
}

// freezable returns a template in which the server is not process 1, so that it can be frozen. A frozen
// server ignores SIGTERM, so its pod takes the whole grace period to go.
func freezable() *runtime.RawExtension {
	return &runtime.RawExtension{Raw: []byte(`{"spec": {"shareProcessNamespace": true, "terminationGracePeriodSeconds": 5}}`)}
}

// execInOthers runs a command in every member but one.
func execInOthers(ctx context.Context, c *contract.Cluster, member string, command ...string) error {
	pods, err := c.Pods(ctx)
	for _, pod := range pods {
		if pod.Name != member {
			_, failed := c.Exec(ctx, pod.Name, command...)
			err = errors.Join(err, failed)
		}
	}
	return err
}
