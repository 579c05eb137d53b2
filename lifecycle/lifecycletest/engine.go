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

// Simulate returns the engine with a model in place of the real system. Its name, validation and
// preset stay; Interpret, Amend and whichever I/O functions it has are the model's.
//
// A [ha.PrimaryFirst] preset gets a primary with asynchronous replicas that behaves like Patroni:
//   - The primary holds a lock, which a clean stop frees and which otherwise lasts 30 seconds.
//   - A replica that finds the lock free promotes itself, unless it is on an old timeline or more
//     than 1,000 writes behind. Whatever it lacks is lost.
//   - A blank member waits for a primary if the state says that data exists, and otherwise creates
//     an empty system.
//   - With the parameter synchronous_mode, one replica gets each write before it is acknowledged,
//     and no other may take the lead.
//   - Members read the parameters shared_buffers and max_connections, under any prefix, only when
//     they start. A replica cannot lower max_connections before the primary has.
//
// Any other preset gets a quorum: members are ready once a majority runs, and elect the one with
// the newest data among them. With Join and Leave, the majority is counted by a roster, which a
// probe of the leader returns; with Admit too, a member that is not on it never becomes ready.
//
// Under both, members publish the preset's role label, keep their data on the volume named "data"
// and their state in the preset's state objects, and write that state again if it is removed while
// they run. An engine without a preset has no model.
func (e *Env) Simulate(engine ha.Engine) ha.Engine {
	out := ha.Engine{Name: engine.Name, Validate: engine.Validate}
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

// call sends the operator's request to a member, by the same way as those to the API server.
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

// System is the modelled software of one component, and its data. It outlives the pods and the
// owner. A client writes to it whenever the clock moves and a member leads.
//
// Its methods fail the test if the component has never been planned, or if what they ask is impossible.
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

// Primary returns the member that really takes writes, whatever the objects say, or "".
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

// Write has the primary acknowledge n more writes.
func (s *System) Write(n uint32) {
	s.env.t.Helper()
	s.do(func(m *model.System) error { return m.Write(int64(n)) })
}

// Switchover moves the lead to a member that follows the primary, behind the operator's back.
func (s *System) Switchover(to string) {
	s.env.t.Helper()
	s.do(func(m *model.System) error {
		if m.Leader() == to {
			return nil
		}
		return m.Switchover(m.Leader(), to)
	})
}

// Stall keeps the primary's writes from a member until the returned function is called.
func (s *System) Stall(member string) (resume func()) {
	s.env.t.Helper()
	stall := func(on bool) { s.do(func(m *model.System) error { m.Stall(member, on); return nil }) }
	stall(true)
	return func() { stall(false) }
}

// Strand leaves a replica without the log that it needs to catch up, until its volume is replaced.
// Its pod stays ready, and only a probe of the primary shows that it does not follow.
func (s *System) Strand(member string) {
	s.env.t.Helper()
	s.do(func(m *model.System) error { return m.Strand(member) })
}

// Wipe blanks a member's data volume, and leaves its claim bound.
func (s *System) Wipe(member string) {
	s.env.t.Helper()
	s.do(func(m *model.System) error { return m.Wipe(member) })
}
