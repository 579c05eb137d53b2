package ruletest

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/ballast-k8s/ballast/internal/record"
	"github.com/ballast-k8s/ballast/lifecycle/internal/decision"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
)

// Case is one row of a table test.
type Case struct {
	Name  string
	Given *Scene
	// Want is the [Summary] of the decision.
	Want string
}

// Run asks a rule about each case's component.
func Run(t *testing.T, rule decision.Rule, cases []Case) {
	t.Helper()
	check(t, cases, func(c snapshot.Component) string { return Summary(c, rule(c)) })
}

// RunPreview compares a preview's steps with each case's Want, which lists them as [Summary] lists actions.
func RunPreview(t *testing.T, preview decision.Previewer, cases []Case) {
	t.Helper()
	check(t, cases, func(c snapshot.Component) string { return strings.Join(lo.Map(preview(c).Steps, action), "; ") })
}

func check(t *testing.T, cases []Case, describe func(snapshot.Component) string) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.Name, func(t *testing.T) {
			c := tc.Given.Component()
			if err := errors.Join(c.SpecErr(), c.RecordErr()); err != nil {
				t.Fatalf("the scene is not valid: %v", err)
			}
			if got := describe(c); got != tc.Want {
				t.Errorf("\n got: %s\nwant: %s", got, tc.Want)
			}
		})
	}
}

// Summary writes a decision on one line: its verdict and phase, the fields of the record that it changes,
// its ordinal range, actions, waits and warnings, the requests that it refuses, and what it rests on.
func Summary(c snapshot.Component, d decision.Decision) string {
	parts := []string{strings.TrimSpace(d.Verdict.String() + " " + string(d.Phase))}
	if changed := changedFields(c.Entry(), d.Result(c).Entry()); len(changed) > 0 {
		parts = append(parts, "record "+strings.Join(changed, " "))
	}
	if d.Scale != nil {
		parts = append(parts, fmt.Sprintf("scale to %v %s", lo.RangeFrom(d.Scale.To.Start, int(d.Scale.To.Replicas)), d.Scale.Reason))
	}
	parts = append(parts, lo.Map(d.Actions, action)...)
	for _, w := range d.Waits {
		parts = append(parts, fmt.Sprintf("%s %s %s", lo.Ternary(w.Blocked, "blocked", "wait"), w.Reason, ref(w.Target)))
	}
	for _, w := range d.Warnings {
		parts = append(parts, fmt.Sprintf("warn %s %s", w.Reason, ref(w.Target)))
	}
	for _, r := range d.Refusals {
		parts = append(parts, "refuse: "+r.Why)
	}
	for _, n := range lo.Uniq(d.Needs) {
		parts = append(parts, fmt.Sprintf("need %s %s", n.From, ref(n.Ref)))
	}
	for _, kind := range d.Listing {
		parts = append(parts, "list "+string(kind))
	}
	if after := decision.Sooner(d.Recheck, d.Reprobe); after > 0 {
		parts = append(parts, "recheck "+after.String())
	}
	return strings.Join(parts, "; ")
}

func action(a plan.Action, _ int) string {
	text := fmt.Sprintf("%s %s %s", a.Verb, ref(a.Target), a.Reason)
	if a.Call != nil && a.Call.Successor != "" {
		text += " to " + a.Call.Successor
	}
	return text
}

// ref leaves out the hash in the name of a hook's Job, or of a check's pod or PVC.
func ref(r plan.Ref) string {
	return regexp.MustCompile(`-h[0-9a-f]{8}$`).ReplaceAllString(r.String(), "")
}

// changedFields returns Path=value for each field that differs. A time is given from [Now], and a digest or
// a long value as an asterisk.
func changedFields(before, after record.Component) []string {
	var changed []string
	var walk func(path string, a, b reflect.Value)
	walk = func(path string, a, b reflect.Value) {
		at, isTime := reflect.TypeAssert[time.Time](b)
		text := fmt.Sprint(b)
		switch {
		case fmt.Sprint(a) == text:
			return
		case b.IsZero() || b.Kind() == reflect.Slice && b.Len() == 0:
			text = "none"
		case isTime:
			text = at.Sub(Now()).String()
		case b.Kind() == reflect.Struct:
			for i := range b.NumField() {
				walk(strings.TrimPrefix(path+"."+b.Type().Field(i).Name, "."), a.Field(i), b.Field(i))
			}
			return
		case len(text) > 100 || regexp.MustCompile(`^[0-9a-f]{16}$`).MatchString(text):
			text = "*"
		}
		changed = append(changed, path+"="+text)
	}
	walk("", reflect.ValueOf(before), reflect.ValueOf(after))
	return changed
}
