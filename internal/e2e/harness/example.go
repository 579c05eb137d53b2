package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ExamplePath returns where a file or a folder of examples/ is.
func (e *Env) ExamplePath(name string) string {
	e.Helper()
	path, err := filepath.Abs(filepath.Join(root, "examples", name))
	e.Must(err)
	return path
}

// Install applies a file of examples/ that holds a CustomResourceDefinition. When the test ends,
// the namespace's objects of that kind lose their finalizers, as no controller is left to clear them.
func (e *Env) Install(file, resource string) {
	e.Helper()
	e.Kubectl("apply", "--server-side", "-f", e.ExamplePath(file))
	e.Kubectl("wait", "--for=condition=Established", "crd/"+resource)
	e.Cleanup(func() {
		if e.Failed() {
			e.Log(e.Kubectl("get", resource, "-o", "yaml"))
		}
		for name := range strings.FieldsSeq(e.Kubectl("get", resource, "-o", "name")) {
			e.Kubectl("patch", name, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		}
	})
}

// Example is a controller of examples/ other than the operator. It is confined to the test's namespace.
type Example struct {
	env    *Env
	binary string
	log    *os.File
	cmd    *exec.Cmd // nil while it is down
}

// BuildExample builds a controller, and does not start it. A failed test prints the end of its log.
func (e *Env) BuildExample(name string) *Example {
	e.Helper()
	dir := e.TempDir()
	x := &Example{env: e, binary: filepath.Join(dir, name)}
	_, err := output(exec.CommandContext(e.Context(), "go", "-C", root, "build", "-o", x.binary, "./examples/"+name))
	e.Must(err)
	x.log, err = os.Create(filepath.Join(dir, "log"))
	e.Must(err)
	e.Cleanup(func() {
		x.Kill()
		if lines := strings.Split(x.Log(), "\n"); e.Failed() {
			e.Logf("----- the log of %s\n%s", name, strings.Join(lines[max(0, len(lines)-60):], "\n"))
		}
		e.Must(x.log.Close())
	})
	return x
}

// Start starts a fresh process, after killing the one that runs.
func (x *Example) Start(flags ...string) {
	x.env.Helper()
	x.Kill()
	x.env.Step("start %s %s", filepath.Base(x.binary), strings.Join(flags, " "))
	cmd := exec.Command(x.binary, append([]string{"--namespace=" + x.env.Namespace}, flags...)...)
	cmd.Stdout, cmd.Stderr = x.log, x.log
	x.env.Must(cmd.Start())
	x.cmd = cmd
}

// Kill ends the process with SIGKILL. It fails the test if the process had ended by itself.
func (x *Example) Kill() {
	x.env.Helper()
	if x.cmd == nil {
		return
	}
	_ = x.cmd.Process.Kill() // the state tells what came of these two
	_ = x.cmd.Wait()
	if x.cmd.ProcessState.Exited() {
		x.env.Errorf("%s ended by itself: %v", filepath.Base(x.binary), x.cmd.ProcessState)
	}
	x.cmd = nil
}

// Log returns what all its processes have printed.
func (x *Example) Log() string {
	x.env.Helper()
	text, err := os.ReadFile(x.log.Name())
	x.env.Must(err)
	return string(text)
}

// FollowAll is Cluster.Follow for pods that have no label of Ballast's: it takes all of the namespace.
// end waits until the watch has seen the given change, and returns those up to then.
func (e *Env) FollowAll() (end func(last Change) []Change) {
	e.Helper()
	h := &History{seen: map[types.UID][]Stage{}, up: map[types.UID]bool{}}
	var pods corev1.PodList
	e.Must(e.Client.List(e.Context(), &pods))
	for i := range pods.Items {
		h.note(&pods.Items[i], false)
	}
	h.changes = nil
	w, err := suite.client.Watch(e.Context(), &corev1.PodList{}, client.InNamespace(e.Namespace),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: pods.ResourceVersion}})
	e.Must(err)
	go func() {
		for event := range w.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok {
				h.note(pod, event.Type == watch.Deleted)
			}
		}
	}()
	return func(last Change) (changes []Change) {
		e.Helper()
		defer w.Stop()
		e.Eventually(fmt.Sprint(last), func() error {
			h.mu.Lock()
			defer h.mu.Unlock()
			changes = slices.Clone(h.changes[:slices.Index(h.changes, last)+1])
			if len(changes) == 0 {
				return fmt.Errorf("the pods went through %v", h.changes)
			}
			return nil
		})
		return changes
	}
}
