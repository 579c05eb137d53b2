package reconciler

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
)

// settled is a plan with nothing to do, and what it rests on.
//
// Members renew locks and publish positions all day, and each time wake the reconciler. The planner
// reads those only through the engine. So while the engine makes the same of them, and nothing else
// has changed, the plan stands, and nothing need be rendered or compared.
type settled struct {
	plan      plan.Plan
	needs     []plan.Need
	questions []question
	basis     uint64
}

// question is a call that the planner made to an engine's Interpret or Amend.
type question struct {
	interpret func(ha.Evidence) ha.Group
	amend     func(ha.Evidence) []plan.Object
	// evidence lacks its objects, which pods and state name.
	evidence    ha.Evidence
	pods, state []plan.Ref
}

// overhearing returns a planner whose calls to the engines are noted in o.questions.
func (o *observer) overhearing(p lifecycle.Planner) lifecycle.Planner {
	note := func(q question, e ha.Evidence) {
		for _, pod := range e.Pods {
			q.pods = append(q.pods, objects.RefOf(pod))
		}
		for _, object := range e.State {
			q.state = append(q.state, objects.RefOf(object))
		}
		q.evidence = e
		q.evidence.Pods, q.evidence.State, q.evidence.Reports = nil, nil, nil
		o.questions = append(o.questions, q)
	}
	p.Engines = slices.Clone(p.Engines)
	for i, engine := range p.Engines {
		if interpret := engine.Interpret; interpret != nil {
			p.Engines[i].Interpret = func(e ha.Evidence) ha.Group { note(question{interpret: interpret}, e); return interpret(e) }
		}
		if amend := engine.Amend; amend != nil {
			p.Engines[i].Amend = func(e ha.Evidence) []plan.Object { note(question{amend: amend}, e); return amend(e) }
		}
	}
	return p
}

// settle returns nil unless the plan has nothing to do, and rests on nothing but the cache: on no
// probe, no live read, no gate and no moment in time.
func (o *observer) settle(p plan.Plan) *settled {
	if len(p.Actions)+len(p.Waits) > 0 || p.RequeueAfter > 0 || o.desired.Err != nil ||
		slices.ContainsFunc(p.Warnings, func(w plan.Wait) bool { return w.Reason != plan.NodesUnreadable }) ||
		slices.ContainsFunc(o.needs, func(n plan.Need) bool { return n.From != plan.Cached }) {
		return nil
	}
	return &settled{plan: p, needs: slices.Clone(o.needs), questions: o.questions, basis: o.basis(o.questions)}
}

// stillHolds reads what a settled plan read, and reports whether that is as it was.
func (o *observer) stillHolds(ctx context.Context, s *settled) bool {
	// An error comes again when the plan is made afresh.
	return o.desired.Err == nil && o.meet(ctx, s.needs) == nil && o.basis(s.questions) == s.basis
}

// basis is a digest of all that the planner can see.
func (o *observer) basis(questions []question) uint64 {
	owner := &o.seen.Owner
	sum := digest(owner.ResourceVersion, objects.Hash(o.desired), objects.Hash(owner.Annotations), outline(owner)) + uint64(len(o.seen.Forbidden))
	for ref, object := range o.objects {
		version := object.GetResourceVersion()
		if pod, ok := object.(*corev1.Pod); ok && !objects.Stamped(pod) {
			version = podVersion(pod)
		} else if !objects.Stamped(object) && slices.ContainsFunc(questions, func(q question) bool { return slices.Contains(q.state, ref) }) && !o.follows(ref) {
			version = outline(object)
		}
		sum += digest(ref.Kind, ref.Name, version)
	}
	for i, q := range questions {
		sum += digest(o.answer(q)) * uint64(2*i+1)
	}
	return sum
}

// follows reports an object that the planner asked for by name, and so reads for itself.
func (o *observer) follows(ref plan.Ref) bool { return o.seen.Read[ref] != "" }

// outline is what the planner reads of any object, whatever its content.
func outline(o metav1.Object) string {
	return objects.Hash(metav1.ObjectMeta{
		UID: o.GetUID(), Generation: o.GetGeneration(), DeletionTimestamp: o.GetDeletionTimestamp(),
		Labels: o.GetLabels(), Finalizers: o.GetFinalizers(), OwnerReferences: o.GetOwnerReferences(),
	})
}

// podVersion leaves out the annotations that are not Ballast's or Kubernetes'.
func podVersion(pod *corev1.Pod) string {
	known := map[string]string{}
	for key, value := range pod.Annotations {
		if strings.HasPrefix(key, "ballast.dev/") || strings.Contains(key, "kubernetes.io/") {
			known[key] = value
		}
	}
	return outline(pod) + pod.Spec.NodeName + objects.Hash(known) + objects.Hash(&pod.Status)
}

// answer asks the engine again, about the objects as they are now.
func (o *observer) answer(q question) string {
	e := q.evidence
	for _, ref := range q.pods {
		if pod, ok := o.objects[ref].(*corev1.Pod); ok {
			e.Pods = append(e.Pods, pod)
		}
	}
	for _, ref := range q.state {
		if object := o.objects[ref]; object != nil {
			e.State = append(e.State, object)
		}
	}
	if q.amend != nil {
		return objects.Hash(len(q.amend(e)))
	}

	// Of a lock's age and a replica's lag, a settled plan heeds only who leads and who has caught up.
	g := q.interpret(e)
	primary, _ := g.Primary()
	text := primary.Name
	if g.Lock != nil {
		g.Lock = &ha.Lock{Holder: g.Lock.Holder}
	}
	g.Members = slices.Clone(g.Members)
	for i, m := range g.Members {
		if m.CaughtUp() {
			text += " " + m.Name
		}
		g.Members[i].Report.Lag, g.Members[i].Created = nil, time.Time{}
	}
	return text + objects.Hash(g)
}

var seed = maphash.MakeSeed()

func digest(parts ...string) (sum uint64) {
	for _, part := range parts {
		sum = maphash.Comparable(seed, sum) + maphash.String(seed, part)
	}
	return sum
}
