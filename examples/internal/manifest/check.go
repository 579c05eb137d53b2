package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

var (
	anyType      = reflect.TypeFor[any]()
	quantityType = reflect.TypeFor[resource.Quantity]()
	durationType = reflect.TypeFor[metav1.Duration]()

	// absurdQuantity matches what would take minutes to parse.
	absurdQuantity = regexp.MustCompile(`[eE][-+]?\d{3}|.{65}`)
	templatePath   = regexp.MustCompile(`^spec\.components\[\d+\]\.template`)
)

// value returns a node as encoding/json would decode it, and reports where it does not fit a type.
func (p *parser) value(n *yaml.Node, t reflect.Type, path string, depth int) any {
	if n = p.enter(n, depth); n == nil || n.ShortTag() == nullTag {
		return nil
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[runtime.RawExtension]() && templatePath.MatchString(path) {
		t = reflect.TypeFor[corev1.PodTemplateSpec]()
	}

	switch kind := shapeOf(t); {
	case n.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map || t == anyType):
		return p.fields(p.entries(n, path, depth), t, path, depth)
	case n.Kind == yaml.SequenceNode && (kind == reflect.Slice || t == anyType):
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			at := path + "[" + strconv.Itoa(i) + "]"
			p.note(at, item, t)
			items[i] = p.value(item, elemOf(t), at, depth+1)
		}
		return items
	}

	var value any
	if n.Kind == yaml.ScalarNode {
		value = p.scalar(n, path)
	} else {
		value = p.value(n, anyType, path, depth)
	}
	if t != anyType && !fits(value, t) {
		p.fail(n, path, "want %s, not %s", describe(t), describeFound(n, value, t))
	}
	return value
}

// fields is value for the entries of a struct or a map.
func (p *parser) fields(entries []entry, t reflect.Type, path string, depth int) map[string]any {
	out := make(map[string]any, len(entries))
	for _, e := range entries {
		at, of := join(path, e.key), elemOf(t)
		// A template is a strategic patch, and so may hold directives such as $patch.
		if t.Kind() == reflect.Struct && (!strings.HasPrefix(e.key, "$") || !templatePath.MatchString(path)) {
			if of = fieldsOf(t)[e.key]; of == nil {
				p.fail(e.at, at, "unknown field%s", hint(e.key, t))
				continue
			}
		}
		p.note(at, e.at, t)
		out[e.key] = p.value(e.value, of, at, depth+1)
	}
	return out
}

// note remembers a path's line. Within free-form data, the line of the whole will do.
func (p *parser) note(path string, n *yaml.Node, within reflect.Type) {
	if within != anyType {
		p.lines[path] = n.Line
	}
}

// shapeOf is a type's kind, unless the type decodes itself.
func shapeOf(t reflect.Type) reflect.Kind {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) || t == reflect.TypeFor[[]byte]() {
		return reflect.Invalid
	}
	return t.Kind()
}

func elemOf(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Map || t.Kind() == reflect.Slice {
		return t.Elem()
	}
	return anyType
}

func fits(value any, t reflect.Type) bool {
	data, err := json.Marshal(value)
	if err != nil || t == quantityType && absurdQuantity.Match(data) {
		return false
	}
	return json.Unmarshal(data, reflect.New(t).Interface()) == nil
}

var knownFields sync.Map

// fieldsOf returns a struct's fields, by their names in JSON.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	if fields, ok := knownFields.Load(t); ok {
		return fields.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "" && f.Anonymous:
			maps.Copy(fields, fieldsOf(f.Type))
		case name != "" && name != "-":
			fields[name] = f.Type
		}
	}
	knownFields.Store(t, fields)
	return fields
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == quantityType:
		return "a quantity such as 512Mi, 1.5Gi or 250m"
	case t == durationType:
		return "a duration such as 90s, 10m or 1h30m"
	case t == reflect.TypeFor[[]byte]():
		return "text in base64"
	case kind == reflect.String:
		return "text"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Int32 || kind == reflect.Int64:
		return fmt.Sprintf("a whole number of %d bits", t.Bits())
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Map || shapeOf(t) == reflect.Struct:
		return "a map"
	default:
		return "a valid " + t.Name()
	}
}

func describeFound(n *yaml.Node, value any, want reflect.Type) string {
	text, isText := value.(string)
	switch {
	case n.Kind == yaml.MappingNode:
		return "a map"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case !isText && want.Kind() == reflect.String:
		return fmt.Sprintf("%.64s; put it in quotes", n.Value)
	case !isText:
		return fmt.Sprintf("%.64s", n.Value)
	case want != quantityType && want != durationType && json.Valid([]byte(text)) && fits(json.RawMessage(text), want):
		return quote(text) + "; take the quotes off"
	case want.Kind() == reflect.Bool:
		return quote(text) + suggestion(text, "true", "false")
	default:
		return quote(text)
	}
}

// hint says what may have been meant by a key that a struct lacks.
func hint(key string, t reflect.Type) string {
	if strings.Contains(key, "\u00a0") {
		return "; it holds a no-break space, and YAML takes only plain ones"
	}
	names := slices.Sorted(maps.Keys(fieldsOf(t)))
	if near := suggestion(key, names...); near != "" {
		return near
	}
	for _, name := range names { // a line that is indented too little
		if inner := fieldsOf(t)[name]; shapeOf(inner) == reflect.Struct && fieldsOf(inner)[key] != nil {
			return fmt.Sprintf("; does it belong under %q?", name)
		}
	}
	return ""
}

func suggestion(wrong string, known ...string) string {
	if near := Nearest(wrong, known...); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

// Nearest returns the first of the known words that a wrong one is closest to, or "" if none is close.
func Nearest(wrong string, known ...string) (best string) {
	if len(wrong) > 256 { // no name is longer, and the distance is quadratic
		return ""
	}
	limit := min(len(wrong)/3+1, 4)
	for _, word := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(word)); d <= limit {
			best, limit = word, d-1
		}
	}
	return best
}
