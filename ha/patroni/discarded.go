package patroni

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
)

// lastPositionKey is an annotation on the -config object. It keeps the position of a primary whose pod went
// away while it was ahead of the replicas, as nothing else shows it by the time that one is promoted.
const lastPositionKey = "ballast.dev/patroni-last-position"

// shutdownRecordSize is the most WAL that a shutdown checkpoint takes, with a page header in its middle.
const shutdownRecordSize = 168

// walPoint is a position on a timeline.
type walPoint struct {
	Timeline int64 `json:"timeline"`
	Position int64 `json:"position"`
}

// discarded finds the newest promotion that began its timeline before a position that the old one is known
// to have reached. Members publish once in a loop_wait, so more may have been lost.
func discarded(state sharedState, published map[string]status) ha.Discarded {
	var kept walPoint
	_ = json.Unmarshal([]byte(state.config[lastPositionKey]), &kept) // it is missing in most clusters
	for _, end := range slices.Backward(historyOf(state.config[historyKey])) {
		var amount int64
		if kept.Timeline == end.Timeline {
			amount = kept.Position - end.Position
		}
		for _, s := range published {
			amount = max(amount, s.beyond(end.walPoint))
		}
		if amount > 0 && end.Position > 0 {
			return ha.Discarded{Epoch: end.Timeline + 1, Amount: fmt.Sprintf("%d bytes of WAL", amount)}
		}
	}
	return ha.Discarded{}
}

// beyond returns how many bytes of writes a member has published past the end of a timeline.
func (s status) beyond(end walPoint) int64 {
	if s.Timeline != end.Timeline || s.Position == nil {
		return 0
	}
	if s.report().Role == ha.Primary {
		return *s.Position - end.Position
	}
	// A replica that is slow to replay may name the old timeline, and have received a part of the new one.
	position := *s.Position
	if s.Replayed != nil {
		position = *s.Replayed
	}
	// A primary that was demoted has its shutdown checkpoint, which holds no write.
	if position-end.Position <= shutdownRecordSize {
		return 0
	}
	return position - end.Position
}

// keepLastPosition copies the position in the leader lock, if its holder's pod is going or gone and the
// members that could take over have all published less.
func keepLastPosition(annotations map[string]string, pods []*corev1.Pod, state sharedState) {
	g := state.group()
	position, err := strconv.ParseInt(state.lock[positionKey], 10, 64)
	if err != nil || g.Lock.Holder == "" {
		return
	}
	point, behind := walPoint{Timeline: max(g.Epoch, 1), Position: position}, false
	for _, pod := range pods {
		switch s := statusOf(pod); {
		case pod.Name == g.Lock.Holder && pod.DeletionTimestamp == nil && pod.CreationTimestamp.Time.Before(g.Lock.Renewed):
			return
		case s.Timeline > point.Timeline: // the history is not up to date, so the position's timeline is in doubt
			return
		case pod.Name == g.Lock.Holder || !s.runningReplica() || s.Position == nil:
		case *s.Position >= position:
			return
		default:
			behind = true
		}
	}
	if behind {
		annotations[lastPositionKey] = encode(point)
	}
}
