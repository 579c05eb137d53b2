// Package conformance tests the Kubernetes behaviour that Ballast relies on.
//
// A test on the simulation is only meaningful if the simulation behaves like Kubernetes. This
// package is one suite that both the simulation and a real cluster must pass, and no case knows
// which of them it runs on. When Ballast comes to depend on another behaviour, add a case for it
// here.
package conformance

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cluster is an empty namespace on a cluster whose default storage class cannot expand.
type Cluster struct {
	// Client reads from the API server, not from a cache.
	Client    client.Client
	Namespace string
	Images    Images
	// Tick lets a second pass.
	Tick func()
}

// Images are those that the pods run. On a real cluster all but Missing are one image with a
// shell, and the command does the rest. The simulation runs no command: it goes by the image, and
// takes an exit code from a command that ends in "exit N".
type Images struct {
	Shell, Hanging, Greedy, Missing string
}

// Run runs the cases in parallel, each on what open returns for it.
func Run(t *testing.T, open func(*testing.T) Cluster) {
	for name, run := range map[string]func(trial){
		"UIDs":                uids,
		"Generations":         generations,
		"Preconditions":       preconditions,
		"Finalizers":          finalizers,
		"Defaults":            defaults,
		"ImmutableFields":     immutableFields,
		"BackgroundCascade":   backgroundCascade,
		"ForegroundCascade":   foregroundCascade,
		"OrphanCascade":       orphanCascade,
		"GracefulTermination": gracefulTermination,
		"Claims":              claims,
		"Evictions":           evictions,
		"Pulls":               pulls,
		"MissingSecret":       missingSecret,
		"InitContainers":      initContainers,
		"PodsThatEnd":         podsThatEnd,
		"Ordinals":            ordinals,
		"Revisions":           revisions,
		"Adoption":            adoption,
		"JobCompletes":        jobCompletes,
		"JobBackoffLimit":     jobBackoffLimit,
		"JobDeadline":         jobDeadline,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(trial{t, open(t)})
		})
	}
}

// trial is one case on one cluster.
type trial struct {
	*testing.T
	Cluster
}

// maxTicks limits each wait.
const maxTicks = 180

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t trial) equal(what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// refused checks the reason for which a request failed.
func (t trial) refused(what string, err error, want metav1.StatusReason) {
	t.Helper()
	if got := apierrors.ReasonForError(err); got != want {
		t.Errorf("%s: got %q (%v), want %s", what, got, err, want)
	}
}

// await lets time pass until look sees what is wanted.
func await[T any](t trial, what string, want T, look func() T) {
	t.Helper()
	for ticks := 0; ; ticks++ {
		diff := cmp.Diff(want, look(), cmpopts.EquateEmpty())
		if diff == "" {
			return
		}
		if ticks == maxTicks {
			t.Fatalf("%s, after %d seconds (-want +got):\n%s", what, ticks, diff)
		}
		t.Tick()
	}
}

// linger waits long enough for the controllers to do something that they should not.
func (t trial) linger() {
	for range 3 {
		t.Tick()
	}
}

func create[T client.Object](t trial, obj T) T {
	t.Helper()
	t.must(t.Client.Create(t.Context(), obj))
	return obj
}

// reload brings obj up to date.
func reload[T any, P interface {
	*T
	client.Object
}](t trial, obj P) P {
	t.Helper()
	fresh := P(new(T))
	t.must(t.Client.Get(t.Context(), client.ObjectKeyFromObject(obj), fresh))
	*obj = *fresh
	return obj
}

func (t trial) exists(obj client.Object) bool {
	t.Helper()
	probe, _ := obj.DeepCopyObject().(client.Object)
	err := t.Client.Get(t.Context(), client.ObjectKeyFromObject(obj), probe)
	t.must(client.IgnoreNotFound(err))
	return err == nil && probe.GetUID() == obj.GetUID()
}

func (t trial) awaitGone(obj client.Object) {
	t.Helper()
	await(t, obj.GetName()+" exists", false, func() bool { return t.exists(obj) })
}

func (t trial) remove(obj client.Object, o ...client.DeleteOption) {
	t.Helper()
	t.must(t.Client.Delete(t.Context(), obj, o...))
}

func (t trial) patch(obj client.Object, format string, args ...any) error {
	return t.Client.Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

func (t trial) list(list client.ObjectList) {
	t.Helper()
	t.must(t.Client.List(t.Context(), list, client.InNamespace(t.Namespace)))
}
