package lifecycle

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Planner plans for clusters. Its fields are the site's settings; the zero value runs generic components.
type Planner struct {
	_ [0]func()

	// Engines are those that a component may name.
	Engines []ha.Engine
	// Images applies to every cluster, as [images.Policy.Under] says.
	Images images.Policy
	// DrainTaints are the keys of the node taints that announce a drain, and so move a primary.
	// Nil means [ha.DefaultDrainTaints]; an empty list means none.
	DrainTaints []string
	// BackupKinds are searched for objects with [topology.BackupLabel] under the WipeOut policy,
	// besides the kinds that the cluster uses anyway.
	BackupKinds []schema.GroupVersionKind
}

// Desired is what an owner asks for.
type Desired struct {
	_ [0]func()

	Spec topology.Spec
	// Objects are your own, by component. They are labelled, repaired, pruned and torn down with
	// it; Secrets and claims count as its data. Leave their namespace empty.
	Objects map[string][]plan.Object
	// Err says that the spec could not be built. It is reported as an invalid spec: what runs
	// keeps running, and deletion still works.
	Err error
}

// Observed is what has been seen of a cluster. Begin with Now and Owner, and add what the plan
// says that it needs.
type Observed struct {
	_ [0]func()

	Now time.Time
	// Owner must have its apiVersion and kind.
	Owner metav1.PartialObjectMetadata
	// Objects are in any order. Those of built-in kinds must be typed.
	Objects []plan.Object
	// Read holds the needs that were met, and how. An object is absent only if it is missing from
	// Objects and a read here would have found it.
	Read map[plan.Ref]plan.Source
	// Forbidden holds the optional needs that could not be met.
	Forbidden map[plan.Ref]bool
	// Reports are the results of probes, by pod.
	Reports map[string]ha.Report
	// Events are by the object that they are about.
	Events map[plan.Ref][]corev1.Event
	// Last is the cluster's previous plan, if you remember it. Only its waits are read, to date those
	// that no object dates. Without it, they count from the last change of a member.
	Last *plan.Plan
	// Gate answers a need for the cluster's turn. Without a fleet gate, say Yes.
	Gate ha.Fact
}

// Plan returns the next thing to do. It never fails: a refusal is a blocked wait.
func (p Planner) Plan(want Desired, got Observed) plan.Plan {
	v := newView(p, want, got)
	if len(v.needs) > 0 {
		return plan.Plan{Subject: v.subject(), Needs: v.needs}
	}
	d := draft{view: v}
	switch {
	case v.deleting() && (!v.holdsOwner() || v.orphaned() || v.namespaceTerminating()):
		d.add(letGo(v))
	case v.recordErr != nil:
		d.add(refuseRecord(v))
	case v.deleting() && !v.held():
		d.tearDown()
	case v.specErr != nil:
		d.add(refuseSpec(v))
	case v.awaitsRecord():
		d.add(awaitRecord(v))
	default:
		d.add(own(v))
		for _, c := range v.wanted() {
			d.decide(c, run(c))
		}
		d.retire(v.removed())
	}
	return d.seal()
}

// run asks the rules in order. The first claim wins, and that is the whole of pre-emption.
func run(c *component) step {
	if c.unrecorded {
		return recordMissing(c)
	}
	var all step
	for _, rule := range []func(*component) step{discard, fence, stop, guard, heal, start, finishCreating, rebuild, evacuate, switchOver, scale, rollOut, watch} {
		if all = all.and(rule(c)); all.claims {
			break
		}
	}
	if c.facts.Rolling { // whichever rule has claimed, the rollout is not over
		c.askGate()
	}
	if len(c.needs) > 0 {
		return all // the plan will be made again, and upkeep is the costly part
	}
	return all.and(upkeep(c, all))
}

// Engine returns the named engine. The empty name is the generic engine's.
func (p Planner) Engine(name string) (ha.Engine, bool) {
	for _, e := range p.Engines {
		if e.Name == name {
			return e, true
		}
	}
	if name == "" {
		return generic(), true
	}
	return ha.Engine{}, false
}
