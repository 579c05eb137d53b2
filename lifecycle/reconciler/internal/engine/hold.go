package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// releaseTimeout bounds a release, which is sent even when the call's own time is up.
const releaseTimeout = 3 * time.Second

// Call carries out an action that is a request to an engine, with the clients held that it names. clients
// are by component. Unless inTurn is set, the proxies' members are called at once, as each one's clients wait for the slowest.
func Call(ctx context.Context, a plan.Action, clients map[string]Client, inTurn bool) error {
	subject := clients[a.Call.Component]
	if len(a.Holds) == 0 {
		return subject.call(ctx, a)
	}
	all := proxies{inTurn: inTurn}
	for _, hold := range a.Holds {
		all.members = append(all.members, proxyMember{clients[hold.Component], hold.Member})
	}
	subject.checkpoint(ctx, *a.Call)
	if err := all.call(ctx, callTimeout, func(p ha.Proxy) proxyFunc { return p.Prepare }); err != nil {
		return fmt.Errorf("it is put off: %w", err)
	}
	err := all.call(ctx, callTimeout, func(p ha.Proxy) proxyFunc { return p.Hold })
	if err == nil {
		err = subject.call(ctx, a)
	}
	return errors.Join(err, all.call(context.WithoutCancel(ctx), releaseTimeout, func(p ha.Proxy) proxyFunc { return p.Release }))
}

func (c Client) checkpoint(ctx context.Context, call plan.Call) {
	if c.engine.Checkpoint == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_ = c.engine.Checkpoint(ctx, c.conn, call) // it only shortens the wait
}

type proxyMember struct {
	Client
	name string
}

type proxyFunc = func(context.Context, ha.Conn, string) error

type proxies struct {
	members []proxyMember
	inTurn  bool
}

func (all proxies) call(ctx context.Context, timeout time.Duration, choose func(ha.Proxy) proxyFunc) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	errs := make([]error, len(all.members))
	var calling sync.WaitGroup
	for i, m := range all.members {
		switch do := choose(lo.FromPtr(m.engine.Proxy)); {
		case do == nil:
		case all.inTurn:
			errs[i] = do(ctx, m.conn, m.name)
		default:
			calling.Go(func() {
				defer func() { // on this goroutine, a panic would end the process
					if r := recover(); r != nil {
						errs[i] = fmt.Errorf("the call to %s panicked: %v", m.name, r)
					}
				}()
				errs[i] = do(ctx, m.conn, m.name)
			})
		}
	}
	calling.Wait()
	return errors.Join(errs...)
}
