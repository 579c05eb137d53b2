// Package ruletest sets up snapshots for the table tests of rules and operations, with no API server and
// no simulation.
//
// A test begins with a [Healthy] scene, says what is different, and gives the decision that it expects in
// the words of [Summary]:
//
//	ruletest.Run(t, rules.Heal, []ruletest.Case{{
//		Name:  "a crashing member gets the new template at once",
//		Given: ruletest.Healthy().NewTemplate().Crashing(1),
//		Want:  "exclusive Updating; Delete Pod/shop-db-1 ReplaceBroken",
//	}})
package ruletest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/blueprint"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Scene is the cluster "shop" with its component "db". Its methods change it, and return it.
type Scene struct {
	in     snapshot.Input
	engine ha.Engine
	preset ha.Preset
	// group and reports are what the engine says. The members are added from the pods.
	group   ha.Group
	reports map[string]ha.Report
	// entry is db's in the record. If it is nil, there is no record.
	entry   *record.Component
	objects map[plan.Ref]plan.Object
}

// Now is the time in every scene. The cluster has been quiet for an hour.
func Now() time.Time { return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC) }

func longAgo() metav1.Time { return metav1.NewTime(Now().Add(-time.Hour)) }

// New returns a cluster of which only the owner exists. Its engine has a primary, and can switch over.
func New() *Scene {
	s := &Scene{reports: map[string]ha.Report{}, objects: map[plan.Ref]plan.Object{}}
	s.in = snapshot.Input{
		Now: Now(), Gate: ha.Yes, Reports: map[string]ha.Report{}, Events: map[plan.Ref][]corev1.Event{},
		Owner: metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "Database"},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "default", Name: "shop", UID: "owner", Finalizers: []string{topology.Finalizer},
				Annotations: map[string]string{objects.ManagedAs: "shop/owner"},
			},
		},
		Spec: topology.Spec{Components: []topology.Component{{
			Name: "db", Engine: "toy", Image: "db:1", Replicas: new(int32(3)), Storage: new(resource.MustParse("1Gi")),
		}}},
	}
	s.preset = ha.Preset{
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db"}}}},
		Ports:    []topology.Port{{Name: "sql", Port: 5432}}, DataPath: "/data", Username: "admin", Start: ha.PrimaryFirst,
	}
	s.engine = ha.Engine{
		Name: "toy", Preset: func(ha.Site) ha.Preset { return s.preset }, Interpret: s.interpret, Switchover: neverCalled, Restart: neverCalled,
		Probe: func(context.Context, ha.Conn, string) (ha.Report, error) { return ha.Report{}, errors.ErrUnsupported },
	}
	s.group.Initialized = ha.No
	return s
}

// neverCalled stands for an engine's I/O, which the planner only plans.
func neverCalled(context.Context, ha.Conn, plan.Call) error { return errors.ErrUnsupported }

// Healthy returns a settled cluster with three members, of which shop-db-0 is the primary.
func Healthy() *Scene { return New().Running() }

// Running creates every object that the spec renders, with ready members, and records them.
func (s *Scene) Running() *Scene {
	c := s.Component()
	size := c.DesiredSize()
	rendered := append(c.RenderedObjects(), c.RenderedPDB(size-1, false), c.RenderedMarker())
	for _, o := range rendered {
		s.Add(o.Copy())
	}
	s.PDB(size-1, 1)
	for _, generated := range c.GeneratedSecrets() {
		secret := generated.Copy().(*corev1.Secret)
		secret.Data["password"] = []byte("secret")
		s.Add(secret)
	}
	s.Add(c.RenderedSet()).Range(0, size)

	entry := c.Entry()
	entry.Initialized, entry.Memo, entry.LastGood = true, record.Memo{Primary: Member(0), Members: size}, c.SpecRevision()
	entry.Images, entry.Settings.Hash, entry.Hooks.BeforeDelete = c.Images(), c.ParametersHash(), c.PreDeleteHook()
	s.entry, s.group.Initialized = &entry, ha.Yes
	for ordinal := range size {
		s.Restarted(ordinal)
	}
	return s.Primary(0)
}

// Member returns the name of a member of db.
func Member(ordinal int32) string { return fmt.Sprintf("shop-db-%d", ordinal) }

func (s *Scene) interpret(e ha.Evidence) ha.Group {
	group := s.group
	for _, pod := range e.Pods {
		m := ha.MemberOf(pod)
		m.Report = s.reports[pod.Name]
		group.Members = append(group.Members, m)
	}
	return group
}

// Input returns what the snapshot is taken from, with every cached read made.
func (s *Scene) Input() snapshot.Input {
	in := s.in
	in.Builder, in.Objects, in.Read = blueprint.Builder{Engines: []ha.Engine{s.engine}}, lo.Values(s.objects), map[plan.Ref]plan.Source{}
	if s.entry != nil {
		stored := record.Record{
			OwnerKind: "Database.example.com", OwnerUID: "owner", Termination: topology.Halt, Components: map[string]record.Component{"db": *s.entry},
		}.Store("default", "shop", "", nil)
		in.Objects = append(in.Objects, stored)
	}
	for {
		_, needs := snapshot.Take(in)
		if len(needs) == 0 {
			return in
		}
		for _, n := range needs {
			in.Read[n.Ref] = n.From
		}
	}
}

// Cluster takes the snapshot.
func (s *Scene) Cluster() snapshot.Cluster {
	c, _ := snapshot.Take(s.Input())
	return c
}

// Component takes the snapshot, and returns db.
func (s *Scene) Component() snapshot.Component {
	c, _ := s.Cluster().Component("db")
	return c
}

// Spec edits the spec.
func (s *Scene) Spec(edit func(*topology.Spec)) *Scene {
	edit(&s.in.Spec)
	return s
}

// DB edits db's part of the spec.
func (s *Scene) DB(edit func(*topology.Component)) *Scene {
	edit(&s.in.Spec.Components[0])
	return s
}

// Replicas sets the spec's number of members.
func (s *Scene) Replicas(n int32) *Scene {
	return s.DB(func(c *topology.Component) { c.Replicas = &n })
}

// WantStop has the spec say that the cluster is stopped.
func (s *Scene) WantStop() *Scene { return s.Spec(func(spec *topology.Spec) { spec.Stopped = true }) }

// Hook adds a hook to the spec.
func (s *Scene) Hook(event topology.Event) *Scene {
	return s.DB(func(c *topology.Component) {
		c.Hooks = append(c.Hooks, topology.Hook{Event: event, Command: []string{"true"}})
	})
}

// Entry edits db's entry in the stored record.
func (s *Scene) Entry(edit func(*record.Component)) *Scene {
	edit(s.entry)
	return s
}

// NoRecord removes the record.
func (s *Scene) NoRecord() *Scene {
	s.entry = nil
	return s
}

// Observed edits the rest of the input, such as the owner or the gate's answer.
func (s *Scene) Observed(edit func(*snapshot.Input)) *Scene {
	edit(&s.in)
	return s
}

// Ask annotates the owner. IDENTITY in the value stands for db's.
func (s *Scene) Ask(key, value string) *Scene {
	s.in.Owner.Annotations[key] = strings.ReplaceAll(value, "IDENTITY", s.Component().Identity())
	return s
}
