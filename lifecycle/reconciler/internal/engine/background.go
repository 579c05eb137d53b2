package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/plan/executor"
)

// ErrUnderWay stands for the outcome of a call that goes on in the background.
var ErrUnderWay = errors.New("the call is under way")

// Background makes calls to engines without holding a worker: a controller has few, and a switchover may hang for
// half a minute. It is safe for concurrent use.
type Background struct {
	// stopping ends with the controller.
	stopping context.Context
	wake     func(types.NamespacedName)

	mu       sync.Mutex
	changed  sync.Cond
	running  map[types.NamespacedName]int
	outcomes map[types.NamespacedName][]executor.Outcome
}

// NewBackground returns a Background whose calls are cancelled with ctx. It wakes a cluster when one of its calls ends.
func NewBackground(ctx context.Context, wake func(types.NamespacedName)) *Background {
	b := &Background{stopping: ctx, wake: wake, running: map[types.NamespacedName]int{}, outcomes: map[types.NamespacedName][]executor.Outcome{}}
	b.changed.L = &b.mu
	return b
}

// Start begins the call for an action, with the values of ctx, and returns [ErrUnderWay].
func (b *Background) Start(ctx context.Context, cluster types.NamespacedName, a plan.Action, call func(context.Context) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running[cluster]++
	go func() {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(b.stopping, cancel)()
		alone := executor.Executor{Call: func(ctx context.Context, _ plan.Action) (err error) {
			defer func() { // on this goroutine, a panic would end the process
				if r := recover(); r != nil {
					err = fmt.Errorf("the call panicked: %v", r)
				}
			}()
			return call(ctx)
		}}
		outcomes, _ := alone.Apply(ctx, plan.Plan{Actions: []plan.Action{a}}) // the outcome has the error
		b.end(cluster, outcomes)
		b.wake(cluster)
	}()
	return ErrUnderWay
}

func (b *Background) end(cluster types.NamespacedName, outcomes []executor.Outcome) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outcomes[cluster] = append(b.outcomes[cluster], outcomes...)
	if b.running[cluster]--; b.running[cluster] == 0 {
		delete(b.running, cluster)
	}
	b.changed.Broadcast()
}

// Collect returns the outcomes of a cluster's calls, once, unless one is still running. A nil Background has none.
func (b *Background) Collect(cluster types.NamespacedName) (outcomes []executor.Outcome, running bool) {
	if b == nil {
		return nil, false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running[cluster] > 0 {
		return nil, true
	}
	outcomes = b.outcomes[cluster]
	delete(b.outcomes, cluster)
	return outcomes, false
}

// Wait returns once no call runs. One that was cancelled still releases the clients that it holds.
func (b *Background) Wait() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.running) > 0 {
		b.changed.Wait()
	}
}
