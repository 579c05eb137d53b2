package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/internal/sim/conformance"
)

// The simulation passes the same cases. They need the lab for its storage class, which cannot expand.
func TestLabConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) conformance.Cluster {
		e := harness.New(t)
		e.Eventually("the namespace's service account", func() error {
			return e.Client.Get(t.Context(), client.ObjectKey{Name: "default"}, &corev1.ServiceAccount{})
		})
		shell := e.Lab().Image("library/busybox:1.35")
		return conformance.Cluster{
			Client: e.Client, Namespace: e.Namespace,
			Images: conformance.Images{Shell: shell, Hanging: shell, Greedy: shell, Missing: e.Lab().Image("library/busybox:missing")},
			Tick:   func() { time.Sleep(time.Second) },
		}
	})
}
