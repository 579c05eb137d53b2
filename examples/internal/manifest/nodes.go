package manifest

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag   = "!!null"
	stringTag = "!!str"
	mergeTag  = "!!merge"
	timeTag   = "!!timestamp"

	maxErrors = 20
)

// parser turns one file's nodes into objects, and collects what is wrong with them.
type parser struct {
	file File
	errs []error
	// lines holds the line of each path in the present object.
	lines map[string]int
	// budget is how many more bytes the nodes may expand to.
	budget int
	gaveUp bool
}

func (p *parser) fail(n *yaml.Node, path, format string, args ...any) {
	if p.gaveUp {
		return
	}
	if path != "" {
		path += ": "
	}
	p.errs = append(p.errs, fmt.Errorf("%s:%d: %.300s%s", p.file.Source, n.Line, path, fmt.Sprintf(format, args...)))
	if p.gaveUp = len(p.errs) >= maxErrors; p.gaveUp {
		p.errs = append(p.errs, errors.New("there may be more errors"))
	}
}

// enter follows an alias and enforces the limits. It returns nil once the parser has given up.
func (p *parser) enter(n *yaml.Node, depth int) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
		p.budget -= 32 * len(n.Content) // a node takes more memory than its text
	}
	switch p.budget -= len(n.Value) + 1; {
	case p.gaveUp:
	case depth > MaxDepth:
		p.fail(n, "", "%v", errTooDeep)
	case p.budget < 0:
		p.fail(n, "", "its aliases expand to more than the limit of %d MiB", MaxSize>>20)
	default:
		return n
	}
	p.gaveUp = true
	return nil
}

// entry is a key of a map, with its value.
type entry struct {
	key       string
	at, value *yaml.Node
}

// entries returns a map's own entries, and then those that it merges in with "<<" and does not override.
func (p *parser) entries(n *yaml.Node, path string, depth int) []entry {
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		switch key := p.enter(pair[0], depth); {
		case key == nil:
			return nil
		case key.Kind != yaml.ScalarNode:
			p.fail(key, path, "a key must be text; is this a template that has yet to be rendered?")
		case key.ShortTag() == mergeTag:
			merged = append(merged, p.merged(pair[1], path, depth+1)...)
		default:
			name := fmt.Sprint(p.scalar(key, path))
			if first, twice := lines[name]; twice {
				p.fail(key, join(path, name), "it is set on line %d too", first)
			}
			own, lines[name] = append(own, entry{name, key, pair[1]}), key.Line
		}
	}
	for _, e := range merged {
		if _, overridden := lines[e.key]; !overridden {
			own, lines[e.key] = append(own, e), e.at.Line
		}
	}
	return own
}

func (p *parser) merged(n *yaml.Node, path string, depth int) (entries []entry) {
	switch n = p.enter(n, depth); {
	case n == nil:
	case n.Kind == yaml.MappingNode:
		return p.entries(n, path, depth)
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			entries = append(entries, p.merged(item, path, depth+1)...)
		}
	default:
		p.fail(n, path, "<< merges only maps")
	}
	return entries
}

// scalar reads a value as kubectl does, which is by YAML 1.1: yes and off are booleans, and dates are text.
func (p *parser) scalar(n *yaml.Node, path string) (value any) {
	if n.Style == 0 {
		switch n.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false
		}
	}
	if tag := n.ShortTag(); tag == stringTag || tag == timeTag {
		return n.Value
	}
	err := n.Decode(&value)
	if number, is := value.(float64); err != nil || is && (math.IsNaN(number) || math.IsInf(number, 0)) {
		p.fail(n, path, "%s has no form in JSON; if it is text, put it in quotes", quote(n.Value))
		return nil
	}
	return value
}

func valueOf(entries []entry, key string) *yaml.Node {
	for _, e := range entries {
		if e.key == key && e.value.Kind == yaml.AliasNode {
			return e.value.Alias
		} else if e.key == key {
			return e.value
		}
	}
	return nil
}

func textOf(entries []entry, key string) string {
	if n := valueOf(entries, key); n != nil {
		return n.Value
	}
	return ""
}

func without(entries []entry, key string) []entry {
	return slices.DeleteFunc(entries, func(e entry) bool { return e.key == key })
}

// join cuts a long key short, as every path below it repeats it.
func join(path, key string) string {
	if key = key[:min(len(key), 256)]; path == "" {
		return key
	}
	return path + "." + key
}

func quote(text string) string { return fmt.Sprintf("%.64q", text) }
