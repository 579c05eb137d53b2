package blueprint

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Fields maps paths in Ballast's spec to those of the embedder's own fields.
type Fields map[string]string

// Of returns the embedder's name for a path. The longest path that it begins with counts.
func (f Fields) Of(path string) string {
	for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		if own, found := f[path[:end]]; found {
			return own + path[end:]
		}
	}
	return path
}

// Rename gives each error the embedder's name for its field, and returns the list.
func (f Fields) Rename(errs field.ErrorList) field.ErrorList {
	for _, err := range errs {
		err.Field = f.Of(err.Field)
	}
	return errs
}
