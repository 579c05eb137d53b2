package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// patience is generous, because it costs time only when a test fails anyway.
	patience = 3 * time.Minute
	poll     = 200 * time.Millisecond
)

// Env is one test's namespace, which enforces restricted Pod Security. Its methods fail the test on an error.
type Env struct {
	testing.TB
	Namespace string
	// Client is uncached and confined to the namespace.
	Client client.Client
	// Patience bounds every wait.
	Patience time.Duration

	began     time.Time
	operators []*Operator

	mu             sync.Mutex
	recordVersions map[string]bool
}

// New makes a namespace for the test, and removes it afterwards. A failed test first prints what it held.
func New(t testing.TB) *Env {
	t.Helper()
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "e2e-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	if err := suite.client.Create(t.Context(), ns); err != nil {
		t.Fatal(err)
	}
	e := &Env{
		TB: t, Namespace: ns.Name, Client: client.NewNamespacedClient(suite.client, ns.Name), Patience: patience,
		began: time.Now(), recordVersions: map[string]bool{},
	}
	e.Step("namespace %s", ns.Name)
	t.Cleanup(e.tearDown)
	return e
}

func (e *Env) tearDown() {
	for _, o := range e.operators {
		o.close()
	}
	if e.Failed() {
		e.dump()
		if os.Getenv("BALLAST_E2E_KEEP") != "" {
			return
		}
	}
	// No operator is left to clear the finalizers.
	ctx := context.Background()
	clusters := listOf(clusterKind)
	errs := []error{e.Client.List(ctx, clusters)}
	for i := range clusters.Items {
		errs = append(errs, e.Client.Patch(ctx, &clusters.Items[i], mergePatch(`{"metadata":{"finalizers":null}}`)))
	}
	errs = append(errs, suite.client.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}}))
	for _, err := range errs {
		if client.IgnoreNotFound(err) != nil {
			e.Logf("cleaning up: %v", err)
		}
	}
}

// Step logs what the test does next, and when.
func (e *Env) Step(format string, args ...any) {
	e.Helper()
	e.Logf("%4.0fs %s", time.Since(e.began).Seconds(), fmt.Sprintf(format, args...))
}

// Must ends the test on an error.
func (e *Env) Must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

// Eventually waits until check returns nil. Its error should say what it saw instead.
func (e *Env) Eventually(what string, check func() error) {
	e.Helper()
	for deadline := time.Now().Add(e.Patience); ; time.Sleep(poll) {
		err := check()
		if err == nil {
			return
		}
		for _, o := range e.operators {
			e.Must(o.exited())
		}
		if time.Now().After(deadline) {
			e.Fatalf("waited %v for %s: %v", e.Patience, what, err)
		}
	}
}

// Consistently requires that check returns nil for the whole of d. It is for showing that something does not happen.
func (e *Env) Consistently(what string, d time.Duration, check func() error) {
	e.Helper()
	for deadline := time.Now().Add(d); time.Now().Before(deadline); time.Sleep(poll) {
		if err := check(); err != nil {
			e.Fatalf("expected %s: %v", what, err)
		}
	}
}

// Kubectl runs kubectl in the namespace and returns its output.
func (e *Env) Kubectl(args ...string) string {
	e.Helper()
	out, err := e.kubectl("", args...)
	e.Must(err)
	return out
}

func (e *Env) kubectl(stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), e.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "kubectl", append([]string{"--namespace", e.Namespace}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return output(cmd)
}

// Shell runs a command line as a person who pastes it would: with no namespace implied.
func (e *Env) Shell(line string) {
	e.Helper()
	e.Step("$ %s", line)
	_, err := output(exec.CommandContext(e.Context(), "sh", "-c", line))
	e.Must(err)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return string(out), fmt.Errorf("%v: %w\n%s", cmd.Args, err, &stderr)
	}
	return string(out), nil
}
