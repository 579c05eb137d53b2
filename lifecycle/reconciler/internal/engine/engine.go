// Package engine talks to a cluster's members through their engine.
//
// The planner never does I/O. When it wants a switchover, or a member's own report, it only says so,
// and this package calls the engine's function for that. A [Client] is bound to one component. It gives
// the engine the pods and Secrets that were observed, and puts a timeout on every call.
package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

const (
	callTimeout  = 30 * time.Second
	probeTimeout = 3 * time.Second
)

// Client calls the engine of one component. It may outlive the reconcile that made it.
type Client struct {
	engine ha.Engine
	conn   ha.Conn
	// rotation identifies the passwords in conn.Rotation.
	rotation string
}

func (c Client) call(ctx context.Context, a plan.Action) error {
	do := map[plan.Verb]func(context.Context, ha.Conn, plan.Call) error{
		plan.Switchover: c.engine.Switchover,
		plan.Restart:    c.engine.Restart,
		plan.Admit:      c.engine.Admit,
		plan.Join:       c.engine.Join,
		plan.Leave:      c.engine.Leave,

		plan.Reload: lo.FromPtr(c.engine.TLS).Reload,
		plan.Rotate: lo.FromPtr(c.engine.Credentials).Set,
	}[a.Verb]
	if do == nil {
		return fmt.Errorf("engine %q does not support %s", c.engine.Name, a.Verb)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return do(ctx, c.conn, *a.Call)
}

// Probe asks a member about itself. A failure is a report too, with Err set.
func (c Client) Probe(ctx context.Context, member string) (report ha.Report) {
	defer func() { // probes run on their own goroutines, where a panic would end the process
		if r := recover(); r != nil {
			report = ha.Report{Err: fmt.Sprintf("the probe of %s panicked: %v", member, r)}
		}
	}()
	if c.engine.Probe == nil {
		return ha.Report{Err: "the engine has no probe"}
	}
	limited, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	report, err := c.engine.Probe(limited, c.conn, member)
	if err != nil {
		return ha.Report{Err: err.Error()}
	}
	report.Secrets = c.askAboutSecrets(ctx, member)
	return report
}
