package topology

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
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
	p.flatten("", fields)
	return nil
}

func (p *Parameters) flatten(prefix string, fields map[string]json.RawMessage) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		raw := bytes.TrimSpace(fields[key])
		var nested map[string]json.RawMessage
		var text string
		switch {
		case json.Unmarshal(raw, &nested) == nil: // null lands here too, and sets nothing
			p.flatten(prefix+key+".", nested)
		case json.Unmarshal(raw, &text) == nil:
			(*p)[prefix+key] = text
		default:
			(*p)[prefix+key] = string(raw)
		}
	}
}
