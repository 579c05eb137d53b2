package lifecycletest

import (
	"context"
	"errors"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// simulateProxy completes the copy of an engine whose members hold no data. A renewal restarts them.
func (e *Env) simulateProxy(engine, out ha.Engine) ha.Engine {
	call := func(verb string, drains bool) func(context.Context, ha.Conn, string) error {
		return func(_ context.Context, c ha.Conn, member string) error {
			return e.send(apiserver.Request{Verb: verb, Kind: apiserver.Pods, Namespace: c.Site.Namespace, Name: member}, func() (err error) {
				e.locked(func() {
					if drains && e.transactionOpen {
						err = errors.New(member + ": a client's transaction stays open")
					}
				})
				return err
			})
		}
	}
	out.Preset, out.Credentials = engine.Preset, engine.Credentials
	out.Proxy = &ha.Proxy{Prepare: call("prepare", true), Hold: call("hold", true), Release: call("release", false)}
	if engine.TLS != nil {
		out.TLS = new(*engine.TLS)
		out.TLS.Served, out.TLS.Reload = nil, nil
	}
	return out
}

// OpenTransaction has a client of every proxy keep a transaction open, until the returned function is called.
func (e *Env) OpenTransaction() (end func()) {
	return e.toggle(func(on bool) { e.transactionOpen = on })
}
