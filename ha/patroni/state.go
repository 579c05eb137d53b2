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
type sharedState struct{ lock, config, sync map[string]string }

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
		}
	}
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
	g.LastLeader, g.Epoch = lastPromotion(s.config[historyKey])
	return g
}

// lastPromotion returns the member that began the newest timeline, and that timeline's number. Each
// line of the history ends a timeline: [timeline, position, reason, time, new leader]. The last two
// may be missing.
func lastPromotion(history string) (leader string, timeline int64) {
	var lines [][]any
	if json.Unmarshal([]byte(history), &lines) != nil || len(lines) == 0 {
		return "", 0
	}
	var line [5]any
	copy(line[:], lines[len(lines)-1])
	ended, ok := line[0].(float64)
	if !ok {
		return "", 0
	}
	leader, _ = line[4].(string)
	return leader, int64(ended) + 1
}

// election holds the rules by which Patroni would promote a replica.
type election struct {
	// candidates is nil unless synchronous mode limits them.
	candidates []string
	maxLag     int64
}

func (s sharedState) election() election {
	config := decodeConfig(s.config[configKey])
	e := election{maxLag: defaultMaxLag}
	if n, ok := config["maximum_lag_on_failover"].(json.Number); ok {
		if lag, err := n.Int64(); err == nil {
			e.maxLag = lag
		}
	}
	if mode := config["synchronous_mode"]; truthy(mode) || mode == "quorum" {
		e.candidates = append(strings.Split(s.sync[syncStandbyKey], ","), s.sync[leaderKey])
	}
	return e
}

func (e election) admits(member string, lag *int64) bool {
	return (e.candidates == nil || slices.Contains(e.candidates, member)) && (lag == nil || *lag <= e.maxLag)
}

// truthy reads a boolean in any of Patroni's spellings.
func truthy(v any) bool {
	return slices.Contains([]string{"true", "on", "yes", "1"}, strings.ToLower(fmt.Sprint(v)))
}
