package lifecycletest

import "github.com/ballast-k8s/ballast/internal/sim/model"

// System is the simulated software of one component, and its data. It outlives the pods and the
// owner. A simulated client writes to it whenever the clock advances and there is a primary.
//
// A sickness that comes with a function to end it belongs to the member's name, and so outlasts its pod.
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

// Write makes the primary acknowledge n more writes. That is impossible while commits hang.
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
		return m.Switchover(m.Leader(), to, false)
	})
}

// Stall stops replication to a member until the returned function is called. The replica stays connected and
// ready. If the engine has a Probe, only a probe of the primary shows the stall, once a write is due. Commits
// hang while they wait for a stalled synchronous replica.
func (s *System) Stall(member string) (resume func()) {
	s.env.t.Helper()
	return s.afflict(member, model.Stalled)
}

// DelayCopy keeps a member from finishing a copy of the data, until the returned function is called. Once it is
// empty, after [System.Wipe] or a rebuild, it becomes ready with only a part of the data, like a healing drive.
func (s *System) DelayCopy(member string) (finish func()) {
	s.env.t.Helper()
	return s.afflict(member, model.SlowCopy)
}

// DelayReplay makes a replica of a PrimaryFirst system lag until the returned function is called. It receives
// every write, but applies none, and so fails its readiness probe.
func (s *System) DelayReplay(member string) (catchUp func()) {
	s.env.t.Helper()
	return s.afflict(member, model.SlowReplay)
}

// DelayProbes makes a member take two seconds to answer each probe, until the returned function is called.
func (s *System) DelayProbes(member string) (undo func()) {
	s.env.t.Helper()
	return s.afflict(member, model.SlowProbes)
}

// Firewall makes the operator's probes of a member and its calls to it time out, until the returned function is
// called. The member goes on working, and its pod stays ready.
func (s *System) Firewall(member string) (open func()) {
	s.env.t.Helper()
	return s.afflict(member, model.Unreachable)
}

func (s *System) afflict(member string, sickness model.Sickness) (cure func()) {
	s.env.t.Helper()
	turn := func(on bool) { s.do(func(m *model.System) error { m.Afflict(member, sickness, on); return nil }) }
	turn(true)
	return func() { turn(false) }
}

// Pause does what patronictl pause does, until the returned function is called: nobody is promoted, and a new
// pod does not start its server. The system must be PrimaryFirst, and have state objects.
func (s *System) Pause() (resume func()) {
	s.env.t.Helper()
	s.do(func(m *model.System) error { return m.Pause(true) })
	return func() { s.do(func(m *model.System) error { return m.Pause(false) }) }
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
