package harness

import (
	"errors"
	"sync/atomic"
)

// Gate holds back some of an operator's requests.
type Gate struct {
	operator *Operator
	held     atomic.Pointer[Request]
	open     chan struct{}
}

// Hold holds back every request that matches, until Release. It replaces the operator's interceptor.
// match runs on the proxy's goroutines, so it must not end the test.
func (o *Operator) Hold(match func(Request) bool) *Gate {
	g := &Gate{operator: o, open: make(chan struct{})}
	o.Intercept(func(r Request, forward func() bool) {
		if match(r) {
			g.held.CompareAndSwap(nil, &r)
			select {
			case <-g.open:
			case <-o.closing:
			}
		}
		forward()
	})
	return g
}

// Wait waits until a request is held.
func (g *Gate) Wait() {
	e := g.operator.env
	e.Helper()
	e.Eventually("the operator to reach the gate", func() error {
		if g.held.Load() == nil {
			return errors.New("no request has matched")
		}
		return nil
	})
	e.Step("holding %v", g.held.Load())
}

// Release lets the held requests go on, and all later ones. Those of a process that was killed meanwhile are lost.
func (g *Gate) Release() { close(g.open) }
