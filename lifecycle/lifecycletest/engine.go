package lifecycletest

import (
	"cmp"
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/sim/apiserver"
	"github.com/ballast-k8s/ballast/internal/sim/model"
	"github.com/ballast-k8s/ballast/plan"
)

// Simulate returns a copy of the engine that runs a model in place of the real system. It keeps the
// name, validation and preset, and replaces Interpret, Amend and any I/O functions.
//
// A [ha.PrimaryFirst] preset gets a primary with asynchronous replicas that behaves like Patroni:
//   - The primary holds a lock. A clean stop releases it; otherwise it expires after 30 seconds.
//   - A replica that finds the lock free promotes itself, unless it is on an old timeline or more
//     than 1,000 writes behind. The writes that it lacks are lost.
//   - An empty member waits for a primary if the state says that data exists, and otherwise creates
//     an empty system.
//   - With the parameter synchronous_mode, one replica gets each write before it is acknowledged,
//     and no other replica may become primary.
//   - Members read the parameters shared_buffers and max_connections, under any prefix, only when
//     they start. A replica cannot lower max_connections before the primary has.
//   - A switchover promotes a stalled replica too. If the engine has a Probe, Interpret asks the primary who is
//     in sync, and Amend makes the successor synchronous for as long as the switchover lasts.
//
// If the engine has a Probe and no Interpret, Join or Leave, the copy has no Interpret either, and the members
// publish nothing. A PrimaryFirst preset then behaves like Redis with Sentinel: a majority replaces a primary
// that is down for 5 seconds, and after a stop, the member that BALLAST_PRIMARY names leads.
//
// Any other preset gets a quorum system: members are ready once a majority runs, and elect the one with
// the newest data among them. With Join and Leave, the majority is counted by a roster, which a
// probe of the leader returns; with Admit too, a member that is not on it never becomes ready.
//
// Members read their certificates and passwords when they start. A connection to the primary outlasts both, but a
// new one needs a certificate that has not expired, and a password that the primary accepts.
//
// The Jobs of backups and restores work on a simulated repository, and run no script. An archive has each write at once.
// Those of an upgrade give the data a new identity, and one that is killed leaves it unusable.
//
// An engine with a Proxy has no model, and its pods just run. Its calls are requests like any other.
//
// Otherwise, in both models, members publish the preset's role label, keep their data on the volume named "data"
// and their state in the preset's state objects, and write that state again if it is removed while
// they run. An engine without a preset has no model.
func (e *Env) Simulate(engine ha.Engine) ha.Engine {
	probeOnly := engine.Probe != nil && engine.Interpret == nil && !hasRoster(engine)
	out := e.simulateMembers(engine, model.Traits{Probed: engine.Probe != nil, ProbeOnly: probeOnly})
	if engine.Preset == nil || probeOnly || engine.Proxy != nil {
		return out
	}
	out.Interpret = func(evidence ha.Evidence) (g ha.Group) {
		e.locked(func() {
			e.consult(engine, evidence.Site)
			g = e.model.Interpret(evidence)
		})
		return g
	}
	out.Amend = func(evidence ha.Evidence) (changed []plan.Object) {
		e.locked(func() { changed = e.model.Amend(evidence) })
		return changed
	}
	return out
}

// Members says how the members of an engine use the Kubernetes API. Leave out what yours do not do: the zero
// value suits an engine that goes by pods and probes alone. The functions must not call the Env.
type Members struct {
	_ [0]func()

	// Publish writes what the members know onto one object, in the form that the engine's Interpret reads. It is
	// called after every change, for each running member's pod and for each of the preset's state objects. The
	// group holds no more than members publish: a stalled replica seems to replicate.
	Publish func(g ha.Group, obj client.Object)
	// Obey reads from the state objects what the engine's Amend has asked of the members. With it, a switchover
	// promotes even a stalled replica, as Patroni's does. Without it, a switchover refuses one.
	Obey func(state []plan.Object) Orders
}

// Orders are what an engine's Amend can ask of the simulated members.
type Orders struct {
	_ [0]struct{}

	// DataID stands in for the data's identity if the state has lost it, so that no empty member bootstraps.
	DataID string
	// Chosen is the only member that may become primary, however far behind it is.
	Chosen string
	// Synchronous is a replica that must have each write before it is acknowledged. In a probe of the primary,
	// its entry in Followers is then the only one whose CanLead is Yes.
	Synchronous string
}

// SimulateMembers is like [Env.Simulate], but keeps the engine's own Interpret and Amend, so that tests and
// [Explore] run them. Only the I/O functions are replaced. A probe returns the model's [ha.Report].
func (e *Env) SimulateMembers(engine ha.Engine, members Members) ha.Engine {
	format := &model.Format{Publish: members.Publish}
	if members.Obey != nil {
		format.Obey = func(state []plan.Object) model.Orders {
			o := members.Obey(state)
			return model.Orders{DataID: o.DataID, Chosen: o.Chosen, Synchronous: o.Synchronous}
		}
	}
	out := e.simulateMembers(engine, model.Traits{Probed: engine.Probe != nil, ProbeOnly: engine.Probe != nil && engine.Interpret == nil, Own: format})
	out.Amend = engine.Amend
	if engine.Interpret != nil {
		out.Interpret = func(evidence ha.Evidence) ha.Group {
			e.locked(func() { e.consult(engine, evidence.Site) })
			return engine.Interpret(evidence)
		}
	}
	return out
}

func hasRoster(engine ha.Engine) bool { return engine.Join != nil || engine.Leave != nil }

// consult notes that the operator learns of a system through the simulated engine, and not by means of its own.
// Only then can it see the system's sicknesses and its roster. The caller holds the lock.
func (e *Env) consult(engine ha.Engine, site ha.Site) {
	s := e.model.System(site.Namespace, site.Names().Workload())
	if s == nil {
		return
	}
	e.consulted[s] = true
	if hasRoster(engine) && !s.FixedMembers() {
		s.KeepRoster(engine.Admit != nil)
	}
}

// simulateMembers returns an engine without Interpret and Amend, whose pods run the model and whose I/O
// functions reach it.
func (e *Env) simulateMembers(engine ha.Engine, traits model.Traits) ha.Engine {
	out := ha.Engine{Name: engine.Name, Validate: engine.Validate, ValidateTemplate: engine.ValidateTemplate, PresetChanges: engine.PresetChanges, Backups: engine.Backups, Upgrades: engine.Upgrades}
	if engine.Proxy != nil {
		return e.simulateProxy(engine, out)
	}
	out.TLS, out.Credentials, traits.Passwords = e.simulateTLS(engine.TLS), e.simulateCredentials(engine.Credentials), passwordsOf(engine)
	if tls := engine.TLS; tls != nil && tls.LastStepTogether {
		traits.TLSTogether = tls.Steps[len(tls.Steps)-1]
	}
	if engine.Preset == nil {
		return out
	}
	out.Preset = func(site ha.Site) ha.Preset {
		preset := engine.Preset(site)
		e.locked(func() { e.model.Register(site, preset, traits) })
		return preset
	}
	if engine.Probe != nil {
		out.Probe = func(_ context.Context, c ha.Conn, member string) (r ha.Report, err error) {
			e.locked(func() {
				e.consult(engine, c.Site)
				if e.reconciling != nil {
					e.reconciling.current.probed = true
				}
			})
			err = e.call("probe", c.Site, member, func(s *model.System) (err error) {
				if r, e.probeTook, err = s.Probe(member); err == nil {
					r.Inspection = s.Inspect(member, c.Site.Component.Parameters)
				}
				return err
			})
			return r, err
		}
	}
	if engine.Switchover != nil {
		out.Switchover = func(_ context.Context, c ha.Conn, call plan.Call) error {
			return e.call("switchover", c.Site, call.Member, func(s *model.System) error {
				if err := s.Reach(call.Member); err != nil {
					return err
				}
				return s.Switchover(call.Member, call.Successor, true)
			})
		}
	}
	if engine.Restart != nil {
		out.Restart = func(_ context.Context, c ha.Conn, call plan.Call) error {
			return e.call("restart", c.Site, call.Member, func(s *model.System) error { return s.Restart(call.Member) })
		}
	}
	enroll := func(given func(context.Context, ha.Conn, plan.Call) error, verb string, to ha.Standing) func(context.Context, ha.Conn, plan.Call) error {
		if given == nil {
			return nil
		}
		return func(_ context.Context, c ha.Conn, call plan.Call) error {
			return e.call(verb, c.Site, call.Member, func(s *model.System) error { return s.Enroll(call.Member, to) })
		}
	}
	out.Admit, out.Join, out.Leave = enroll(engine.Admit, "admit", ha.Admitted), enroll(engine.Join, "join", ha.Joined), enroll(engine.Leave, "leave", ha.Absent)
	return out
}

// call sends the operator's request to a member. It takes the same path as a request to the API
// server, so it can be intercepted too.
func (e *Env) call(verb string, site ha.Site, member string, f func(*model.System) error) error {
	to := apiserver.Request{Verb: verb, Kind: apiserver.Pods, Namespace: site.Namespace, Name: member}
	return e.send(to, func() error { return e.withSystem(site.Namespace, site.Names().Workload(), f) })
}

func (e *Env) send(to apiserver.Request, send func() error) error {
	p := cmp.Or(e.reconciling, e.process)
	if p == nil { // no operator runs, so the caller is another program, such as a kubectl plugin
		return send()
	}
	return e.request(p, to, send)
}

func (e *Env) withSystem(namespace, name string, f func(*model.System) error) error {
	e.api.Lock()
	defer e.api.Unlock()
	s := e.model.System(namespace, name)
	if s == nil {
		return fmt.Errorf("no simulated engine has been asked to run %s/%s", namespace, name)
	}
	return f(s)
}
