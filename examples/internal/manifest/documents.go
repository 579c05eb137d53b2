package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errTooDeep = fmt.Errorf("it nests deeper than the limit of %d levels", MaxDepth)

// eachDocument calls yield with each document of a text, until it returns false.
func eachDocument(text string, yield func(*yaml.Node) bool) error {
	// Not all JSON is YAML: jq prints one value after another, and Python escapes surrogate pairs.
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
		switch documents, err := jsonDocuments(text); {
		case errors.Is(err, errTooDeep):
			return err
		case err == nil:
			for _, n := range documents {
				if !yield(n) {
					break
				}
			}
			return nil
		}
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return explainSyntax(text, err)
		case !yield(document.Content[0]):
			return nil
		}
	}
}

// explainSyntax adds the likely cause, which an editor may not show.
func explainSyntax(text string, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(message, "exceeded max depth") {
		return errTooDeep
	}
	number := 0
	for line := range strings.Lines(text) {
		if number++; oddity(line) != "" {
			return fmt.Errorf("%s; line %d %s", message, number, oddity(line))
		}
	}
	return errors.New(message)
}

// oddity says what a line has that comes of pasting, or of another format's habits.
func oddity(line string) string {
	switch rest := strings.TrimLeft(line, " "); {
	case strings.HasPrefix(rest, "\t"):
		return "is indented with a tab, and YAML takes only spaces"
	case strings.HasPrefix(rest, "\u00a0"):
		return "is indented with no-break spaces, and YAML takes only plain ones"
	case strings.Contains(rest, ":\u00a0"), strings.HasPrefix(rest, "-\u00a0"):
		return "has a no-break space, and YAML takes only plain ones"
	case strings.HasPrefix(line, "```"):
		return "is a Markdown fence; take it off"
	case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "/*"):
		return "is a comment, which JSON cannot have and YAML begins with #"
	default:
		return ""
	}
}

// jsonReader makes of JSON the nodes that the same values would have in YAML.
type jsonReader struct {
	*json.Decoder
	text string
	// line is the number of the line at offset.
	line, offset int
}

func jsonDocuments(text string) ([]*yaml.Node, error) {
	r := jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	r.UseNumber()
	var documents []*yaml.Node
	for strings.TrimSpace(text[r.InputOffset():]) != "" {
		n, err := r.node(0)
		if err != nil {
			return nil, err
		}
		documents = append(documents, n)
	}
	return documents, nil
}

func (r *jsonReader) node(depth int) (*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	end := int(r.InputOffset())
	r.line, r.offset = r.line+strings.Count(r.text[r.offset:end], "\n"), end
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case nil:
		n.Value = "null"
	case bool:
		n.Value = strconv.FormatBool(token)
	case json.Number:
		n.Value = token.String()
	case string:
		n.Value, n.Tag, n.Style = token, stringTag, yaml.DoubleQuotedStyle
	case json.Delim:
		if n.Kind = yaml.SequenceNode; token == '{' {
			n.Kind = yaml.MappingNode
		}
		for r.More() {
			child, err := r.node(depth + 1)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = r.Token() // the closing bracket
	}
	return n, err
}
