package lifecycletest

import (
	"cmp"
	"context"
	"fmt"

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
//
// Any other preset gets a quorum system: members are ready once a majority runs, and elect the one with
// the newest data among them. With Join and Leave, the majority is counted by a roster, which a
// probe of the leader returns; with Admit too, a member that is not on it never becomes ready.
//
// In both models, members publish the preset's role label, keep their data on the volume named "data"
// and their state in the preset's state objects, and write that state again if it is removed while
// they run. An engine without a preset has no model.
func (e *Env) Simulate(engine ha.Engine) ha.Engine {
	out := ha.Engine{Name: engine.Name, Validate: engine.Validate, PresetChanges: engine.PresetChanges}
	if engine.Preset == nil {
		return out
	}
	out.Preset = func(site ha.Site) ha.Preset {
		preset := engine.Preset(site)
		e.locked(func() { e.model.Register(site, preset) })
		return preset
	}
	out.Interpret = func(evidence ha.Evidence) (g ha.Group) {
		e.locked(func() {
			if s := e.model.System(evidence.Site.Namespace, evidence.Site.Names().Workload()); s != nil && (engine.Join != nil || engine.Leave != nil) {
				s.KeepRoster(engine.Admit != nil)
			}
			g = e.model.Interpret(evidence)
		})
		return g
	}
	out.Amend = func(evidence ha.Evidence) (changed []plan.Object) {
		e.locked(func() { changed = e.model.Amend(evidence) })
		return changed
	}
	if engine.Probe != nil {
		out.Probe = func(_ context.Context, c ha.Conn, member string) (r ha.Report, err error) {
			e.locked(func() {
				if e.reconciling != nil {
					e.reconciling.current.probed = true
				}
			})
			err = e.call("probe", c.Site, member, func(s *model.System) (err error) {
				r, err = s.Probe(member)
				return err
			})
			return r, err
		}
	}
	if engine.Switchover != nil {
		out.Switchover = func(_ context.Context, c ha.Conn, call plan.Call) error {
			return e.call("switchover", c.Site, call.Member, func(s *model.System) error { return s.Switchover(call.Member, call.Successor) })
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
	return e.request(cmp.Or(e.reconciling, e.process), to, func() error { return e.withSystem(site.Namespace, site.Names().Workload(), f) })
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

// System is the simulated software of one component, and its data. It outlives the pods and the
// owner. A simulated client writes to it whenever the clock advances and there is a primary.
//
// Its methods fail the test if the component has never been planned, or if the action is
// impossible.
type System struct {
	env             *Env
	namespace, name string
}

// System returns the system in the StatefulSet of that name.
func (e *Env) System(namespace, name string) *System { return &System{e, namespace, name} }

func (s *System) do(f func(*model.System) error) {
	s.env.t.Helper()
	s.env.fail(s.env.withSystem(s.namespace, s.name, f))
	s.env.check()
}

// Primary returns the member that actually accepts writes, regardless of what the Kubernetes
// objects say. It returns "" if there is none.
func (s *System) Primary() (member string) {
	s.env.t.Helper()
	s.do(func(m *model.System) error { member = m.Leader(); return nil })
	return member
}

// Writes returns how many writes were ever acknowledged, and how many of those the latest primary
// lacks, for whatever reason.
func (s *System) Writes() (acknowledged, lost int64) {
	s.env.t.Helper()
	s.do(func(m *model.System) error { acknowledged, lost = m.Writes(); return nil })
	return acknowledged, lost
}

// Write makes the primary acknowledge n more writes.
func (s *System) Write(n uint32) {
	s.env.t.Helper()
	s.do(func(m *model.System) error { return m.Write(int64(n)) })
}

// Switchover makes a replicating member the primary, without involving the operator.
func (s *System) Switchover(to string) {
	s.env.t.Helper()
	s.do(func(m *model.System) error {
		if m.Leader() == to {
			return nil
		}
		return m.Switchover(m.Leader(), to)
	})
}

// Stall stops replication to a member until the returned function is called.
func (s *System) Stall(member string) (resume func()) {
	s.env.t.Helper()
	stall := func(on bool) { s.do(func(m *model.System) error { m.Stall(member, on); return nil }) }
	stall(true)
	return func() { stall(false) }
}

// Strand breaks a replica's replication permanently, as if the log that it needs had been recycled.
// Only a new volume repairs it. Its pod stays ready, and only a probe of the primary shows that it
// is not replicating.
func (s *System) Strand(member string) {
	s.env.t.Helper()
	s.do(func(m *model.System) error { return m.Strand(member) })
}

// Wipe erases a member's data volume, and leaves its PVC bound.
func (s *System) Wipe(member string) {
	s.env.t.Helper()
	s.do(func(m *model.System) error { return m.Wipe(member) })
}
