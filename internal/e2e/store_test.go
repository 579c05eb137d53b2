package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
	"github.com/ballast-k8s/ballast/topology"
)

// store is the cluster of examples/specs/air-gapped.yaml, or one of its components.
type store struct{ *harness.Cluster }

// newStore returns once the component, alone in its cluster, is ready.
func newStore(t *testing.T, component string) store {
	t.Helper()
	e := harness.New(t)
	e.StartOperator()
	s := applyStore(e, component)
	s.Wait("Ready", "")
	return s
}

func applyStore(e *harness.Env, component string, edits ...func(*topology.Component)) store {
	e.Helper()
	return store{e.Apply("air-gapped.yaml", func(spec *topology.Spec) {
		spec.Components = slices.DeleteFunc(spec.Components, func(c topology.Component) bool { return c.Name != component })
		spec.Components[0].Template = nil // the presets pass restricted Pod Security, and the spec's helper does not
		for _, edit := range edits {
			edit(&spec.Components[0])
		}
	})}
}

// change applies a JSON patch.
func (s store) change(format string, args ...any) {
	s.Helper()
	patch := fmt.Sprintf(format, args...)
	s.Step("patch %s", patch)
	s.Must(s.Client.Patch(s.Context(), s.Object(), client.RawPatch(types.JSONPatchType, []byte(patch))))
}

func (s store) scale(replicas int) {
	s.Helper()
	s.change(`[{"op": "replace", "path": "/spec/components/0/replicas", "value": %d}]`, replicas)
}

// incarnations tells, by member of any StatefulSet, one run of its containers from another.
func (s store) incarnations() map[string]string {
	s.Helper()
	runs := map[string]string{}
	var pods corev1.PodList
	s.Must(s.Client.List(s.Context(), &pods, client.HasLabels{appsv1.StatefulSetPodNameLabel}))
	for _, pod := range pods.Items {
		runs[pod.Name] = fmt.Sprint(pod.UID, " terminating=", pod.DeletionTimestamp != nil)
		for _, c := range pod.Status.ContainerStatuses {
			runs[pod.Name] += fmt.Sprint(" restarts=", c.RestartCount)
		}
	}
	return runs
}

// untouched returns nil if the given pods run on as they did.
func (s store) untouched(before map[string]string) error {
	s.Helper()
	now := s.incarnations()
	for name := range now {
		if before[name] == "" {
			delete(now, name)
		}
	}
	if diff := cmp.Diff(before, now); diff != "" {
		return errors.New("members were restarted:\n" + diff)
	}
	return nil
}

// waitReplaced waits until each of the given pods has a successor that is ready, and the cluster says so.
func (s store) waitReplaced(before map[string]string) {
	s.Helper()
	// Each member that comes back renews the patience.
	for n := 1; n <= len(before); n++ {
		s.Eventually(fmt.Sprintf("%d members to be replaced", n), func() error {
			back := 0
			for _, pod := range s.Pods() {
				if was := before[pod.Name]; was != "" && !strings.HasPrefix(was, string(pod.UID)) && harness.IsReady(&pod) {
					back++
				}
			}
			if back < n {
				return fmt.Errorf("only %d are", back)
			}
			return nil
		})
	}
	s.Wait("Ready", "")
}

func (s store) stopAndStart() {
	s.Helper()
	s.SetStopped(true)
	s.Wait("Stopped", "")
	s.Must(s.HasPods())
	s.SetStopped(false)
	s.Wait("Ready", "")
}

// dialService does what the Service's address does for a pod.
func (s store) dialService(ctx context.Context, service, port string) (net.Conn, error) {
	backends, err := s.Backends(service)
	if err != nil {
		return nil, err
	}
	if len(backends) == 0 {
		return nil, fmt.Errorf("the Service %s leads nowhere", service)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(backends[rand.IntN(len(backends))], port))
}
