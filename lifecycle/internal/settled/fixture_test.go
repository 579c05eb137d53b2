package settled_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/ha/patroni"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/promise"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/internal/settled"
	"github.com/ballast-k8s/ballast/plan"
)

var (
	planner = lifecycle.Planner{Engines: []ha.Engine{patroni.Engine(patroni.Options{})}}

	primary = objects.Pod.Ref("shop", "shop-postgres-0")
	replica = objects.Pod.Ref("shop", "shop-postgres-1")
	lock    = objects.ConfigMap.Ref("shop", "shop-postgres-leader")
	config  = objects.ConfigMap.Ref("shop", "shop-postgres-config")
	service = objects.Service.Ref("shop", "shop-postgres")
)

// cluster is a settled Patroni cluster, as a real API server held it.
type cluster struct {
	*testing.T
	want lifecycle.Desired
	got  lifecycle.Observed
	// nodesForbidden takes away the right to read Nodes.
	nodesForbidden bool
	// reports are the answers to probes. Other members give none.
	reports map[string]ha.Report
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	text, err := os.ReadFile("../../../internal/promise/testdata/stored/v1-postgres.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	stored, err := promise.Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	return &cluster{T: t, reports: map[string]ha.Report{}, want: lifecycle.Desired{Spec: stored.Spec}, got: lifecycle.Observed{
		Now: stored.Owner.CreationTimestamp.Add(24 * time.Hour), Owner: stored.Owner, Objects: stored.Objects,
		Read: map[plan.Ref]plan.Source{}, Forbidden: map[plan.Ref]bool{}, Reports: map[string]ha.Report{},
	}}
}

// plan meets the planner's needs until it decides.
func (c *cluster) plan() (plan.Plan, *settled.Basis) {
	c.Helper()
	for range 32 {
		p, basis := settled.Plan(planner, c.want, c.got)
		if len(p.Needs) == 0 {
			return p, basis
		}
		if basis != nil {
			c.Fatal("a plan with needs has a basis")
		}
		c.meet(p.Needs)
	}
	c.Fatal("the planner does not decide")
	return plan.Plan{}, nil
}

func (c *cluster) mustSettle() *settled.Basis {
	c.Helper()
	p, basis := c.plan()
	if basis == nil {
		c.Fatalf("there is no basis for\n%s", p)
	}
	return basis
}

func (c *cluster) meet(needs []plan.Need) {
	for _, n := range needs {
		switch {
		case n.From == plan.Probe:
			c.got.Reports[n.Ref.Name] = lo.ValueOr(c.reports, n.Ref.Name, ha.Report{Err: "a fixture does not answer"})
		case n.From == plan.Turn || n.From == plan.HeldTurn:
			c.got.Gate = ha.Yes
		case c.nodesForbidden && objects.KindAt(n.Ref) == objects.Node:
			c.got.Forbidden[n.Ref] = true
		default:
			c.got.Read[n.Ref] = n.From
		}
	}
}

// followedBy returns the report of a primary whose replicas are in step.
func followedBy(replicas ...string) ha.Report {
	return ha.Report{Role: ha.Primary, Serving: ha.Yes, HasData: ha.Yes, Followers: lo.SliceToMap(replicas, func(name string) (string, ha.Report) {
		return name, ha.Report{Role: ha.Replica, Serving: ha.Yes, HasData: ha.Yes, Following: ha.Yes, InSync: ha.Yes, Lag: new(int64)}
	})}
}

// recheck reads what the basis needs and nothing else, as a reconciler does.
func (c *cluster) recheck(basis *settled.Basis) (*settled.Basis, bool) {
	c.got.Read, c.got.Forbidden = map[plan.Ref]plan.Source{}, map[plan.Ref]bool{}
	c.meet(basis.Needs())
	return basis.Recheck(c.want, c.got)
}

func (c *cluster) indexOf(ref plan.Ref) int {
	c.Helper()
	i := slices.IndexFunc(c.got.Objects, func(o plan.Object) bool { return objects.RefOf(o) == ref })
	if i < 0 {
		c.Fatalf("the fixture has no %s", ref)
	}
	return i
}

// edit replaces an object by a new version, and returns that to be modified.
func (c *cluster) edit(ref plan.Ref) plan.Object {
	i := c.indexOf(ref)
	next := objects.Copy(c.got.Objects[i])
	next.SetResourceVersion(next.GetResourceVersion() + "0")
	c.got.Objects[i] = next
	return next
}

func (c *cluster) annotate(ref plan.Ref, key, value string) {
	objects.Annotate(c.edit(ref), key, value)
}

func (c *cluster) remove(ref plan.Ref) {
	i := c.indexOf(ref)
	c.got.Objects = slices.Delete(c.got.Objects, i, i+1)
}

// status returns what a member has published about itself.
func (c *cluster) status(pod plan.Ref) map[string]any {
	c.Helper()
	var status map[string]any
	text := c.got.Objects[c.indexOf(pod)].GetAnnotations()["status"]
	if err := json.Unmarshal([]byte(text), &status); err != nil {
		c.Fatal(err)
	}
	return status
}

// publish changes one key of a member's status.
func (c *cluster) publish(pod plan.Ref, key string, value any) {
	c.Helper()
	status := c.status(pod)
	status[key] = value
	text, err := json.Marshal(status)
	if err != nil {
		c.Fatal(err)
	}
	c.annotate(pod, "status", string(text))
}

func (c *cluster) lagBy(bytes float64) {
	c.publish(replica, "xlog_location", c.status(primary)["xlog_location"].(float64)-bytes)
}

// applyWrites adds the objects that the plan creates, and replaces those that it updates.
func (c *cluster) applyWrites() {
	p, _ := c.plan()
	for _, a := range p.Actions {
		written := objects.Copy(a.Object)
		written.SetResourceVersion("1")
		c.got.Objects = slices.DeleteFunc(c.got.Objects, func(o plan.Object) bool { return objects.RefOf(o) == a.Target })
		c.got.Objects = append(c.got.Objects, written)
	}
	clear(c.got.Read)
}
