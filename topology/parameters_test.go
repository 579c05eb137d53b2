package topology_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/ballast-k8s/ballast/topology"
)

func TestParametersDecode(t *testing.T) {
	for text, want := range map[string]topology.Parameters{
		`null`:                                 nil,
		`{}`:                                   {},
		`{"a": "x \"y\"", "b": ""}`:            {"a": `x "y"`, "b": ""},
		`{"a": 30, "b": 0.90, "c": false}`:     {"a": "30", "b": "0.90", "c": "false"},
		`{"a": 9007199254740993}`:              {"a": "9007199254740993"}, // a float64 would round it
		`{"a": {"b": {"c": 1}, "d.e": 2}}`:     {"a.b.c": "1", "a.d.e": "2"},
		`{"a": null, "b": {}, "c": "null"}`:    {"c": "null"},
		`{"a": ["x",1], "b": "{\"c\": true}"}`: {"a": `["x",1]`, "b": `{"c": true}`},
		// One setting in both spellings: the order of the keys must not decide.
		`{"a": {"b": 1}, "a.b": 2}`: {"a.b": "2"},
		`{"a.b": 2, "a": {"b": 1}}`: {"a.b": "2"},
	} {
		var got topology.Parameters
		if err := json.Unmarshal([]byte(text), &got); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestParametersMustBeAnObject(t *testing.T) {
	for _, text := range []string{`[]`, `"ttl=30"`, `30`, `true`} {
		var p topology.Parameters
		if err := json.Unmarshal([]byte(text), &p); err == nil || !strings.Contains(err.Error(), "must be an object") {
			t.Errorf("%s: error = %v, want one that asks for an object", text, err)
		}
	}
}

func TestParametersDecodeDropsEarlierSettings(t *testing.T) {
	got := topology.Parameters{"old": "1"}
	if err := json.Unmarshal([]byte(`{"new": 2}`), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(topology.Parameters{"new": "2"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestParametersSurviveARoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := topology.Parameters(rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "parameters"))
		text, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got topology.Parameters
		if err := json.Unmarshal(text, &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	})
}
