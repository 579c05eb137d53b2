package render

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/internal/spelling"
)

// Suggest returns a clause that names the known word nearest to a wrong one, or "" if none is near.
func Suggest(wrong string, known []string) string {
	best := spelling.Nearest(wrong, known)
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}

var index = regexp.MustCompile(`\[\d+\]`)

// suggestField is [Suggest] for the first unknown field of a path in a pod template.
func suggestField(path string) string {
	t := reflect.TypeFor[corev1.PodTemplateSpec]()
	for name := range strings.SplitSeq(index.ReplaceAllString(path, ""), ".") {
		fields := jsonFields(t)
		if t = fields[name]; t == nil {
			return Suggest(name, slices.Collect(maps.Keys(fields)))
		}
	}
	return ""
}

func jsonFields(t reflect.Type) map[string]reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	fields := map[string]reflect.Type{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Type
		} else if f.Anonymous {
			maps.Copy(fields, jsonFields(f.Type))
		}
	}
	return fields
}
