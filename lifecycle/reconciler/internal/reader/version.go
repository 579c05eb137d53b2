package reader

import "strconv"

// Older reports whether resource version a comes before b. It is false if the two cannot be compared,
// as may happen with an aggregated API, or if b is empty.
func Older(a, b string) bool {
	x, errA := strconv.ParseUint(a, 10, 64)
	y, errB := strconv.ParseUint(b, 10, 64)
	return errA == nil && errB == nil && x < y
}
