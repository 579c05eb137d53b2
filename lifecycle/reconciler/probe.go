package reconciler

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	probeTimeout = 3 * time.Second
	// patience is how long a worker waits for probes. Then it serves other clusters, and comes back.
	patience = 200 * time.Millisecond
	// A slow answer is good for answerLife. A member that gave none is not waited for again until
	// it answers, or has not been asked for silenceLife.
	answerLife  = 2 * time.Second
	silenceLife = time.Minute
)

var errProbing = errors.New("a probe is still under way")

// probes holds the probes that have outlasted a worker's patience, by pod.
type probes struct {
	mu   sync.Mutex
	slow map[types.UID]*probe
}

type probe struct {
	done chan struct{}
	// report and ended may be read once done is closed.
	report ha.Report
	ended  time.Time
	// silence is the report of the probe before, if that one failed.
	silence *ha.Report
}

// probe asks members about themselves, all at once. A failure is a report too.
func (o *observer) probe(ctx context.Context, members []string) error {
	started := map[string]*probe{}
	uids := map[string]types.UID{}
	for _, member := range members {
		pod := o.objects[objects.Pod.Ref(o.seen.Owner.Namespace, member)]
		if pod == nil {
			o.seen.Reports[member] = ha.Report{Err: member + " has no pod"}
			continue
		}
		engine, conn := o.connect(pod.GetLabels()[topology.ComponentLabel])
		ask := func() ha.Report { return ask(context.WithoutCancel(ctx), engine, conn, member) }
		if o.options.Parallelism == 1 {
			o.seen.Reports[member] = ask()
			continue
		}
		started[member], uids[member] = o.probes.start(pod.GetUID(), ask), pod.GetUID()
	}
	if len(started) == 0 {
		return nil
	}

	impatient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var err error
	for member, p := range started {
		if p.silence == nil {
			select {
			case <-p.done:
			case <-impatient.Done():
			}
		}
		switch {
		case p.isDone():
			o.seen.Reports[member] = p.report
		case p.silence != nil:
			o.seen.Reports[member] = *p.silence
		default:
			err = errProbing
		}
		o.probes.keep(uids[member], p)
	}
	return err
}

// start returns the probe of a pod that is under way or has just ended, or else begins one.
func (ps *probes) start(pod types.UID, ask func() ha.Report) *probe {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for uid, p := range ps.slow {
		if p.isDone() && time.Since(p.ended) > silenceLife {
			delete(ps.slow, uid)
		}
	}
	last := ps.slow[pod]
	if last != nil && (!last.isDone() || time.Since(last.ended) < answerLife) {
		return last
	}
	delete(ps.slow, pod)
	p := &probe{done: make(chan struct{})}
	if last != nil && last.report.Err != "" {
		p.silence = &last.report
	}
	go func() {
		p.report = ask()
		p.ended = time.Now()
		close(p.done)
	}()
	return p
}

// keep holds on to a probe that has not ended. A quick answer is never used twice.
func (ps *probes) keep(pod types.UID, p *probe) {
	if p.isDone() {
		return
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.slow == nil {
		ps.slow = map[types.UID]*probe{}
	}
	ps.slow[pod] = p
}

func (p *probe) isDone() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func ask(ctx context.Context, engine ha.Engine, conn ha.Conn, member string) (report ha.Report) {
	defer func() { // on this goroutine, a panic would end the process
		if r := recover(); r != nil {
			report = ha.Report{Err: fmt.Sprintf("the probe of %s panicked: %v", member, r)}
		}
	}()
	if engine.Probe == nil {
		return ha.Report{Err: "the engine has no probe"}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	report, err := engine.Probe(ctx, conn, member)
	if err != nil {
		return ha.Report{Err: err.Error()}
	}
	return report
}
