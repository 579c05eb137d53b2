package topology_test

import (
	"reflect"
	"testing"

	"github.com/ballast-k8s/ballast/topology"
)

// fill gives every pointer and list of ours a value, so that a field that `make generate` has not seen shows.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
	case reflect.Struct:
		if v.Type().PkgPath() == reflect.TypeFor[topology.Spec]().PkgPath() {
			for _, field := range v.Fields() {
				if field.CanSet() {
					fill(field)
				}
			}
		}
	}
}

// checkCopy calls DeepCopy on v and on all that it holds.
func checkCopy(t *testing.T, v reflect.Value) {
	t.Helper()
	switch v.Kind() {
	case reflect.Pointer:
		checkCopy(t, v.Elem())
	case reflect.Slice:
		if v.Len() > 0 {
			checkCopy(t, v.Index(0))
		}
	case reflect.Struct:
		deepCopy := v.Addr().MethodByName("DeepCopy")
		if !deepCopy.IsValid() || v.Type().PkgPath() != reflect.TypeFor[topology.Spec]().PkgPath() {
			return
		}
		copied := deepCopy.Call(nil)[0].Elem()
		if !reflect.DeepEqual(v.Interface(), copied.Interface()) {
			t.Errorf("the copy of a %s differs", v.Type())
		}
		for about, field := range v.Fields() {
			if k := field.Kind(); (k == reflect.Pointer || k == reflect.Slice || k == reflect.Map) && field.Pointer() == copied.FieldByIndex(about.Index).Pointer() {
				t.Errorf("the copy of a %s shares its %s", v.Type(), about.Name)
			}
			checkCopy(t, field)
		}
	}
}

func TestDeepCopiesShareNothing(t *testing.T) {
	for _, value := range []any{&topology.Spec{}, &topology.Status{}} {
		fill(reflect.ValueOf(value).Elem())
		checkCopy(t, reflect.ValueOf(value).Elem())
	}
}
