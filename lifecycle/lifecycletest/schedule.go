package lifecycletest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
)

// How long faults last.
const (
	// pause is long enough for a pod to stop, start and become primary.
	pause = 4 * time.Second
	// outage is long enough for a lock to expire, and for a node to be marked unreachable.
	outage = time.Minute
)

// fault is something that can go wrong at a request.
type fault struct {
	name string
	// atReads means that the fault is also tried at reads. For most faults, that would only repeat
	// their effect at the next write.
	atReads bool
	// inject runs in place of the request.
	inject func(r *run, send func() error) error
}

// injection is a fault at one of the requests since the setup, counted from 0.
type injection struct {
	at int
	*fault
}

// schedule lists the faults of one run, in the order of their requests.
type schedule []injection

// String returns a text such as "7:crash,12:lag/Pod".
func (s schedule) String() string {
	parts := make([]string, len(s))
	for i, in := range s {
		parts[i] = strconv.Itoa(in.at) + ":" + in.name
	}
	return strings.Join(parts, ",")
}

func parseSchedule(text string, faults []fault) (s schedule, err error) {
	for part := range strings.SplitSeq(text, ",") {
		number, name, _ := strings.Cut(part, ":")
		at, err := strconv.Atoi(number)
		i := slices.IndexFunc(faults, func(f fault) bool { return f.name == name })
		if err != nil || at < 0 || i < 0 {
			return nil, fmt.Errorf("%q is not REQUEST:FAULT, with a fault of this scenario", part)
		}
		s = append(s, injection{at, &faults[i]})
	}
	return s, nil
}

// catalogue lists the faults to try. It is called on a run without faults, which shows the kinds,
// pods and nodes that the scenario involves.
func (r *run) catalogue() []fault {
	faults := []fault{
		{"reject", true, func(*run, func() error) error { return apierrors.NewServiceUnavailable("rejected by a fault") }},
		{"lose-reply", false, func(_ *run, send func() error) error {
			_ = send() // the operator never learns the result
			return apierrors.NewTimeoutError("the reply was lost by a fault", 0)
		}},
		before("delay", func(r *run) { r.env.Advance(pause) }),
		crash("crash", func(r *run) { r.env.Start(r.env.operator) }),
		crash("outage", func(r *run) { r.lastFor(outage, r.revive) }),
	}
	faults = append(faults, r.refusals()...)
	kinds, pods, nodes := r.inventory()
	for _, kind := range kinds {
		faults = append(faults,
			before("lag/"+kind, func(r *run) { r.lastFor(pause, r.env.hold(r.env.process, r.kinds(kind))) }),
			crash("rewind/"+kind, func(r *run) { r.rewind(r.kinds(kind)) }))
	}
	faults = append(faults, crash("rewind", func(r *run) { r.rewind(r.kinds(kinds...)) }))
	for _, pod := range pods {
		faults = append(faults,
			before("lose-pod/"+pod.Name, func(r *run) { r.deletePod(pod) }),
			lasting("crash-loop/"+pod.Name, func(r *run) func() { return r.env.CrashLoop(pod.Namespace, pod.Name) }))
	}
	faults = append(faults, r.sicknesses(pods)...)
	for _, node := range nodes {
		faults = append(faults, before("lose-node/"+node, func(r *run) { r.lastFor(outage, r.env.KillNode(node)) }))
	}
	for _, change := range r.Changes {
		faults = append(faults, before("change/"+strings.Join(strings.FieldsFunc(change.Name, isSeparator), "-"), func(r *run) {
			if err := change.Do(r.env); err != nil {
				r.env.trace("skipped: " + err.Error())
			}
			r.changed = true
		}))
	}
	return faults
}

// isSeparator reports whether a character cannot appear in a fault's name in a quoted schedule.
func isSeparator(c rune) bool { return strings.ContainsRune(" ,'", c) }

// before returns a fault that occurs after the operator has decided, but before its request
// arrives.
func before(name string, strike func(*run)) fault {
	return fault{name: name, inject: func(r *run, send func() error) error {
		strike(r)
		return send()
	}}
}

// crash is a fault that kills the operator once its request has taken effect.
func crash(name string, then func(*run)) fault {
	return fault{name: name, inject: func(r *run, send func() error) error {
		err := send()
		r.env.Kill()
		then(r)
		return err
	}}
}

// inventory returns what the run involved: the owner's kind and the kinds that changed during the
// steps, the pods, and their nodes.
func (r *run) inventory() (kinds []string, pods []*corev1.Pod, nodes []string) {
	kinds = []string{r.env.ownerKind.GVK.Kind}
	for i, event := range r.env.api.Log() {
		if name := event.Kind.GVK.Kind; i >= r.marks[0] && !slices.Contains(kinds, name) {
			kinds = append(kinds, name)
		}
		if pod, ok := event.New.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
			if !slices.ContainsFunc(pods, func(p *corev1.Pod) bool { return p.Namespace == pod.Namespace && p.Name == pod.Name }) {
				pods = append(pods, pod)
			}
			if !slices.Contains(nodes, pod.Spec.NodeName) {
				nodes = append(nodes, pod.Spec.NodeName)
			}
		}
	}
	return kinds, pods, nodes
}

// kinds looks names up in this run's own server.
func (r *run) kinds(names ...string) []*apiserver.Kind {
	return slices.DeleteFunc(slices.Clone(r.env.api.Kinds()), func(k *apiserver.Kind) bool { return !slices.Contains(names, k.GVK.Kind) })
}

// rewind restarts the operator with a stale cache. The cache shows these kinds as they were just
// after the previous step was taken or, during the first step, at the end of the setup.
func (r *run) rewind(kinds []*apiserver.Kind) {
	r.env.start(r.env.operator, r.marks[max(0, len(r.marks)-2)], kinds)
	r.lastFor(pause, r.env.hold(r.env.process, kinds))
}

func (r *run) revive() {
	if r.env.process == nil {
		r.env.Start(r.env.operator)
	}
}

func (r *run) lastFor(d time.Duration, heal func()) {
	r.env.timers = append(r.env.timers, timer{r.env.Now().Add(d), heal})
}
