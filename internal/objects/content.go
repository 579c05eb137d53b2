package objects

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// tree is a decoded JSON object.
type tree = map[string]any

// content returns what a value says, less what says nothing. Versions of the API types differ in
// whether they print a null or an empty struct, and that must not change a hash.
func content[T any](value T) tree {
	var t tree
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err != nil { // no API server would take it either, and its refusal is the clearer report
		return tree{"unprintable": err.Error()}
	}
	for _, key := range []string{"apiVersion", "kind", "status"} {
		delete(t, key)
	}
	prune(t)
	return t
}

func prune(value any) (empty bool) {
	switch v := value.(type) {
	case tree:
		for key, field := range v {
			// An empty selector selects everything, and a missing one nothing.
			if prune(field) && (field == nil || !strings.HasSuffix(key, "Selector")) {
				delete(v, key)
			}
		}
		return len(v) == 0
	case []any:
		for _, item := range v {
			prune(item)
		}
		return len(v) == 0
	}
	return value == nil
}

// Hash returns a short digest of an object's or a struct's content.
func Hash[T any](value T) string {
	data, _ := json.Marshal(content(value)) // it was decoded from JSON
	return Digest(string(data))
}

// Digest returns a short digest of some strings.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Differences returns the paths at which live lacks what want says. What only live says is no
// difference: it is a server's default, or a webhook's or a person's addition.
func Differences[T any](want, live T) []string {
	w := content(want)
	delete(w, "stringData") // write-only
	return differences("", w, content(live))
}

func differences(path string, want, live any) []string {
	var found []string
	switch w := want.(type) {
	case tree:
		l, _ := live.(tree)
		if path == "spec.selector" && len(l) != len(w) { // here an addition takes away
			return []string{path}
		}
		for _, key := range slices.Sorted(maps.Keys(w)) {
			found = append(found, differences(strings.TrimPrefix(path+"."+key, "."), w[key], l[key])...)
		}
	case []any:
		l, _ := live.([]any)
		for i, item := range w {
			if _, isObject := item.(tree); !isObject && !reflect.DeepEqual(w, l) {
				return []string{path}
			}
			found = append(found, itemDifferences(path, i, item, l)...)
		}
	default:
		unset := want == "" || want == 0.0 && strings.HasSuffix(path, ".targetPort") || want == false && live == nil
		if !unset && want != live {
			return []string{path}
		}
	}
	return found
}

// itemDifferences finds an item wherever it stands in the live list: webhooks prepend as well as append.
func itemDifferences(path string, index int, want any, live []any) []string {
	at := fmt.Sprintf("%s[%d]", path, index)
	nearest := []string{at}
	for _, candidate := range live {
		name, named := nameOf(want)
		if other, _ := nameOf(candidate); name != other {
			continue
		}
		found := differences(at, want, candidate)
		if len(found) == 0 {
			return nil
		}
		if named {
			nearest = found
		}
	}
	return nearest
}

func nameOf(item any) (string, bool) {
	t, _ := item.(tree)
	name, ok := t["name"].(string)
	return name, ok
}
