package lifecycletest

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// Request is one request that the operator sent. Reads from its cache do not count.
type Request struct {
	_ [0]func()

	At time.Time
	// Verb is get, list, create, update, patch, delete or deletecollection for the API server, and
	// probe, switchover, restart, admit, join, leave, reload, rotate, prepare, hold or release for a member, which is named by its pod.
	Verb                  string
	Kind, Namespace, Name string
	Subresource           string
	// Err is the error that the operator got. It is nil while the request is being intercepted.
	Err error
}

// Writes reports whether the request is meant to change something.
func (r Request) Writes() bool { return r.Verb != "get" && r.Verb != "list" && r.Verb != "probe" }

// disrupts reports whether the request moves the primary, or takes a pod or a PVC away.
func (r Request) disrupts() bool {
	return r.Verb == "switchover" || r.Subresource == "eviction" || r.Verb == "delete" && (r.Kind == "Pod" || r.Kind == "PersistentVolumeClaim")
}

// String returns a line such as "patch Cluster/shop/status".
func (r Request) String() string {
	text := strings.TrimRight(r.Verb+" "+r.Kind+"/"+r.Name+"/"+r.Subresource, "/")
	if r.Err != nil {
		text += ": " + r.Err.Error()
	}
	return text
}

// Requests returns the requests of every operator process so far, oldest first.
func (e *Env) Requests() []Request { return slices.Clip(e.requests) }

// Intercept passes each of the operator's requests to f, until it is called again; nil removes the
// interceptor. A request takes effect only if f calls send, and the operator gets the error that f
// returns, so f can reject a request or lose its reply. It may also use the Env to kill the
// operator, change objects or advance the clock in the middle of a reconcile.
func (e *Env) Intercept(f func(r Request, send func() error) error) { e.intercept = f }

var errKilled = errors.New("the operator has been killed")

// request sends a request from an operator process. Every request passes through it.
func (e *Env) request(p *process, to apiserver.Request, send func() error) error {
	e.gate.Lock()
	defer e.gate.Unlock()
	if p == nil || p != e.process {
		return errKilled
	}
	r := Request{At: e.Now(), Verb: to.Verb, Kind: to.Kind.GVK.Kind, Namespace: to.Namespace, Name: to.Name, Subresource: to.Subresource}
	if r.Writes() {
		e.stirs++
	}
	deliver := func() error {
		if p != e.process {
			return errKilled
		}
		if err := p.authorize(to.Kind); err != nil {
			return err
		}
		if !r.Writes() {
			e.entries = append(e.entries, entry{e.Now(), &r})
			return send()
		}
		return e.write(&r, send)
	}
	if e.intercept == nil {
		r.Err = deliver()
	} else {
		var answer error
		r.Err = e.intercept(r, func() error {
			answer = deliver()
			return answer
		})
		if r.Err != nil && !errors.Is(r.Err, answer) { // the interceptor has made the error up
			e.distract()
		}
	}
	e.requests = append(e.requests, r)
	return r.Err
}

// write sends a write and lets Kubernetes react immediately, because a real cluster does not wait
// for a reconcile to end.
func (e *Env) write(r *Request, send func() error) (err error) {
	e.checkedChange(byOperator, func() bool {
		e.entries = append(e.entries, entry{e.Now(), r})
		before := e.logLength()
		if err = send(); err == nil {
			e.writes++
		}
		if e.logLength() > before {
			e.changes, e.lastChange = e.changes+1, *r
		}
		return err == nil
	})
	e.runCluster()
	return err
}
