package reader

import "k8s.io/apimachinery/pkg/util/resourceversion"

// Older reports whether resource version a comes before b. It is false if b is empty, or if the two
// cannot be compared, as may happen with an aggregated API.
func Older(a, b string) bool {
	if b == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}
