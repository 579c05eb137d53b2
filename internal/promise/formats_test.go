package promise_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

var add = flag.Bool("add", false, "write the fixtures that are missing; none is ever overwritten")

// promised returns a fixture. With -add, a missing one gets the given text.
func promised(t *testing.T, path string, text []byte) string {
	t.Helper()
	if _, err := os.Stat(path); os.IsNotExist(err) && *add {
		must(t, os.WriteFile(path, text, 0o644))
	}
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; `go test ./internal/promise -add` writes a new fixture", err)
	}
	return string(stored)
}

// A change to one of these restarts every member of everyone who upgrades.
func TestTemplatesRenderAsTheyDid(t *testing.T) {
	paths, _ := filepath.Glob("testdata/templates/*.spec.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		var cluster struct {
			metav1.PartialObjectMetadata `json:",inline"`
			Spec                         topology.Spec `json:"spec"`
		}
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, yaml.UnmarshalStrict(text, &cluster))
		for revision := 1; revision <= newestPreset(cluster.Spec); revision++ {
			rendered, errs := plannerUpTo(revision).Render("default", cluster.Name, lifecycle.Desired{Spec: cluster.Spec})
			must(t, errs.ToAggregate())
			fixture := strings.Replace(path, ".spec.", lo.Ternary(revision == 1, ".pods.", fmt.Sprintf(".pods.%d.", revision)), 1)
			got := templatesOf(t, rendered)
			if diff := cmp.Diff(promised(t, fixture, got), string(got)); diff != "" {
				t.Errorf("%s (-promised +got):\n%s", fixture, diff)
			}
		}
	}
}

func newestPreset(spec topology.Spec) int {
	return lo.Max(lo.Map(spec.Components, func(c topology.Component, _ int) int {
		engine, _ := planner.Engine(c.Engine)
		return len(engine.PresetChanges) + 1
	}))
}

// plannerUpTo gives new components no later revision of their presets than this one.
func plannerUpTo(revision int) lifecycle.Planner {
	return lifecycle.Planner{Engines: lo.Map(planner.Engines, func(e ha.Engine, _ int) ha.Engine {
		e.PresetChanges = lo.Slice(e.PresetChanges, 0, revision-1)
		return e
	})}
}

func templatesOf(t *testing.T, rendered []plan.Object) (templates []byte) {
	for _, o := range rendered {
		if set, ok := o.(*appsv1.StatefulSet); ok {
			text, err := yaml.Marshal(set.Spec.Template)
			must(t, err)
			templates = slices.Concat(templates, []byte("--- # "+set.Name+"\n"), text)
		}
	}
	return templates
}

func TestAPlansJSONIsAsItWas(t *testing.T) {
	s, got := stored(t, "testdata/stored/v1-postgres.jsonl")
	s.Spec.Stopped = true
	p := decide(lifecycle.Desired{Spec: s.Spec}, got)
	// The format is promised, and not which settings an engine wants.
	p.Actions = slices.DeleteFunc(p.Actions, func(a plan.Action) bool { return a.Reason == plan.ConfigureEngine })
	// The fields that a stop leaves empty.
	pod := plan.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: "shop-postgres-0"}
	wait := plan.Wait{Reason: plan.CrashLoop, Target: pod, Container: "postgres", Message: "text", Remedy: "text", Since: got.Now, Blocked: true}
	p.Waits, p.Warnings, p.Needs, p.RequeueAfter = []plan.Wait{wait}, []plan.Wait{wait}, []plan.Need{{Ref: pod, From: plan.Live, Optional: true}}, 1500e6
	p.Actions = append(p.Actions, plan.Action{
		Stage: 2, Verb: plan.Switchover, Target: pod, Risk: plan.Disruptive, Reason: plan.ScaleIn, Generate: []string{"password"},
		Call: &plan.Call{Component: "postgres", Member: pod.Name, Successor: "shop-postgres-1"},
	})
	// Sentences are not promised.
	for i := range p.Actions {
		p.Actions[i].Message = "text"
	}
	for i := range p.Status.Conditions {
		p.Status.Conditions[i].Message = "text"
	}

	text, err := json.MarshalIndent(p, "", "  ")
	must(t, err)
	if diff := cmp.Diff(promised(t, "testdata/plan.json", append(text, '\n')), string(text)+"\n"); diff != "" {
		t.Errorf("-promised +got:\n%s", diff)
	}
}

// apidiff knows the fields' Go names, but not those in a custom resource.
func TestTheSpecAndTheStatusKeepTheirFields(t *testing.T) {
	wantFields(t, "testdata/fields.txt", slices.Concat(fieldsOf("spec", reflect.TypeFor[topology.Spec]()), fieldsOf("status", reflect.TypeFor[topology.Status]())))
}

// A settled cluster's record has few of them. The others are there while an operation is under way.
func TestTheRecordKeepsItsFields(t *testing.T) {
	wantFields(t, "testdata/record-2.txt", fieldsOf("record", reflect.TypeFor[record.Record]()))
}

func wantFields(t *testing.T, fixture string, fields []string) {
	t.Helper()
	for field := range strings.Lines(promised(t, fixture, []byte(strings.Join(fields, "")))) {
		if !slices.Contains(fields, field) {
			t.Errorf("this field is gone: %s", field)
		}
	}
}

// fieldsOf returns a line for each field, and does not look into Kubernetes' types.
func fieldsOf(path string, t reflect.Type) (lines []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct {
		if t.Kind() != reflect.Pointer {
			path += "[]"
		}
		t = t.Elem()
	}
	switch {
	case t.Kind() != reflect.Struct:
		return []string{path + " " + t.Kind().String() + "\n"}
	case strings.HasPrefix(t.PkgPath(), "k8s.io/"), t.PkgPath() == "time":
		return []string{path + " " + t.Name() + "\n"}
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		lines = append(lines, fieldsOf(path+"."+name, field.Type)...)
	}
	return lines
}
