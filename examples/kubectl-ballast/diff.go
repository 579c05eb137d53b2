package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
)

// change is one field that an edit adds, removes or alters. Old and New are JSON values.
type change struct {
	Path string `json:"path"`
	Old  any    `json:"old,omitempty"`
	New  any    `json:"new,omitempty"`
}

// changesBetween compares decoded specs, so two spellings of one value, such as 0.5Gi and 512Mi,
// are equal.
func changesBetween(before, after *v1alpha1.Cluster) ([]change, error) {
	var trees [2]any
	for i, c := range []*v1alpha1.Cluster{before, after} {
		requests := lo.PickBy(c.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, "ballast.dev/") })
		data, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": requests}, "spec": c.Spec})
		if err != nil {
			return nil, err
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := decoder.Decode(&trees[i]); err != nil {
			return nil, err
		}
	}
	return compare("", trees[0], trees[1]), nil
}

func compare(path string, before, after any) []change {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	oldFields, wasMap := before.(map[string]any)
	newFields, isMap := after.(map[string]any)
	if wasMap && isMap {
		return lo.FlatMap(lo.Uniq(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(oldFields)), slices.Collect(maps.Keys(newFields)))))),
			func(key string, _ int) []change { return compare(child(path, key), oldFields[key], newFields[key]) })
	}
	oldNames, oldItems, wasNamed := named(before)
	newNames, newItems, isNamed := named(after)
	if !wasNamed || !isNamed {
		return []change{{path, before, after}}
	}
	changes := lo.FlatMap(lo.Union(newNames, oldNames), func(name string, _ int) []change {
		return compare(path+"["+name+"]", oldItems[name], newItems[name])
	})
	// Order can matter: a variable may refer to those before it.
	kept := func(names []string) []string {
		return lo.Filter(names, func(name string, _ int) bool { return oldItems[name] != nil && newItems[name] != nil })
	}
	if was, is := kept(oldNames), kept(newNames); !slices.Equal(was, is) {
		changes = append(changes, change{path + " (order)", was, is})
	}
	return changes
}

func child(path, key string) string {
	switch {
	case path == "":
		return key
	case strings.ContainsAny(key, "./[] \n"):
		return fmt.Sprintf("%s[%q]", path, key)
	default:
		return path + "." + key
	}
}

// named indexes a list by the names of its items. It treats an absent list as empty.
func named(value any) (names []string, items map[string]any, ok bool) {
	list, isList := value.([]any)
	if !isList {
		return nil, nil, value == nil
	}
	items = map[string]any{}
	for _, item := range list {
		fields, _ := item.(map[string]any)
		name, _ := lo.FindOrElse([]any{fields["name"], fields["path"], fields["event"], fields["from"]}, nil, func(v any) bool { return v != nil }).(string)
		if name == "" || items[name] != nil {
			return nil, nil, false
		}
		names, items[name] = append(names, name), item
	}
	return names, items, len(list) > 0
}

func (c change) print(p printer) {
	before, wasText := c.Old.(string)
	after, isText := c.New.(string)
	switch {
	case c.Old == nil:
		p.line(good, "  + %s: %s", c.Path, brief(c.New))
	case c.New == nil:
		p.line(bad, "  - %s: %s", c.Path, brief(c.Old))
	case wasText && isText && strings.Contains(before+after, "\n"):
		p.line(notable, "  ~ %s:", c.Path)
		printLineDiff(p, before, after)
	default:
		p.line(notable, "  ~ %s: %s -> %s", c.Path, compact(c.Old), compact(c.New))
	}
}

func printLineDiff(p printer, before, after string) {
	// A Builder cannot fail.
	text, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: difflib.SplitLines(before), B: difflib.SplitLines(after), Context: 1})
	for line := range strings.Lines(text) {
		p.line(map[byte]tone{'+': good, '-': bad, '@': faint}[line[0]], "      %s", strings.TrimSuffix(line, "\n"))
	}
}

func compact(value any) string {
	var text strings.Builder
	_ = printer{to: &text}.json(value, "") // it was decoded from JSON
	return strings.TrimSpace(text.String())
}

// brief truncates a value, so that a whole new component or its files do not fill the screen.
func brief(value any) string { return lo.Ellipsis(compact(value), 200) }
