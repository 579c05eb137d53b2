package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"
)

// fieldError says what is wrong with one field.
type fieldError struct {
	path, message string
	// unknownKey is set if the field does not exist.
	unknownKey string
}

// decode fills a struct from a value, as strictly as the API server does.
func decode(value, into any) []fieldError {
	t := reflect.TypeOf(into).Elem()
	if errs := slowQuantities(t, value, nil); len(errs) > 0 {
		return errs
	}
	unknown, err := unmarshal(value, into)
	if err != nil {
		return wrongValues(t, value, nil, func(whole any) any { return whole })
	}
	var errs []fieldError
	for _, err := range unknown {
		e := fieldError{message: err.Error()}
		if inField, ok := errors.AsType[strictjson.FieldError](err); ok {
			parent, key := typeAt(t, inField.FieldPath())
			e = fieldError{path: inField.FieldPath(), message: "unknown field" + hint(key, parent), unknownKey: key}
		}
		errs = append(errs, e)
	}
	return errs
}

// decodePatch is decode for a strategic patch in JSON, which may hold directives such as $patch.
func decodePatch(patch []byte, into any) []fieldError {
	var value any
	if err := strictjson.UnmarshalCaseSensitivePreserveInts(patch, &value); err != nil {
		return []fieldError{{message: err.Error()}}
	}
	return slices.DeleteFunc(decode(value, into), func(e fieldError) bool { return strings.HasPrefix(e.unknownKey, "$") })
}

func unmarshal(value, into any) (unknownFields []error, err error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return strictjson.UnmarshalStrict(data, into, strictjson.DisallowUnknownFields)
}

// wrongValues finds the values that the decoder refuses. The decoder's own error has no list indexes, and
// no path at all for a quantity or a duration, so each part is decoded alone: enclose puts it in an
// otherwise empty object of type t.
func wrongValues(t reflect.Type, value any, path *field.Path, enclose func(any) any) (errs []fieldError) {
	fits := func(v any) bool {
		_, err := unmarshal(enclose(v), reflect.New(t).Interface())
		return err == nil
	}
	if fits(value) {
		return nil
	}
	if object, ok := value.(map[string]any); ok && fits(map[string]any{}) {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			inMap := func(v any) any { return enclose(map[string]any{key: v}) }
			errs = append(errs, wrongValues(t, object[key], path.Child(key), inMap)...)
		}
	}
	if list, ok := value.([]any); ok && fits([]any{}) {
		inList := func(v any) any { return enclose([]any{v}) }
		for i := 0; i < len(list) && len(errs) < maxErrors; i++ {
			errs = append(errs, wrongValues(t, list[i], path.Index(i), inList)...)
		}
	}
	if len(errs) == 0 {
		errs = append(errs, wrongValue(t, value, path))
	}
	return errs
}

func wrongValue(t reflect.Type, value any, path *field.Path) fieldError {
	want, _ := typeAt(t, pathText(path))
	return fieldError{path: pathText(path), message: fmt.Sprintf("want %s, not %s", describeType(want), describeValue(value, want))}
}

var hugeNumber = regexp.MustCompile(`^\s*[-+]?([\d.]*[eE][-+]?\d{3}|[\d.]{65})`)

// slowQuantities finds quantities such as "1e-999999999", on which the decoder would spend minutes.
func slowQuantities(t reflect.Type, value any, path *field.Path) (errs []fieldError) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			errs = append(errs, slowQuantities(t, value[key], path.Child(key))...)
		}
	case []any:
		for i, item := range value {
			errs = append(errs, slowQuantities(t, item, path.Index(i))...)
		}
	case string:
		if !hugeNumber.MatchString(value) {
			return nil
		}
		if want, _ := typeAt(t, pathText(path)); want == quantityType {
			errs = append(errs, wrongValue(t, value, path))
		}
	}
	return errs
}

// pathText is "" for the root, which a field.Path prints as "<nil>".
func pathText(path *field.Path) string {
	if path == nil {
		return ""
	}
	return path.String()
}
