package minio

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ballast-k8s/ballast/ha"
)

// maxSetSize is the most drives that MinIO puts into one erasure set.
const maxSetSize = 16

// pool is a server pool: the members with ordinals from first up to, but not including, end.
type pool struct{ first, end int32 }

func (p pool) size() int32 { return p.end - p.first }

// setSize returns the size of the pool's erasure sets: the largest divisor of the pool's size that
// is at most maxSetSize.
func (p pool) setSize() int32 {
	size := int32(maxSetSize)
	for p.size()%size != 0 {
		size--
	}
	return size
}

// poolsOf returns the component's pools, of which there is at least one. Each size that the
// component has had marks the end of a pool.
func poolsOf(site ha.Site) []pool {
	var pools []pool
	var first int32
	for _, end := range append(slices.Clone(site.Sizes), max(site.Members, 1)) {
		if end > first {
			pools, first = append(pools, pool{first, end}), end
		}
	}
	return pools
}

// parity returns MinIO's default parity. The first pool determines it for all pools.
func parity(pools []pool) int32 { return min(pools[0].setSize()/2, 4) }

// quorum returns how many members must be up for every erasure set to accept writes, regardless of
// which members are down.
func quorum(site ha.Site) int32 {
	pools := poolsOf(site)
	spare := parity(pools)
	for _, p := range pools {
		// Writes need more than half of a set, or both halves could write independently.
		if p.end <= site.Current {
			spare = min(spare, (p.setSize()-1)/2)
		}
	}
	return max(site.Current-spare, 1)
}

// soleCopies says why a member cannot be spared even when all are healthy, or returns "". An object that is
// written while a member is down gets more parity, but a set of three has no room for more.
func soleCopies(site ha.Site) string {
	if !slices.ContainsFunc(poolsOf(site), func(p pool) bool { return p.setSize() == 3 }) {
		return ""
	}
	return "in a set of three drives, an object that was written while a member was down has no shard to spare, and MinIO does not " +
		"report that. Run `mc admin heal --recursive` to its end, and then delete the member's PVC and its pod yourself"
}

// checkSize refuses a number of members on which MinIO would not start.
func checkSize(site ha.Site) error {
	pools := poolsOf(site)
	last, least := pools[len(pools)-1], 2*parity(pools)
	switch {
	case site.Initialized && site.Component.Size() < site.Current:
		return fmt.Errorf("cannot shrink from %d: MinIO spreads each object over the members of a pool, so it would lose data; "+
			"copy the buckets to a smaller component instead", site.Current)
	case len(pools) > 1 && pools[0].size() == 1:
		return errors.New("cannot grow from 1: MinIO adds no pool to a single drive; copy the buckets to a larger component instead")
	case len(pools) > 1 && last.setSize() < least:
		return fmt.Errorf("the new members form a pool of %d, whose erasure sets are too small for a parity of %d; add from %d to %d members, or a multiple of that",
			last.size(), parity(pools), least, maxSetSize)
	case last.size() > 1 && last.setSize() == 1:
		return fmt.Errorf("MinIO cannot divide %d members into equal erasure sets of 2 to %d", last.size(), maxSetSize)
	}
	return nil
}
