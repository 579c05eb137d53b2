package lifecycle_test

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"

	"pgregory.net/rapid"
)

// evenly draws an index. rapid's own integers favour small ones.
func evenly(t *rapid.T, label string, n int) int {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, label), rapid.Uint64().Draw(t, label))).IntN(n)
}

var (
	oddText = rapid.SampledFrom([]string{
		"", "shop-pg-1", "shop-pg-2", "pg", "web", "shop-web-0", "shop-pg-7", "shop-pg-70000", "shop-pg-2147483647", "shop-pg--1", "shop-pg-01",
		"-", "/", "@", "\x00é", "{", "null", "0", "-1", "1e30", "patroni", "Delete", "False", "9999-12-31T23:59:59Z",
	})
	oddNumber = rapid.SampledFrom([]float64{0, -1, 1, 2, 5, 70000, math.MaxInt32, math.MinInt32})
)

// damage changes a few places in the JSON of what target points to, if its type can hold the result.
func damage(t *rapid.T, target any) {
	for range rapid.IntRange(1, 3).Draw(t, "harms") {
		text, _ := json.Marshal(target)
		fresh := reflect.New(reflect.TypeOf(target).Elem())
		if json.Unmarshal([]byte(damageText(t, string(text))), fresh.Interface()) == nil {
			reflect.ValueOf(target).Elem().Set(fresh.Elem())
		}
	}
}

func damageText(t *rapid.T, text string) string {
	var object map[string]any
	if json.Unmarshal([]byte(text), &object) != nil || len(object) == 0 {
		odd := oddText.Draw(t, "text")
		t.Logf("= %q", odd)
		return odd
	}
	damaged, _ := json.Marshal(damageValue(t, object))
	return string(damaged)
}

func damageValue(t *rapid.T, value any) any {
	if evenly(t, "drop", 12) == 0 {
		return nil
	}
	switch v := value.(type) {
	case map[string]any:
		// A key is as likely as it has content, or the deep places would never be reached.
		var keys []string
		for _, key := range slices.Sorted(maps.Keys(v)) {
			text, _ := json.Marshal(v[key])
			keys = append(keys, slices.Repeat([]string{key}, 1+len(text)/40)...)
		}
		if len(keys) > 0 {
			key := keys[evenly(t, "key", len(keys))]
			t.Log("." + key)
			v[key] = damageValue(t, v[key])
		}
	case []any:
		if len(v) > 0 {
			i := evenly(t, "item", len(v))
			if evenly(t, "repeat", 6) == 0 {
				return append(v, v[i])
			}
			v[i] = damageValue(t, v[i])
		}
	case string:
		return damageText(t, v) // records and engines keep JSON in strings
	case float64:
		return oddNumber.Draw(t, "number")
	case bool:
		return !v
	}
	return value
}
