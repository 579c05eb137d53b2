package manifest

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var notFinite = regexp.MustCompile(`(?i)^[-+]?\.(inf|nan)$`)

// checkNode looks through a syntax tree before it is converted to JSON. The conversion would expand
// aliases past the limits, keep the last of two equal keys, and name no field for what JSON cannot hold.
func (p *parser) checkNode(at position, path *field.Path, depth int) error {
	n := at.node
	p.bytesLeft -= len(n.Value) + 1
	switch {
	case depth > MaxDepth:
		return at.errorf("", "it nests deeper than the limit of %d levels", MaxDepth)
	case p.bytesLeft < 0:
		return at.errorf("", "its aliases expand to more than the limit of %d MiB", MaxSize>>20)
	case n.Tag == "!!float" && notFinite.MatchString(n.Value):
		return at.errorf(pathText(path), "%s has no form in JSON; if it is text, put it in quotes", quote(n.Value))
	case n.Kind == yaml.AliasNode:
		return p.checkNode(at.of(n.Alias), path, depth)
	case n.Kind == yaml.MappingNode:
		return p.checkMap(at, path, depth)
	}
	for i, item := range n.Content {
		if err := p.checkNode(at.of(item), path.Index(i), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) checkMap(at position, path *field.Path, depth int) error {
	lines := map[string]int{}
	for pair := range slices.Chunk(at.node.Content, 2) {
		key, keyAt := pair[0], at.of(pair[0])
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return keyAt.errorf(pathText(path), "a key must be text; is this a template that has yet to be rendered?")
		}
		if first, twice := lines[key.Value]; twice && key.Tag != "!!merge" {
			return keyAt.errorf(path.Child(key.Value).String(), "it is set on line %d too", first)
		}
		lines[key.Value] = at.linesBefore + keyAt.line
		p.bytesLeft -= len(key.Value)
		if err := p.checkNode(at.of(pair[1]), path.Child(key.Value), depth+1); err != nil {
			return err
		}
	}
	return nil
}
