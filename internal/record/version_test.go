package record_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast-k8s/ballast/internal/record"
)

// allOfFormatOne has every field that version 1 has.
const allOfFormatOne = `{"sequence":7,"ownerKind":"k","ownerUID":"u","termination":"Delete","kinds":["batch/v1/Job"],
"requests":[{"digest":"d","refusal":"r","risky":true}],"components":{"pg":{"engine":"e","volumes":["v"],"ordered":true,
"roles":{"key":"k","primary":"p","assigned":true},"outlives":["o"],"state":[{"kind":"v1/ConfigMap","name":"n"}],
"dataID":"d","engineID":"e","initialized":true,"discard":true,"kept":true,
"memo":{"primary":"p","epoch":2,"members":3,"down":true,"catchingUp":true,"chosen":"c"},
"retired":4,"sizes":[1],"joining":"j","leaving":"l","witnesses":{"pvc":"u"},
"step":{"reason":"r","target":"t","uid":"u","at":"2030-01-02T03:04:05Z","generation":1},"proven":"p","rolling":true,
"images":{"names":["n"],"secrets":"s"},"hooks":{"due":["Initialize"],"runs":{"Initialize":1},"done":["AfterCreate"],"beforeDelete":"e30="},
"rollback":{"template":"e30=","failed":"f","cause":"c"},
"settings":{"hash":"h","at":"2030-01-02T03:04:05Z","pods":["u"],"restarts":1,"restartedAt":"2030-01-02T03:04:05Z"},
"handover":{"from":"f","to":"t","reason":"r","why":"w","at":"2030-01-02T03:04:05Z","failures":1,"notBefore":"2030-01-02T03:04:05Z"},
"restart":["u"],"asked":{"request":"r","from":"f","to":"t","at":"2030-01-02T03:04:05Z"},"rebuild":{"request":"r","member":"m","uids":["u"]}}}}`

func expectJSON(t *testing.T, got, want string) {
	t.Helper()
	var values [2]any
	for i, text := range []string{want, got} {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&values[i]); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(values[0], values[1]); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAllOfVersionOneIsWrittenAsVersionOne(t *testing.T) {
	r, err := record.Decode(stored("1", allOfFormatOne))
	if err != nil {
		t.Fatal(err)
	}
	next := r.Store("prod", "shop", "", nil)
	if next.Data["version"] != "1" {
		t.Errorf("the version is %s; does a new field lack omitzero?", next.Data["version"])
	}
	expectJSON(t, next.Data["record.json"], strings.Replace(allOfFormatOne, ":7", ":8", 1))
}

// A field that version 1 lacks is one that stays zero when all of version 1 is read.
func TestEachLaterFieldMakesVersionTwoOnlyWhileItIsSet(t *testing.T) {
	r, err := record.Decode(stored("1", allOfFormatOne))
	if err != nil {
		t.Fatal(err)
	}
	pg, tried := r.Components["pg"], 0
	var try func(path string, v reflect.Value)
	try = func(path string, v reflect.Value) {
		switch {
		case !v.CanSet():
			return
		case v.Kind() == reflect.Struct:
			for i := range v.NumField() {
				try(path+"."+v.Type().Field(i).Name, v.Field(i))
			}
			return
		case !v.IsZero():
			return
		case v.CanInt():
			v.SetInt(2)
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		case v.Kind() == reflect.String:
			v.SetString("x")
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		default:
			return
		}
		tried++
		r.Components["pg"] = pg
		with := r.Store("prod", "shop", "", nil)
		v.SetZero()
		r.Components["pg"] = pg
		if without := r.Store("prod", "shop", "", with); with.Data["version"] != "2" || without.Data["version"] != "1" {
			t.Errorf("the version is %s with %s, and %s without", with.Data["version"], path, without.Data["version"])
		}
	}
	try("component", reflect.ValueOf(&pg).Elem())
	if tried == 0 {
		t.Error("no field was tried")
	}
}

func TestUnknownFieldsAreKeptFromVersionTwoOn(t *testing.T) {
	const text = `{"sequence":7,"ownerKind":"k","ownerUID":"u","later":9007199254740993,
"requests":[{"digest":"gone","later":1},{"digest":"stays","later":2}],
"components":{"gone":{"dataID":"d","memo":{"members":1},"later":3},
"pg":{"dataID":"d","later":{"deep":[4]},"memo":{"members":3,"down":true,"Down":true},"hooks":{"due":["Initialize"],"later":5}}}}`
	for version, want := range map[string]string{
		"1": `{"sequence":8,"ownerKind":"k","ownerUID":"u","requests":[{"digest":"stays"}],"components":{"pg":{"dataID":"d","memo":{"members":3}}}}`,
		"2": `{"sequence":8,"ownerKind":"k","ownerUID":"u","later":9007199254740993,"requests":[{"digest":"stays","later":2}],
"components":{"pg":{"dataID":"d","later":{"deep":[4]},"memo":{"members":3,"Down":true},"hooks":{"later":5}}}}`,
	} {
		r, err := record.Decode(stored(version, text))
		if err != nil {
			t.Fatal(err)
		}
		pg := r.Components["pg"]
		pg.Memo.Down, pg.Hooks.Due = false, nil
		r.Components, r.Requests = map[string]record.Component{"pg": pg}, r.Requests[1:]
		next := r.Store("prod", "shop", "", stored(version, text))
		expectJSON(t, next.Data["record.json"], want)
		if again, err := record.Decode(next); err != nil || again.Components["pg"].Memo.Down || next.Data["version"] != version {
			t.Errorf("version %s became %s, and reads as %+v, %v", version, next.Data["version"], again, err)
		}
	}
}
