package ordinals

import (
	"slices"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
)

// CurrentMemo returns the memo, brought up to date with what was observed. Whatever the engine knows
// overrides it.
func CurrentMemo(w snapshot.Workload) record.Memo {
	m, now := &w.Memo, w.Set.Range()
	// Someone else may have taken the members down. They still come back in order.
	if w.Set.Exists() && (now.Replicas == 0 || now.Start != 0) || !w.Set.Exists() && len(w.Running()) == 0 {
		if !m.Down && PrimaryInDoubt(w) {
			m.Primary = ""
		}
		m.Down = true
	}
	if !w.Ordered {
		if now == w.All() {
			m.Chosen = ""
		}
		return *m
	}

	if w.Group.HasPrimary() {
		m.Chosen = ""
	}
	m.Primary, m.Epoch = w.Group.LastPrimary(m.Primary, m.Epoch)
	if m.Chosen != "" {
		m.Primary = m.Chosen
	}
	// Even a surplus pod that became the primary has the newest data.
	if ordinal, known := w.PrimaryOrdinal(); known {
		m.Members = max(m.Members, ordinal+1)
	}
	if !m.Down && (m.Members == 1 || slices.ContainsFunc(w.Members(), snapshot.Member.CaughtUp)) {
		m.CatchingUp = false
	}
	return *m
}

// PrimaryInDoubt reports whether the member that the memo names may have been replaced unseen. If the
// members go down like that, the memo forgets it, so that the next start asks and does not guess.
func PrimaryInDoubt(w snapshot.Workload) bool {
	if !w.Ordered || !w.RolesByProbe || w.Memo.Members == 1 || w.Group.HasPrimary() {
		return false
	}
	// Once a stop has begun with a confirmed primary, only that member's own word casts doubt on it.
	named, _ := w.Group.Member(w.Memo.Primary)
	return !w.Memo.Down || named.Role == ha.Replica
}
