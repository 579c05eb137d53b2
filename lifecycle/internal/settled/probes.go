package settled

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/ballast-k8s/ballast/ha"
)

// ProbesDue returns the members that must be probed again before the plan is used.
func (b *Basis) ProbesDue(now time.Time) []string {
	if now.Before(b.due) {
		return nil
	}
	return slices.Sorted(maps.Keys(b.reports))
}

// Reprobed returns the basis to keep if those members have answered as before, or else nil.
func (b *Basis) Reprobed(reports map[string]ha.Report, now time.Time) *Basis {
	if !now.Before(b.until) || !reflect.DeepEqual(reports, b.reports) {
		return nil
	}
	next := new(*b)
	next.plan.RequeueAfter = min(b.interval, b.until.Sub(now))
	next.due = now.Add(next.plan.RequeueAfter)
	return next
}

// lags are those of the members that are behind, going by what they and their primary have published.
type lags []lag

type lag struct {
	member string
	amount int64
}

func (l *lags) note(published ha.Group) {
	for _, m := range published.Members {
		if amount := m.Report.Lag; amount != nil && *amount > 0 {
			*l = append(*l, lag{m.Name, *amount})
		}
	}
}

// newSince reports whether a member is behind that was not, or by another amount.
func (l lags) newSince(before lags) bool {
	return slices.ContainsFunc(l, func(one lag) bool { return !slices.Contains(before, one) })
}
