package images

import (
	"fmt"
	"maps"
	"slices"
)

// object is decoded JSON. It is edited in that form so that unknown fields are preserved.
type object = map[string]any

// search finds every pod spec below a value.
func (r *rewriter) search(value any, at string) {
	switch v := value.(type) {
	case []any:
		for i, item := range v {
			r.search(item, fmt.Sprintf("%s[%d]", at, i))
		}
	case object:
		if _, isPod := v["containers"].([]any); isPod {
			r.unstructuredPod(v, at)
			return
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if key != "status" && key != "metadata" {
				r.search(v[key], at+"."+key)
			}
		}
	}
}

func (r *rewriter) unstructuredPod(pod object, at string) {
	before := len(r.uses)
	for _, list := range []string{"initContainers", "containers", "ephemeralContainers", "volumes"} {
		items, _ := pod[list].([]any)
		for i, item := range items {
			holder, _ := item.(object)
			name, _ := holder["name"].(string)
			key, path := "image", fmt.Sprintf("%s.%s[%d].image", at, list, i)
			if list == "volumes" {
				holder, _ = holder["image"].(object)
				key, path = "reference", path+".reference"
			}
			if written, ok := holder[key].(string); ok {
				holder[key] = r.image(path, name, written)
			}
		}
	}
	if len(r.uses) == before {
		return // it only looked like a pod
	}
	for _, name := range r.secrets {
		secrets, _ := pod["imagePullSecrets"].([]any)
		if !slices.ContainsFunc(secrets, func(s any) bool { secret, _ := s.(object); return secret["name"] == name }) {
			pod["imagePullSecrets"] = append(secrets, object{"name": name})
		}
	}
}
