package settled

import (
	"slices"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
)

// cachedOnly reports whether all that was read came from the cache, and so can be read again
// without a request.
func cachedOnly(got lifecycle.Observed) bool {
	for _, source := range got.Read {
		if source != plan.Cached {
			return false
		}
	}
	for ref := range got.Forbidden {
		if objects.KindAt(ref) != objects.Node { // any other optional read is a live one
			return false
		}
	}
	return len(got.Events) == 0
}

// needsOf returns the needs that got answers. The listing of a kind comes before its single objects.
func needsOf(got lifecycle.Observed) []plan.Need {
	needs := make([]plan.Need, 0, len(got.Read)+len(got.Forbidden))
	for ref := range got.Read {
		needs = append(needs, plan.Need{Ref: ref, From: plan.Cached})
	}
	for ref := range got.Forbidden {
		needs = append(needs, plan.Need{Ref: ref, From: plan.Cached, Optional: true})
	}
	slices.SortFunc(needs, func(a, b plan.Need) int { return objects.Compare(a.Ref, b.Ref) })
	return needs
}

// sameReads reports whether got answers just these needs, and as before: the optional ones are those
// that were forbidden.
func sameReads(needs []plan.Need, got lifecycle.Observed) bool {
	for _, n := range needs {
		read, forbidden := got.Read[n.Ref] != "", got.Forbidden[n.Ref]
		if forbidden != n.Optional || read == n.Optional {
			return false
		}
	}
	return len(got.Read)+len(got.Forbidden) == len(needs) && cachedOnly(got)
}
