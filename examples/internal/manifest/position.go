package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// position is a place in a file, from which the lines of the fields below it can be found.
// Decoded values have no lines, so it keeps the document's syntax tree.
type position struct {
	source string
	// linesBefore counts the lines above the document, and line counts from its start.
	linesBefore, line int
	node              *yaml.Node
}

// newPosition returns the position of the first value in a text. If that is not YAML, as some JSON is
// not, all of its fields get the first line. Syntax errors are the decoder's to report.
func newPosition(source string, text []byte, linesBefore int) position {
	at := position{source: source, linesBefore: linesBefore, line: 1, node: &yaml.Node{}}
	var document yaml.Node
	if err := yaml.NewDecoder(bytes.NewReader(text)).Decode(&document); err != nil {
		return at
	}
	return at.of(document.Content[0])
}

// of returns the position of another node of the same document.
func (at position) of(n *yaml.Node) position {
	at.node, at.line = n, n.Line
	return at
}

// find returns the position of the field at a path, or of the nearest field above it that the file has.
func (at position) find(path string) position {
	step, rest := firstStep(path)
	switch n := at.node; n.Kind {
	case yaml.AliasNode:
		at.node = n.Alias
		return at.find(path)
	case yaml.SequenceNode:
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Content) {
			return at.of(n.Content[i]).find(rest)
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			key, value := pair[0], pair[1]
			switch key.Value {
			case path: // a last key may have dots, as a label's does
				at.node, at.line = value, key.Line
				return at
			case step:
				at.node, at.line = value, key.Line
				return at.find(rest)
			}
		}
	}
	return at
}

func (at position) String() string { return fmt.Sprintf("%s:%d", at.source, at.linesBefore+at.line) }

// errorf returns an error in the field at this position, whose path may be "".
func (at position) errorf(path, format string, args ...any) error {
	prefix := strings.TrimSuffix(fmt.Sprintf("%s: %.300s", at, path), ": ")
	return fmt.Errorf("%s: %s", prefix, fmt.Sprintf(format, args...))
}
