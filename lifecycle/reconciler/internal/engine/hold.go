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

// Call carries out an action that is a request to an engine, with the clients held that it names. clientOf returns the
// client of a component.
func Call(ctx context.Context, a plan.Action, clientOf func(component string) Client) error {
	subject := clientOf(a.Call.Component)
	if len(a.Holds) == 0 {
		return subject.call(ctx, a)
	}
	proxies := lo.Map(a.Holds, func(hold plan.Call, _ int) proxyMember { return proxyMember{clientOf(hold.Component), hold.Member} })
	subject.checkpoint(ctx, *a.Call)
	if err := onAll(ctx, proxies, callTimeout, func(p ha.Proxy) proxyFunc { return p.Prepare }); err != nil {
		return fmt.Errorf("it is put off: %w", err)
	}
	err := onAll(ctx, proxies, callTimeout, func(p ha.Proxy) proxyFunc { return p.Hold })
	if err == nil {
		err = subject.call(ctx, a)
	}
	return errors.Join(err, onAll(context.WithoutCancel(ctx), proxies, releaseTimeout, func(p ha.Proxy) proxyFunc { return p.Release }))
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

// onAll calls one of the proxies' functions on all members at once, as each one's clients wait for the slowest.
func onAll(ctx context.Context, members []proxyMember, timeout time.Duration, choose func(ha.Proxy) proxyFunc) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	errs := make([]error, len(members))
	var calling sync.WaitGroup
	for i, m := range members {
		if do := choose(lo.FromPtr(m.engine.Proxy)); do != nil {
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
