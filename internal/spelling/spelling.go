// Package spelling finds the word that a person meant.
package spelling

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word that is nearest to a wrong one, or "" if none is near.
func Nearest(wrong string, known []string) string {
	const longest = 256 // no name is longer, and the distance is quadratic
	best, limit := "", min(len(wrong)/3+1, 4)
	for _, word := range slices.Sorted(slices.Values(known)) {
		if len(wrong) > longest || len(word) > longest {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(word)); d <= limit {
			best, limit = word, d-1
		}
	}
	return best
}
