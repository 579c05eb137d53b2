package settled_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

func pod(c *cluster, ref plan.Ref) *corev1.Pod { return c.edit(ref).(*corev1.Pod) }

func TestOnlyAPlanWithoutActionsFromTheCacheHasABasis(t *testing.T) {
	for _, tc := range []struct {
		name    string
		prepare func(*cluster)
		want    bool
	}{
		{"settled", func(*cluster) {}, true},
		{"Nodes are unreadable", func(c *cluster) { c.nodesForbidden = true }, true},
		{"an action", func(c *cluster) { c.remove(service) }, false},
		{"an error in place of the spec", func(c *cluster) { c.want.Err = errors.New("no spec") }, false},
		{"a live read", func(c *cluster) { c.got.Read[objects.Pod.Ref("shop", "")] = plan.Live }, false},
		{"a forbidden live read", func(c *cluster) { c.got.Forbidden[objects.Namespace.Ref("", "shop")] = true }, false},
		{"events", func(c *cluster) { c.got.Events = map[plan.Ref][]corev1.Event{replica: nil} }, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := newCluster(t)
			tc.prepare(c)
			p, basis := c.plan()
			if (basis != nil) != tc.want {
				t.Errorf("has a basis: %t, want %t, for\n%s", basis != nil, tc.want, p)
			}
			if diff := cmp.Diff(planner.Plan(c.want, c.got).String(), p.String()); diff != "" {
				t.Errorf("-the planner's plan +ours:\n%s", diff)
			}
		})
	}
}

// Each change to the spec or the owner is made in place, as a caller that reuses its values would.
func TestRecheck(t *testing.T) {
	for _, tc := range []struct {
		name   string
		change func(*cluster)
		holds  bool
	}{
		{"nothing changes", func(*cluster) {}, true},
		{"ten years pass", func(c *cluster) { c.got.Now = c.got.Now.AddDate(10, 0, 0) }, true},
		{"the objects come in another order", func(c *cluster) { slices.Reverse(c.got.Objects) }, true},
		{"the spec is an equal copy", func(c *cluster) { c.want.Spec = *c.want.Spec.DeepCopy() }, true},
		{"the status is written", func(c *cluster) { c.got.Owner.ResourceVersion += "0" }, true},
		{"the lock is renewed", func(c *cluster) { c.annotate(lock, "renewTime", c.got.Now.Format(time.RFC3339)) }, true},
		{"another tool annotates a pod", func(c *cluster) { c.annotate(replica, "example.com/seen", "yes") }, true},

		{"the lock is stale", func(c *cluster) { c.annotate(lock, "renewTime", "2000-01-01T00:00:00Z") }, false},
		{"the lock moves", func(c *cluster) { c.annotate(lock, "leader", replica.Name) }, false},
		{"the lock is replaced", func(c *cluster) { c.edit(lock).SetUID("other") }, false},
		{"the lock is deleted", func(c *cluster) { c.remove(lock) }, false},
		{"the engine's settings drift", func(c *cluster) { c.annotate(config, "config", "{}") }, false},
		{"a replica lags a little", func(c *cluster) { c.lagBy(4096) }, false},
		{"a replica lags far", func(c *cluster) { c.lagBy(64 << 20) }, false},
		{"a replica needs a restart", func(c *cluster) { c.publish(replica, "pending_restart", true) }, false},

		{"a pod's revision changes", func(c *cluster) { c.annotate(replica, objects.Revision, "0") }, false},
		{"a pod's labels change", func(c *cluster) { pod(c, replica).Labels["role"] = "master" }, false},
		{"a pod's status changes", func(c *cluster) { pod(c, replica).Status.ContainerStatuses[0].RestartCount++ }, false},
		{"a pod's image changes", func(c *cluster) { pod(c, replica).Spec.Containers[0].Image = "other" }, false},
		{"a pod is terminating", func(c *cluster) { pod(c, replica).DeletionTimestamp = &metav1.Time{Time: c.got.Now} }, false},
		{"a rendered object has a new version", func(c *cluster) { c.edit(service) }, false},
		{"an object is renamed", func(c *cluster) { c.edit(service).SetName("other") }, false},
		{"an object appears", func(c *cluster) { c.got.Objects = append(c.got.Objects, &corev1.Secret{}) }, false},
		{"Nodes turn unreadable", func(c *cluster) { c.nodesForbidden = true }, false},

		{"the spec changes", func(c *cluster) { *c.want.Spec.Components[0].Replicas = 5 }, false},
		{"the spec cannot be built", func(c *cluster) { c.want.Err = errors.New("no spec") }, false},
		{"the owner gets a request", func(c *cluster) { c.got.Owner.Annotations["ballast.dev/restart"] = "postgres" }, false},
		{"the owner has a new generation", func(c *cluster) { c.got.Owner.Generation++ }, false},
		{"the gate answers", func(c *cluster) { c.got.Gate = ha.Yes }, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := newCluster(t)
			basis := c.mustSettle()
			tc.change(c)
			next, holds := c.recheck(basis)
			if holds != tc.holds || holds != (next != nil) {
				t.Fatalf("holds: %t, want %t; has a next basis: %t", holds, tc.holds, next != nil)
			}
			if !holds {
				return
			}
			if diff := cmp.Diff(planner.Plan(c.want, c.got).String(), next.Plan().String()); diff != "" {
				t.Errorf("-a fresh plan +the remembered one:\n%s", diff)
			}
			if _, holds := c.recheck(next); !holds {
				t.Error("the next basis does not hold for what it was made from")
			}
		})
	}
}

func TestAPlanThatIsNotIdleHoldsOnlyForAMoment(t *testing.T) {
	for name, prepare := range map[string]func(*cluster){
		"a wait":    func(c *cluster) { pod(c, replica).Status.Conditions = nil },
		"a warning": func(c *cluster) { c.got.Owner.Annotations[topology.PausedAnnotation] = "true" },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.reports[primary.Name] = followedBy(replica.Name, "shop-postgres-2")
			prepare(c)
			c.applyWrites()
			basis, began := c.mustSettle(), c.got.Now
			if _, holds := c.recheck(basis); !holds {
				t.Error("it does not hold at once")
			}
			c.got.Now = began.Add(time.Second)
			if _, holds := c.recheck(basis); holds {
				t.Error("it holds a second later")
			}
			c.got.Now = began
			c.annotate(replica, "example.com/seen", "yes")
			if _, holds := c.recheck(basis); holds {
				t.Error("it holds for a new version of a pod")
			}
		})
	}
}

func TestAProbedPlanHoldsUntilTheNextProbeOrNewsFromAMember(t *testing.T) {
	for _, tc := range []struct {
		name   string
		change func(c *cluster, due time.Duration)
		holds  bool
	}{
		{"the next probe is nearly due", func(c *cluster, due time.Duration) { c.got.Now = c.got.Now.Add(due - time.Millisecond) }, true},
		{"the replica publishes a position", func(c *cluster, _ time.Duration) { c.lagBy(-4096) }, true},
		{"the primary renews its lock", func(c *cluster, _ time.Duration) { c.annotate(lock, "renewTime", c.got.Now.Format(time.RFC3339)) }, true},
		{"the replica falls further behind", func(c *cluster, _ time.Duration) { c.lagBy(8192) }, false},
		{"the next probe is due", func(c *cluster, due time.Duration) { c.got.Now = c.got.Now.Add(due) }, false},
		{"the replica says that it has stopped", func(c *cluster, _ time.Duration) { c.publish(replica, "state", "stopped") }, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := newCluster(t)
			c.reports[primary.Name] = followedBy(replica.Name, "shop-postgres-2")
			c.lagBy(4096)
			basis := c.mustSettle()
			if len(c.got.Reports) == 0 || basis.Plan().RequeueAfter < time.Second {
				t.Fatalf("it has not been probed, or asks for no other look:\n%s", basis.Plan())
			}
			tc.change(c, basis.Plan().RequeueAfter)
			next, holds := c.recheck(basis)
			if holds = holds && len(next.ProbesDue(c.got.Now)) == 0; holds != tc.holds {
				t.Errorf("holds: %t, want %t", holds, tc.holds)
			}
		})
	}
}

// The PodDisruptionBudget stays open until a probe finds that the replicas have stalled.
func TestEachPositionThatTheReplicasLackCallsForOneProbe(t *testing.T) {
	c := newCluster(t)
	c.reports[primary.Name] = followedBy(replica.Name, "shop-postgres-2")
	c.lagBy(4096)
	basis := c.mustSettle()
	for range 3 {
		c.got.Now = c.got.Now.Add(time.Second)
		c.publish(primary, "xlog_location", c.status(primary)["xlog_location"].(float64)+4096)
		for _, want := range [][]string{{primary.Name}, nil} {
			next, holds := c.recheck(basis)
			if !holds {
				t.Fatal("it does not hold")
			}
			if due := next.ProbesDue(c.got.Now); !slices.Equal(due, want) {
				t.Fatalf("the probes of %v are due, want %v", due, want)
			}
			if basis = next.Reprobed(c.reports, c.got.Now); basis == nil {
				t.Fatal("it does not outlast the same answer")
			}
		}
	}
}

func TestAProbedPlanOutlastsProbesThatGetTheSameAnswer(t *testing.T) {
	c := newCluster(t)
	c.reports[primary.Name] = followedBy(replica.Name, "shop-postgres-2")
	c.lagBy(4096)
	basis := c.mustSettle()
	began := c.got.Now
	for now := began; basis != nil; basis = basis.Reprobed(c.reports, now) {
		now = now.Add(basis.Plan().RequeueAfter)
		if due := basis.ProbesDue(now); !slices.Equal(due, []string{primary.Name}) {
			t.Fatalf("after %v, the probes of %v are due", now.Sub(began), due)
		}
		if basis.Reprobed(map[string]ha.Report{primary.Name: followedBy(replica.Name)}, now) != nil {
			t.Fatal("it outlasts the loss of a replica")
		}
		c.got.Now = now
	}
	if stood := c.got.Now.Sub(began); stood != 10*time.Minute {
		t.Errorf("it has stood for %v, want 10m", stood)
	}
}

func TestABasisEndsWhenNodesTurnReadable(t *testing.T) {
	c := newCluster(t)
	c.nodesForbidden = true
	basis := c.mustSettle()
	if _, holds := c.recheck(basis); !holds {
		t.Error("it does not hold while they are unreadable")
	}
	c.nodesForbidden = false
	if _, holds := c.recheck(basis); holds {
		t.Error("it still holds")
	}
}

// A quantity caches its text when it is printed. That must not make an unchanged spec look new.
func TestABasisHoldsForASizeThatIsNotInCanonicalForm(t *testing.T) {
	c := newCluster(t)
	c.want.Spec.Components[0].Storage = new(resource.MustParse("1024Mi"))
	basis := c.mustSettle()
	c.want.Spec.Components[0].Storage = new(resource.MustParse("1024Mi"))
	if _, holds := c.recheck(basis); !holds {
		t.Error("it does not hold")
	}
}

func TestRecheckSeesAChangeToTheEmbeddersObjects(t *testing.T) {
	named := metav1.ObjectMeta{Name: "extra"}
	for _, tc := range []struct {
		name   string
		change func(list []plan.Object)
	}{
		// The two have the same JSON, and so the same objects.Hash inside a Desired.
		{"another kind of the same name", func(list []plan.Object) { list[0] = &corev1.ServiceAccount{ObjectMeta: named} }},
		{"an edit in place", func(list []plan.Object) { list[0].SetLabels(map[string]string{"tier": "gold"}) }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := newCluster(t)
			c.want.Objects = map[string][]plan.Object{"postgres": {&corev1.ConfigMap{ObjectMeta: named}}}
			c.applyWrites()
			basis := c.mustSettle()
			if _, holds := c.recheck(basis); !holds {
				t.Fatal("it does not hold before the change")
			}
			tc.change(c.want.Objects["postgres"])
			if _, holds := c.recheck(basis); holds {
				t.Error("it still holds")
			}
			if p, _ := c.plan(); len(p.Actions) == 0 {
				t.Errorf("the change calls for no action:\n%s", p)
			}
		})
	}
}
