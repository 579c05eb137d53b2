package patroni

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// sharedState holds the annotations of one cluster's state objects. They are nil for a missing
// object.
type sharedState struct {
	lock, config, sync, failover map[string]string
	// dynamic is the dynamic configuration in config. Do not modify it.
	dynamic document
}

// sharedStateOf sorts the state objects by purpose, without knowing the scope. It recognizes the
// lock by its contents, because with Endpoints the lock's name is just the scope, which may have
// any suffix.
func sharedStateOf(state []plan.Object) sharedState {
	var s sharedState
	for _, o := range state {
		switch annotations := o.GetAnnotations(); {
		case isService(o):
		case annotations[renewTimeKey] != "":
			s.lock = annotations
		case strings.HasSuffix(o.GetName(), configSuffix):
			s.config = annotations
		case strings.HasSuffix(o.GetName(), syncSuffix):
			s.sync = annotations
		case strings.HasSuffix(o.GetName(), failoverSuffix):
			s.failover = annotations
		}
	}
	s.dynamic = decodeConfig(s.config[configKey])
	return s
}

// group returns the Group without its members.
func (s sharedState) group() ha.Group {
	// A time that does not parse stays zero, so no member counts as holding the lock.
	renewed, _ := time.Parse(time.RFC3339Nano, s.lock[renewTimeKey])
	g := ha.Group{
		Lock: &ha.Lock{Holder: s.lock[leaderKey], Renewed: renewed.UTC()},
		// The key is there but empty while a member runs initdb.
		Initialized: ha.FactOf(s.config[initializeKey] != ""),
		DataID:      s.config[initializeKey],
	}
	if history := historyOf(s.config[historyKey]); len(history) > 0 {
		last := history[len(history)-1]
		g.LastLeader, g.Epoch = last.successor, last.Timeline+1
	}
	if truthy(s.dynamic["pause"]) {
		g.Resume = "patronictl resume"
	}
	g.StandbyOf = standbyOf(s.dynamic)
	return g
}

// timelineEnd is where a timeline ended, and the member that began the next one, if that is known.
type timelineEnd struct {
	walPoint
	successor string
}

// historyOf parses Patroni's history, and returns nothing if it cannot. Each line ends a timeline:
// [timeline, position, reason, time, new leader]. The last two may be missing.
func historyOf(text string) []timelineEnd {
	var lines [][5]json.RawMessage
	if json.Unmarshal([]byte(text), &lines) != nil {
		return nil
	}
	history := make([]timelineEnd, len(lines))
	for i, line := range lines {
		if json.Unmarshal(line[0], &history[i].Timeline) != nil {
			return nil
		}
		// A field that is missing stays zero.
		_ = json.Unmarshal(line[1], &history[i].Position)
		_ = json.Unmarshal(line[4], &history[i].successor)
	}
	return history
}

// election holds the rules by which Patroni would promote a replica.
type election struct {
	// candidates is nil unless synchronous mode limits them.
	candidates []string
	maxLag     int64
}

func (s sharedState) election() election {
	e := election{maxLag: defaultMaxLag}
	if n, ok := s.dynamic[maxLagPath].(json.Number); ok {
		if lag, err := n.Int64(); err == nil {
			e.maxLag = lag
		}
	}
	if mode := s.dynamic["synchronous_mode"]; truthy(mode) || mode == "quorum" {
		e.candidates = append(strings.Split(s.sync[syncStandbyKey], ","), s.sync[leaderKey])
	}
	return e
}

func (e election) synchronous() bool { return e.candidates != nil }

func (e election) admits(member string, lag *int64) bool {
	return (!e.synchronous() || slices.Contains(e.candidates, member)) && (lag == nil || *lag <= e.maxLag)
}

// truthy reads a boolean in any of Patroni's spellings.
func truthy(v any) bool {
	return slices.Contains([]string{"true", "on", "yes", "1"}, strings.ToLower(fmt.Sprint(v)))
}
