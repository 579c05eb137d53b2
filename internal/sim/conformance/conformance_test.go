package conformance_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/conformance"
	"github.com/ballast-k8s/ballast/internal/sim/kube"
)

func TestTheSimulationConforms(t *testing.T) {
	conformance.Run(t, func(t *testing.T) conformance.Cluster {
		api := apiserver.New(scheme.Scheme, time.Unix(1e9, 0))
		cluster, c := kube.New(api, "a", "b", "c"), &apiserver.Client{Server: api}
		cluster.Faults.Images = map[string]kube.ImageFault{"hanging:1": kube.Hangs, "greedy:1": kube.OutOfMemory, "missing:1": kube.Unpullable}
		cluster.Faults.Exit = exitCode
		if err := c.Create(t.Context(), &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "standard"}}); err != nil {
			t.Fatal(err)
		}
		return conformance.Cluster{
			Client: c, Namespace: "default",
			Images: conformance.Images{Shell: "shell:1", Hanging: "hanging:1", Greedy: "greedy:1", Missing: "missing:1"},
			Tick: func() {
				if err := cluster.Run(); err != nil {
					t.Fatal(err)
				}
				cluster.Jump(api.Now.Add(time.Second))
			},
		}
	})
}

func exitCode(pod *corev1.Pod, name string) (code int32) {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == name {
			_, _ = fmt.Sscanf(c.Command[len(c.Command)-1], "exit %d", &code) // any other command succeeds
		}
	}
	return code
}
