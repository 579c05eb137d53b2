package topology

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Parameters are an engine's settings, as text.
type Parameters map[string]string

// UnmarshalJSON accepts settings as people write them: numbers and booleans need no quotes, and
// {"a": {"b": 1}} means {"a.b": "1"}. A list keeps its JSON text, for the engine to accept or
// reject. Every JSON object decodes without error, because a single resource that fails to decode
// would stall the informer for all the others.
func (p *Parameters) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return fmt.Errorf("parameters must be an object: %w", err)
	}
	if fields == nil {
		return nil
	}
	*p = Parameters{}
	p.flatten("", fields, 1)
	return nil
}

// flatten keeps an object as its text once a limit is passed, for validation to refuse. Each level reads all
// that is below it again, and each key repeats all that is above it.
func (p *Parameters) flatten(prefix string, fields map[string]json.RawMessage, depth int) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		raw := bytes.TrimSpace(fields[key])
		withinLimits := !nestedBeyond(raw, maxParameterDepth-depth) && len(prefix)+len(key) <= maxParameterName && len(*p) <= maxParameters
		var nested map[string]json.RawMessage
		var text string
		switch {
		case withinLimits && json.Unmarshal(raw, &nested) == nil: // null lands here too, and sets nothing
			p.flatten(prefix+key+".", nested, depth+1)
		case json.Unmarshal(raw, &text) == nil:
			(*p)[prefix+key] = text
		default:
			(*p)[prefix+key] = string(raw)
		}
	}
}

// nestedBeyond reports whether JSON text has more than so many objects inside each other, and reads no further than
// that. Those in a list do not count, as a list is never flattened.
func nestedBeyond(text []byte, levels int) bool {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for objects, lists := 0, 0; objects <= levels; {
		token, err := decoder.Token()
		switch {
		case err != nil:
			return false
		case token == json.Delim('['):
			lists++
		case token == json.Delim(']'):
			lists--
		case token == json.Delim('{') && lists == 0:
			objects++
		case token == json.Delim('}') && lists == 0:
			objects--
		}
	}
	return true
}

func (p Parameters) validateLimits(at *field.Path) field.ErrorList {
	if len(p) > maxParameters {
		return field.ErrorList{field.TooMany(at, len(p), maxParameters)}
	}
	for _, key := range slices.Sorted(maps.Keys(p)) {
		switch value := p[key]; {
		case len(key) > maxParameterName:
			return field.ErrorList{tooLarge(at, "the name %.40q is longer than %d bytes", key, maxParameterName)}
		case strings.HasPrefix(value, "{") && nestedBeyond([]byte(value), max(maxParameterDepth-1-strings.Count(key, "."), 0)):
			return field.ErrorList{tooLarge(at.Key(key), "it is nested more than %d deep", maxParameterDepth)}
		case len(value) > maxParameterValue:
			return field.ErrorList{field.TooLong(at.Key(key), "", maxParameterValue)}
		}
	}
	return nil
}
