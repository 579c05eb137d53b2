package lifecycle

import (
	"slices"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/images"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
	"github.com/ballast-k8s/ballast/lifecycle/internal/children"
	"github.com/ballast-k8s/ballast/lifecycle/internal/commit"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis"
	"github.com/ballast-k8s/ballast/lifecycle/internal/ops"
	"github.com/ballast-k8s/ballast/lifecycle/internal/rules"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/lifecycle/internal/status"
	"github.com/ballast-k8s/ballast/lifecycle/internal/teardown"
	"github.com/ballast-k8s/ballast/lifecycle/internal/track"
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
	// Domain replaces ballast.dev in the labels, the requests and the finalizer, and names the record. Give each kind
	// its own, and clusters of one name can share a namespace. It cannot change for a cluster that exists.
	Domain topology.Domain
	// OwnerReferences puts the owner on the objects that are safe to collect, for tools that draw trees: the
	// PodDisruptionBudget, the clients' further Services, and those of yours that are no data and that no pod needs.
	OwnerReferences bool
}

// Desired is what an owner asks for.
type Desired struct {
	_ [0]func()

	Spec topology.Spec
	// Objects are your own, by component. They are labelled, repaired, pruned and torn down with
	// it; Secrets and PVCs count as its data. Leave their namespace empty.
	Objects map[string][]plan.Object
	// Deployments are like Objects, but run with their component: they start once it serves, stop before it, and
	// count for Ready.
	Deployments map[string][]*appsv1.Deployment
	// Namespace is where the cluster's objects are. The default is the owner's, so a cluster-scoped owner needs it.
	// It cannot change, and must be set together with Err too. Whoever chooses it can run pods there.
	Namespace string
	// Fields has errors name your fields in place of Ballast's. It maps a path, such as "spec.components[0].replicas",
	// to yours, such as "spec.size". The longest that matches counts. The path of Namespace is "namespace".
	Fields map[string]string
	// Err says that the spec could not be built. It is reported as an invalid spec: what runs
	// keeps running, and deletion still works.
	Err error
}

// objects returns Objects and Deployments together.
func (d Desired) objects() map[string][]plan.Object {
	if len(d.Deployments) == 0 {
		return d.Objects
	}
	all := lo.Assign(d.Objects)
	for component, deployments := range d.Deployments {
		all[component] = slices.Concat(all[component], lo.Map(deployments, func(deployment *appsv1.Deployment, _ int) plan.Object {
			if deployment == nil {
				return nil // the spec's validation reports it
			}
			marked := deployment.DeepCopy()
			objects.Annotate(marked, objects.WithMembers, "true")
			return marked
		}))
	}
	return all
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
	// Gate answers a need for a rollout slot. Without a fleet gate, say Yes.
	Gate ha.Fact
}

// Plan returns the next thing to do. It never fails: a refusal is a blocked wait.
func (p Planner) Plan(want Desired, got Observed) plan.Plan {
	draft, needs := p.begin(want, got)
	c := draft.Cluster()
	if len(needs) > 0 {
		return plan.Plan{Subject: c.Subject(), Needs: needs}
	}

	skip := rules.RefuseHome(c)
	if skip.Passed() {
		skip = teardown.Skip(c)
	}
	draft.Add(skip)
	switch {
	case skip.Exclusive():
	case c.RecordErr() != nil:
		draft.Add(rules.RefuseRecord(c))
	case c.TearingDown():
		draft.Decide(teardown.Cluster(c)...)
	case c.SpecErr() != nil:
		draft.Add(rules.RefuseSpec(c))
	case rules.LacksRecord(c):
		draft.Add(rules.AwaitRecord(c))
	default:
		draft.Add(children.Own(c))
		for _, component := range c.Wanted() {
			draft.Decide(decide(draft, component.Name()))
		}
		draft.Decide(teardown.Removed(draft.Cluster())...)
		draft.Add(decision.Warn(diagnosis.ClusterWarnings(draft.Cluster())...))
	}

	sealed, phases := draft.Seal()
	if len(sealed.Needs) > 0 {
		return sealed
	}
	return status.Report(draft.Cluster(), sealed, phases)
}

// begin takes the snapshot, answers people's requests, and notes what the record should learn. If it
// returns needs, it has not got that far.
func (p Planner) begin(want Desired, got Observed) (*commit.Draft, []plan.Need) {
	cluster, needs := snapshot.Take(snapshot.Input{
		Builder: p.builder(), DrainTaints: p.DrainTaints, BackupKinds: p.BackupKinds, OwnerReferences: p.OwnerReferences,
		Spec: want.Spec, Extra: want.objects(), Namespace: want.Namespace, Fields: want.Fields, SpecErr: want.Err,
		Now: got.Now, Owner: got.Owner, Objects: got.Objects, Read: got.Read, Forbidden: got.Forbidden,
		Reports: got.Reports, Events: got.Events, Last: got.Last, Gate: got.Gate,
	})
	draft := commit.New(cluster)
	if len(needs) > 0 || cluster.HomeErr() != nil {
		return draft, needs
	}
	draft.Answer(ops.AnswerRequests(cluster))
	for _, c := range cluster.Components() {
		draft.Note(decision.Scoped{Component: c.Name(), Decision: decision.InOrder(draft.Component(c.Name()), ops.BeginAdoption, track.Component)})
	}
	return draft, draft.Needs()
}

// decide asks the rules about a component, and then syncs its children.
func decide(draft *commit.Draft, name string) decision.Scoped {
	c := draft.Component(name)
	d := rules.Decide(c)
	if !c.Unrecorded() && !draft.Incomplete(d) {
		d = d.And(children.Sync(d.Result(c), d))
	}
	return decision.Scoped{Component: name, Decision: d}
}

// Engine returns the named engine. The empty name is the generic engine's.
func (p Planner) Engine(name string) (ha.Engine, bool) { return p.builder().Engine(name) }

func (p Planner) builder() blueprint.Builder {
	return blueprint.Builder{Engines: p.Engines, Images: p.Images, Domain: p.Domain}
}
