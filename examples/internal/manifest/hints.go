package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var quantityType = reflect.TypeFor[resource.Quantity]()

// typeAt follows a path such as spec.components[0].image as far as it can. It returns the type that it
// reaches, and what is left of the path.
func typeAt(t reflect.Type, path string) (reflect.Type, string) {
	step, rest := firstStep(path)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return typeAt(t.Elem(), path)
	case path == "":
	case kind == reflect.Map || kind == reflect.Slice:
		return typeAt(t.Elem(), rest)
	case fieldsOf(t)[step] != nil:
		return typeAt(fieldsOf(t)[step], rest)
	}
	return t, path
}

// firstStep cuts a field's name, or an index in brackets, off the front of a path.
func firstStep(path string) (step, rest string) {
	if inner, ok := strings.CutPrefix(path, "["); ok {
		step, rest, _ = strings.Cut(inner, "]")
	} else if end := strings.IndexAny(path, ".["); end >= 0 {
		step, rest = path[:end], path[end:]
	} else {
		step = path
	}
	return step, strings.TrimPrefix(rest, ".")
}

// fieldsOf returns a struct's fields, by their names in JSON. Any other type has none.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	if t.Kind() != reflect.Struct {
		return nil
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
	return fields
}

func describeType(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == quantityType:
		return "a quantity such as 512Mi, 1.5Gi or 250m"
	case t == reflect.TypeFor[metav1.Duration]():
		return "a duration such as 90s, 10m or 1h30m"
	case t == reflect.TypeFor[metav1.Time]():
		return "a time such as 2030-01-31T12:00:00Z"
	case t == reflect.TypeFor[intstr.IntOrString]():
		return "a whole number or text"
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
	case kind == reflect.Map || len(fieldsOf(t)) > 0:
		return "a map"
	default:
		return "a valid " + t.Name()
	}
}

// describeValue shows a value that does not fit a type, with the fix if there is an obvious one.
func describeValue(value any, want reflect.Type) string {
	switch value := value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		switch {
		case want.Kind() != reflect.Struct && json.Unmarshal([]byte(value), reflect.New(want).Interface()) == nil:
			return quote(value) + "; take the quotes off"
		case want.Kind() == reflect.Bool:
			return quote(value) + suggestion(value, "true", "false")
		}
		return quote(value)
	}
	if want.Kind() == reflect.String {
		return fmt.Sprintf("%v; put it in quotes", value)
	}
	return fmt.Sprint(value)
}

func quote(text string) string { return fmt.Sprintf("%.64q", text) }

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
		if fieldsOf(fieldsOf(t)[name])[key] != nil {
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
