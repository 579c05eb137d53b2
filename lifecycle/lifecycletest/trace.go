package lifecycletest

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// shortTrace is how many lines of the trace a failure shows.
const shortTrace = 25

// entry is a line of the trace: a request of the operator's, or something that happened around it.
type entry struct {
	at   time.Time
	what fmt.Stringer
}

type remark string

func (r remark) String() string { return "-- " + string(r) }

// trace adds a line to the trace. It reads the clock without locking, so it can be called with or
// without the lock. That is safe because only the caller could advance the clock.
func (e *Env) trace(text string) { e.entries = append(e.entries, entry{e.api.Now, remark(text)}) }

// lastEntries returns the last n lines of the trace. It omits successful reads and status writes,
// and repeated lines.
func (e *Env) lastEntries(n int) string {
	var lines []string
	var last string
	for _, entry := range e.entries {
		if r, ok := entry.what.(*Request); ok && client.IgnoreNotFound(r.Err) == nil && (!r.Writes() || r.Subresource == "status") {
			continue
		}
		if text := entry.what.String(); text != last {
			lines, last = append(lines, fmt.Sprintf("\n  %s %.150s", entry.at.Format(time.TimeOnly), text)), text
		}
	}
	return cmp.Or(strings.Join(lines[max(0, len(lines)-n):], ""), " nothing")
}

// report describes the failure.
func (e *Env) report(lines int) string {
	return fmt.Sprintf("at %s, %v\nwhat led to it:%s", e.Now().Format(time.TimeOnly), e.failure, e.lastEntries(lines))
}
