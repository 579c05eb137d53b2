package harness

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Registry returns the registry that stands for the lab's in the specs.
func (*Env) Registry() string { return suite.registry }

// CopyImage gives an image of the registry a second name there.
func (e *Env) CopyImage(from, to string) {
	e.Helper()
	e.Step("push %s", to)
	_, err := output(exec.CommandContext(e.Context(), "skopeo", "copy", "--quiet", "--src-tls-verify=false", "--dest-tls-verify=false",
		"docker://"+from, "docker://"+to))
	e.Must(err)
}

// WatchImages notes the images of every pod that the namespace gets, however briefly it lives, until end is called.
// It reads the pods itself, so as not to share a blind spot with the code that mirrors them.
func (e *Env) WatchImages() (end func() []string) {
	e.Helper()
	var pods corev1.PodList
	e.Must(e.Client.List(e.Context(), &pods))
	// The API server may end a watch at any time. This one goes on from where it was.
	w, err := watchtools.NewRetryWatcherWithContext(e.Context(), pods.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return suite.client.Watch(ctx, &corev1.PodList{}, client.InNamespace(e.Namespace), &client.ListOptions{Raw: &options})
		},
	})
	e.Must(err)
	seen, done := map[string]bool{}, make(chan struct{})
	go func() {
		defer close(done)
		for event := range w.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok {
				for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
					seen[c.Image] = true
				}
			}
		}
	}()
	return func() []string {
		e.Helper()
		select {
		case <-done:
			e.Must(errors.New("the watch on pods ended early"))
		default:
		}
		w.Stop()
		<-done
		return slices.Sorted(maps.Keys(seen))
	}
}
