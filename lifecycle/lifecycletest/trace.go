package lifecycletest

import (
	"cmp"
	"fmt"
	"strings"
	"time"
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

// trace reads the clock without the lock, so that it can be called with it and without. Only the
// caller could move the clock.
func (e *Env) trace(text string) { e.entries = append(e.entries, entry{e.api.Now, remark(text)}) }

// lastEntries leaves out the reads and status writes that succeeded.
func (e *Env) lastEntries(n int) string {
	var lines []string
	for _, entry := range e.entries {
		if r, ok := entry.what.(*Request); !ok || r.Err != nil || r.Writes() && r.Subresource != "status" {
			lines = append(lines, fmt.Sprintf("\n  %s %.150s", entry.at.Format(time.TimeOnly), entry.what))
		}
	}
	return cmp.Or(strings.Join(lines[max(0, len(lines)-n):], ""), " nothing")
}

// report describes the failure.
func (e *Env) report(lines int) string {
	return fmt.Sprintf("at %s, %v\nwhat led to it:%s", e.Now().Format(time.TimeOnly), e.failure, e.lastEntries(lines))
}
