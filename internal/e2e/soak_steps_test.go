package e2e

import (
	"fmt"
	"strconv"
	"time"

	"github.com/ballast-k8s/ballast/topology"
)

// soakStep is something that befalls a cluster. It does not wait for the operator's answer.
type soakStep struct {
	name   string
	weight int
	do     func(*soak)
}

// soakEdits are what people ask for. They need neither an operator nor a running member.
func soakEdits() []soakStep {
	return []soakStep{
		{"new template", 3, func(s *soak) {
			s.want.release = strconv.Itoa(s.steps)
			s.release(s.want.release)
		}},
		{"new image", 1, func(s *soak) {
			s.images[0], s.images[1] = s.images[1], s.images[0]
			s.want.image = s.images[0]
			s.edit("image", strconv.Quote(s.want.image))
		}},
		{"kubectl rollout restart", 1, func(s *soak) {
			// This is the command's patch. The command itself refuses to run twice in a second.
			s.Kubectl("patch", "statefulset", workload, "-p", fmt.Sprintf(
				`{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`, time.Now().Format(time.RFC3339)))
		}},
		{"parameter", 2, func(s *soak) { s.set("work_mem", pick(s, "2MB", "4MB", "8MB", "16MB")) }},
		{"parameter that needs a restart", 1, func(s *soak) { s.set("max_connections", pick(s, "60", "100", "140")) }},
		{"synchronous mode", 1, func(s *soak) { s.edit("parameters/synchronous_mode", pick(s, `"true"`, `"false"`)) }},
		{"scale", 4, func(s *soak) {
			s.resize(pick[int32](s, 1, 2, 3, 3, 4, 5))
			if s.changingVolumes {
				s.keepASecondMember()
			}
		}},
		{"restart request", 1, func(s *soak) { s.request("restart", pick(s, "postgres", s.anyMember())) }},
		{"switchover request", 2, func(s *soak) { s.request("switchover", pick(s, "postgres", s.anyMember())) }},
		{"another class and size", 1, func(s *soak) {
			s.want.class, s.changingVolumes, s.editsVolumes = pick(s, "standard", "fast"), true, true
			s.edit("volumes", fmt.Sprintf(`[{"name": "data", "size": "%dMi", "storageClassName": %q}]`, 1024-s.steps, s.want.class))
			s.keepASecondMember()
		}},
		{"move request", 1, func(s *soak) { s.request("move", s.anyMember()+"@"+s.Component("postgres").Identity) }},
		{"rotation request", 1, func(s *soak) { s.request("rotate", "postgres/credentials") }},
		// One for the primary, or for the last copy, must be refused.
		{"rebuild request", 2, func(s *soak) { s.request("rebuild", s.anyMember()+"@"+s.Component("postgres").Identity) }},
	}
}

// soakUpsets each last a while, and end by themselves.
func soakUpsets() []soakStep {
	return []soakStep{
		{"stop and start", 3, func(s *soak) {
			s.SetStopped(true)
			s.waitStopped()
			s.maybeEdit()
			s.SetStopped(false)
		}},
		{"stop, called off", 1, func(s *soak) {
			s.SetStopped(true)
			s.linger()
			s.SetStopped(false)
		}},
		{"crashing revision, reverted", 1, func(s *soak) {
			s.edit("command", `["sh", "-c", "exit 1"]`)
			s.linger()
			s.linger()
			s.edit("command", "null")
		}},
		{"drain", 4, func(s *soak) {
			uncordon := s.Lab().Drain(pick(s, s.nodes...))
			uncordon()
		}},
		{"drain taint", 1, func(s *soak) {
			remove := s.Taint(pick(s, s.nodes...), drainTaint)
			s.linger()
			remove()
		}},
		{"stalled replica", 2, func(s *soak) {
			s.keepASecondMember()
			resume := s.mustStall(s.replicaOf(s.settle()))
			s.waitUnready("is not replicating")
			s.take(soakEdits())
			s.linger()
			s.linger()
			resume()
		}},
		{majorUpgrade, 1, (*soak).upgrade},
		{"operator killed", 4, func(s *soak) {
			s.operator.Kill()
			s.maybeEdit()
			s.linger()
			s.operator.Start()
		}},
		{"operator killed after each write", 1, func(s *soak) {
			crashes := s.operator.CrashAfterEachWrite()
			s.take(soakEdits())
			s.linger()
			s.linger()
			s.operator.Intercept(nil)
			s.Step("it was killed %d times", crashes())
		}},
	}
}

const majorUpgrade = "major upgrade"

// upgrade is reverted two times in three. Once it has been accepted, there is no later version.
func (s *soak) upgrade() {
	accept := pick(s, true, false, false)
	if s.upgraded {
		s.counts[majorUpgrade]--
		s.counts["nothing, as no later major is left"]++
		return
	}
	s.keepASecondMember()
	s.settle()
	s.ask(topology.UpgradeAnnotation, "15@")
	s.awaitConversion()
	before := len(s.writer.Acknowledged())
	s.awaitUpgraded()
	if s.linger(); !accept {
		s.revertUpgrade(before)
		return
	}
	s.upgraded, s.database = true, s.systemID(s.primary())
	s.ask(topology.AcceptUpgradeAnnotation, "")
	s.settle()
}

func (s *soak) resize(to int32) {
	s.Spec.Components[0].Replicas = &to
	s.edit("replicas", strconv.Itoa(int(to)))
}

func (s *soak) keepASecondMember() {
	if s.size() == 1 {
		s.resize(2)
	}
}

// take takes one of the steps, chosen by weight.
func (s *soak) take(steps []soakStep) {
	s.Helper()
	var lots []soakStep
	for _, step := range steps {
		for range step.weight {
			lots = append(lots, step)
		}
	}
	step := pick(s, lots...)
	s.steps++
	s.counts[step.name]++
	s.Step("step %d: %s", s.steps, step.name)
	step.do(s)
}

func (s *soak) maybeEdit() {
	s.Helper()
	if pick(s, true, false) {
		s.take(soakEdits())
	}
}

// linger lets the cluster get a random way into whatever it is doing.
func (s *soak) linger() { time.Sleep(time.Duration(s.random.Int64N(int64(8 * time.Second)))) }

func (s *soak) anyMember() string { return member(s.random.IntN(s.size())) }

func (s *soak) set(name, value string) {
	s.Helper()
	s.want.settings[name] = value
	s.edit("parameters/postgresql."+name, strconv.Quote(value))
}

func (s *soak) request(kind, value string) {
	s.Helper()
	s.Annotate("ballast.dev/"+kind, fmt.Sprintf("%s#%d", value, s.steps))
}

func pick[T any](s *soak, choices ...T) T { return choices[s.random.IntN(len(choices))] }
