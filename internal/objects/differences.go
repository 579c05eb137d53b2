package objects

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ballast-k8s/ballast/plan"
)

// Differences returns the paths at which live lacks a value that want sets. A value that only live
// sets is not a difference, because it is a server default or was added by a webhook or a user.
func Differences(want, live plan.Object) []string {
	w, l := reflect.ValueOf(want), reflect.ValueOf(live)
	if _, isUnstructured := want.(*unstructured.Unstructured); isUnstructured || w.Type() != l.Type() {
		// An object that fails to convert has no content, so it differs from any object that has some.
		wantContent, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(want)
		liveContent, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
		w, l = reflect.ValueOf(wantContent), reflect.ValueOf(liveContent)
	}
	var paths []string
	for _, path := range differences(w, l) {
		path = strings.TrimPrefix(path, ".")
		if top, _, _ := strings.Cut(path, "."); !slices.Contains([]string{"apiVersion", "kind", "status", "stringData"}, top) {
			paths = append(paths, path)
		}
	}
	if selectorGrew(want, live) {
		paths = append(paths, "spec.selector")
	}
	slices.Sort(paths)
	return paths
}

// selectorGrew reports whether a Service's selector has gained keys. This is the one addition that
// counts as a difference, because it makes the Service select fewer pods.
func selectorGrew(want, live plan.Object) bool {
	w, isService := want.(*corev1.Service)
	l, _ := live.(*corev1.Service)
	return isService && l != nil && len(l.Spec.Selector) > len(w.Spec.Selector)
}

// differences returns the differing paths, relative to want. live is the zero Value where the live
// object has nothing.
func differences(want, live reflect.Value) []string {
	explicit := want.Kind() == reflect.Pointer // a pointer to false or 0 is set explicitly
	want, live = indirect(want), indirect(live)
	switch {
	case !want.IsValid():
		return nil
	case !live.IsValid():
		if want.Kind() == reflect.Struct || !explicit && (want.IsZero() || hash(want) == 0) {
			live = reflect.Zero(want.Type()) // servers drop what is empty
		} else {
			return []string{""}
		}
	}

	var found []string
	under := func(paths []string, step func() string) {
		for _, path := range paths {
			found = append(found, step()+path)
		}
	}
	switch _, hidden := opaqueStruct(want); {
	case want.Kind() != live.Kind() || hidden || !composite(want):
		if !same(want, live) {
			return []string{""}
		}
	case want.Kind() == reflect.Struct:
		for i := range want.NumField() {
			if field := want.Field(i); !field.IsZero() {
				under(differences(field, live.Field(i)), func() string { return fieldStep(want.Type().Field(i)) })
			}
		}
	case want.Kind() == reflect.Map:
		for entry := want.MapRange(); entry.Next(); {
			under(differences(entry.Value(), live.MapIndex(entry.Key())), func() string { return "." + entry.Key().String() })
		}
	default:
		for i := range want.Len() {
			under(itemDifferences(want.Index(i), live, i), func() string { return fmt.Sprintf("[%d]", i) })
		}
	}
	return found
}

func same(a, b reflect.Value) bool {
	if a.Kind() == reflect.String && b.Kind() == reflect.String {
		return a.String() == b.String()
	}
	return hash(a) == hash(b)
}

// itemDifferences compares a list item with its counterpart in the live list. It searches the whole
// list, because webhooks prepend items as well as append them.
func itemDifferences(want, live reflect.Value, at int) []string {
	nearest := []string{""}
	for i := range live.Len() {
		found := differences(want, live.Index((at+i)%live.Len()))
		if len(found) == 0 {
			return nil
		}
		if name := nameOf(want); name != "" && name == nameOf(live.Index((at+i)%live.Len())) {
			nearest = found
		}
	}
	return nearest
}

func indirect(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

func opaqueStruct(v reflect.Value) (string, bool) {
	if v.Kind() != reflect.Struct {
		return "", false
	}
	return opaque(v)
}

// composite reports whether a value is compared part by part. A list of scalars, such as a command,
// is compared as a whole.
func composite(v reflect.Value) bool {
	if v.Kind() == reflect.Slice {
		return v.Len() == 0 || composite(indirect(v.Index(0)))
	}
	return v.Kind() == reflect.Struct || v.Kind() == reflect.Map
}

func fieldStep(f reflect.StructField) string {
	if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
		return "." + name
	}
	return ""
}

func nameOf(item reflect.Value) string {
	var name reflect.Value
	switch item = indirect(item); item.Kind() {
	case reflect.Struct:
		name = item.FieldByName("Name")
	case reflect.Map:
		if item.Type().Key() == reflect.TypeFor[string]() {
			name = indirect(item.MapIndex(reflect.ValueOf("name")))
		}
	}
	if name.Kind() != reflect.String {
		return ""
	}
	return name.String()
}
