// Package contract tests an engine against the real system, on a real Kubernetes cluster, while one member
// is sick.
//
// [Run] crosses each operation with each sickness, and each such cell is a subtest, such as
// Switchover/Stalled. A client writes throughout. A cell passes if
//
//  1. while the member is sick, the operation either finishes, or stands still and says why;
//  2. it finishes once the sickness has ended, and the cluster is then Ready;
//  3. every write that was acknowledged is still there.
//
// The reconciler runs in the test's process, which must therefore be able to reach the pods' addresses.
// docs/contract.md describes the cells.
package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/topology"
)

// Suite describes the system to test. Its functions must return when their context ends.
type Suite struct {
	_ [0]func()

	// Planner holds the engine.
	Planner lifecycle.Planner
	// Spec is the cluster to run. Short timings in its parameters make the suite faster.
	Spec topology.Spec
	// Component names the component to test, which needs three members or more. The default is the first.
	Component string

	// Write stores the number n as an application would. A nil error is an acknowledgement. The calls come
	// one after another, so Write may keep a connection between them.
	Write func(ctx context.Context, c *Cluster, n int) error
	// Verify reads the acknowledged numbers back, and returns those that are lost. After an error it is called again.
	Verify func(ctx context.Context, c *Cluster, acknowledged []int) (lost []int, err error)
	// Stall stops a replica from taking in writes, as quietly as it can. SIGSTOP of the process that receives
	// them is the usual way. The stall must end with the member's pod: resume is called only if that is still there.
	Stall func(ctx context.Context, c *Cluster, member string) (resume func(context.Context) error, err error)
	// HoldCopy keeps an empty member from finishing its copy of the data, until release is called. It is called
	// when the member's pod has its address, and just before its server starts. The hold is released at the
	// latest when that pod is gone. If HoldCopy is nil, the suite keeps the server from starting instead.
	HoldCopy func(ctx context.Context, c *Cluster, member string) (release func(context.Context) error, err error)

	// HelperImage runs the init container and the sidecar that the suite adds to each member. It needs sh, sleep
	// and rm. The default is the component's image.
	HelperImage string
	// WriteInterval is the pause between two writes. The default is 100ms.
	WriteInterval time.Duration
	// Patience limits each wait, and twice that the cluster's creation. The default is 5 minutes.
	Patience time.Duration
}

// Run runs the cells that apply to the system, and logs those that do not.
//
// It uses the Kubernetes cluster that KUBECONFIG names, and fails if that variable is not set. There it
// installs the kind Contract of the group test.ballast.dev, which stays, and makes a namespace, which it
// deletes. The cells share one cluster, and only a failure is followed by a new one.
func Run(t *testing.T, s Suite) {
	t.Helper()
	s, err := s.withDefaults()
	if err != nil {
		t.Fatal("contract: ", err)
	}
	server, err := connect(t.Context(), s.Patience)
	if err != nil {
		t.Fatal("contract: ", err)
	}
	b := &bench{suite: s, server: server}
	t.Cleanup(func() { b.discard(t) })

	for _, op := range operations() {
		t.Run(op.name, func(t *testing.T) {
			for _, sick := range sicknesses() {
				if why := cmp.Or(op.leftOut(s.traits()), sick.leftOut(s.traits())); why != "" {
					t.Logf("cell %s/%s: left out: %s", op.name, sick.name, why)
					continue
				}
				t.Run(sick.name, func(t *testing.T) { b.run(t, cell{op, sick}) })
			}
		})
	}
}

// bench keeps one cluster from cell to cell.
type bench struct {
	suite  Suite
	server apiServer
	system *system
}

func (b *bench) run(t *testing.T, c cell) {
	began := time.Now()
	outcome, err := "", b.prepare(t.Context())
	if err == nil {
		began = time.Now()
		outcome, err = c.run(t.Context(), b.system)
	}
	took := time.Since(began).Round(time.Second)
	if err == nil {
		if os.Getenv("BALLAST_CONTRACT_TRACE") != "" {
			t.Logf("what happened:\n%s", &b.system.journal)
		}
		t.Logf("cell %s: passed in %v: %s", c, took, outcome)
		return
	}
	t.Errorf("cell %s: failed in %v: %v", c, took, err)
	if b.system != nil {
		t.Log(b.system.describe(t.Context()))
	}
	b.discard(t)
}

func (b *bench) prepare(ctx context.Context) (err error) {
	if b.system != nil {
		b.system.journal.clear()
		return nil
	}
	if b.system, err = newSystem(ctx, b.server, b.suite); err != nil {
		return err
	}
	return b.system.start(ctx)
}

func (b *bench) discard(t *testing.T) {
	if b.system == nil {
		return
	}
	if err := b.system.remove(context.WithoutCancel(t.Context())); err != nil {
		t.Errorf("deleting the namespace %s: %v", b.system.Namespace, err)
	}
	b.system = nil
}

// withDefaults checks the suite, and returns a copy that has its defaults and the suite's containers.
func (s Suite) withDefaults() (Suite, error) {
	s.Spec = *s.Spec.DeepCopy()
	if len(s.Spec.Components) == 0 {
		return s, errors.New("Suite.Spec has no component")
	}
	s.Component = cmp.Or(s.Component, s.Spec.Components[0].Name)
	s.WriteInterval, s.Patience = cmp.Or(s.WriteInterval, 100*time.Millisecond), cmp.Or(s.Patience, 5*time.Minute)
	c := s.component()
	switch {
	case s.Write == nil, s.Verify == nil, s.Stall == nil:
		return s, errors.New("Suite.Write, Suite.Verify and Suite.Stall are all required")
	case s.WriteInterval < 0, s.Patience < 0:
		return s, errors.New("Suite.WriteInterval and Suite.Patience cannot be negative")
	case c == nil:
		return s, fmt.Errorf("Suite.Component is %q, but Suite.Spec has no such component", s.Component)
	case c.Size() < 3:
		return s, fmt.Errorf("Suite.Spec gives %s replicas: %d, but a cell needs a primary, a sick member and a good one", c.Name, c.Size())
	case s.Spec.Stopped:
		return s, errors.New("Suite.Spec is stopped, but each cell begins with a running cluster")
	case s.HelperImage == "" && c.Image == "":
		return s, fmt.Errorf("Suite.HelperImage is required, because Suite.Spec gives %s no image", c.Name)
	}
	if errs := s.Planner.Validate(clusterName, s.Spec, field.NewPath("Suite", "Spec")); len(errs) > 0 {
		return s, errs.ToAggregate()
	}
	var err error
	c.Template, err = withHelpers(c.Template, cmp.Or(s.HelperImage, c.Image))
	return s, err
}

// component points into the spec at the component to test.
func (s Suite) component() *topology.Component {
	i := slices.IndexFunc(s.Spec.Components, func(c topology.Component) bool { return c.Name == s.Component })
	if i < 0 {
		return nil
	}
	return &s.Spec.Components[i]
}
