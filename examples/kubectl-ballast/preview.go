package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/plan"
)

// preview is what an edit or a request would lead to.
type preview struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	New       bool     `json:"new,omitempty"`
	Changes   []change `json:"changes,omitempty"`
	// Writes are the operator's next writes, except for its bookkeeping and those already in Steps.
	Writes []plan.Action            `json:"writes,omitempty"`
	Steps  []lifecycle.ForecastStep `json:"steps,omitempty"`
	// Undecided names the components that may or may not restart for their new parameters.
	Undecided []string `json:"undecided,omitempty"`
	// Risk is the worst among the writes and the steps.
	Risk    plan.Risk   `json:"risk"`
	Blocked []plan.Wait `json:"blocked,omitempty"`
	Notes   []string    `json:"notes,omitempty"`
}

func newPreview(s snapshot) preview {
	p := preview{Namespace: s.owner.Namespace, Name: s.owner.Name, Steps: s.forecast.Steps, Undecided: s.forecast.Undecided, Risk: plan.Safe, Notes: s.probeFailures()}
	p.Writes = lo.Reject(s.next.Actions, func(a plan.Action, _ int) bool {
		return a.Reason == plan.Remember || a.Reason == plan.AddFinalizer || slices.ContainsFunc(p.Steps, func(step lifecycle.ForecastStep) bool {
			return step.Target == a.Target || step.Reason == a.Reason && a.Verb == plan.Patch
		})
	})
	for _, a := range p.actions() {
		if a.Risk != plan.Safe && p.Risk != plan.DestroysData {
			p.Risk = a.Risk
		}
	}
	for _, w := range slices.Concat(s.next.Waits, s.next.Warnings) {
		switch {
		case w.Blocked:
			p.Blocked = append(p.Blocked, w)
		case w.Reason == plan.RequestRefused, w.Reason == plan.Paused, w.Reason == plan.StorageClassDiffers:
			p.Notes = append(p.Notes, w.Message)
		}
	}
	for _, name := range p.Undecided {
		p.Notes = append(p.Notes, "the parameters of "+name+" change; members that then report a pending restart are restarted, as in any rollout")
	}
	if opens := s.owner.Spec.NextMaintenance(s.seen.Now); opens.After(s.seen.Now) && len(p.Undecided)+p.restarts() > 0 {
		p.Notes = append(p.Notes, "unless explicitly requested, a restart waits for the next maintenance window, at "+opens.Format(time.RFC3339))
	}
	if s.owner.DeletionTimestamp != nil {
		p.Notes = append(p.Notes, "the cluster is being deleted, and its terminationPolicy decides what is removed")
	}
	return p
}

// noteBacklog adds a note if the live cluster has pending steps even without the edit.
func (p *preview) noteBacklog(live snapshot) {
	switch {
	case len(live.forecast.Steps) == 0:
	case verdictOf(live.owner).code == 0:
		p.Notes = append(p.Notes, "the operator reports the live spec as applied, but this plugin finds work left; check that their versions and --mirror rules match")
	default:
		p.Notes = append(p.Notes, "this plan includes work that is pending even without this edit")
	}
}

func (p preview) actions() []plan.Action {
	return append(lo.Map(p.Steps, func(s lifecycle.ForecastStep, _ int) plan.Action { return s.Action }), p.Writes...)
}

func (p preview) losses() []plan.Ref {
	return lo.FilterMap(p.actions(), func(a plan.Action, _ int) (plan.Ref, bool) { return a.Target, a.Risk == plan.DestroysData })
}

func (p preview) restarts() int {
	return lo.CountBy(p.Steps, func(s lifecycle.ForecastStep) bool { return s.Verb == plan.Evict || s.Reason == plan.RestartTogether })
}

// reaches reports whether the preview meets a --fail-on threshold. A possible restart counts as a
// disruption.
func (p preview) reaches(limit string) bool {
	switch limit {
	case "change":
		return p.New || len(p.Changes)+len(p.actions()) > 0
	case "disruption":
		return p.Risk != plan.Safe || len(p.Undecided) > 0
	case "data-loss":
		return p.Risk == plan.DestroysData
	default:
		return false
	}
}

func (p preview) summary() string {
	var parts []string
	say := func(n int, noun string) {
		if n > 0 {
			parts = append(parts, count(n, noun))
		}
	}
	pods := func(verb plan.Verb) int {
		return lo.CountBy(p.Steps, func(s lifecycle.ForecastStep) bool {
			return s.Verb == verb && s.Target.Kind == "Pod" && s.Reason != plan.RestartTogether
		})
	}
	if p.New {
		parts = append(parts, "new")
	}
	say(len(p.Changes), "changed field")
	say(pods(plan.Create), "pod start")
	say(p.restarts(), "pod restart")
	say(pods(plan.Delete), "pod stop")
	say(pods(plan.Switchover), "switchover")
	switch {
	case p.Risk == plan.DestroysData:
		parts = append(parts, "DESTROYS DATA")
	case len(parts)+len(p.actions()) == 0:
		return "no change"
	case len(p.Undecided) > 0 && p.restarts() == 0:
		parts = append(parts, "pods may restart")
	case p.Risk == plan.Safe && !p.New:
		parts = append(parts, "no disruption")
	}
	return strings.Join(parts, ", ")
}

func (p preview) print(out printer) {
	out.line(lo.Ternary(p.Risk == plan.DestroysData, bad, heading), "%s/%s: %s", p.Namespace, p.Name, p.summary())
	if len(p.Changes) > 0 {
		out.section("Changes")
	}
	for _, c := range p.Changes {
		c.print(out)
	}
	if len(p.Writes) > 0 {
		out.section("The operator's next writes")
		out.table("  ", lo.Map(p.Writes, func(a plan.Action, _ int) row { return actionRow("", a) }))
	}
	for _, steps := range lo.PartitionBy(p.Steps, func(s lifecycle.ForecastStep) string { return s.Component }) {
		out.section("Steps of " + steps[0].Component + ", if nothing fails")
		out.table("  ", lo.Map(steps, func(s lifecycle.ForecastStep, _ int) row { return actionRow(fmt.Sprintf("%d. ", s.Stage+1), s.Action) }))
	}
	for _, w := range p.Blocked {
		out.section("Blocked: " + string(w.Reason))
		out.block(bad, "  ", w.Message)
		out.block(plain, "  ", w.Remedy)
	}
	printNotes(out, p.Notes)
}

func actionRow(number string, a plan.Action) row {
	risk := map[tone]string{notable: " (disruptive)", bad: " (DESTROYS DATA)"}[toneOfRisk(a.Risk)]
	return row{toneOfRisk(a.Risk), []string{number + strings.ToLower(string(a.Verb)) + " " + a.Target.String(), a.Message + risk}}
}

func printNotes(out printer, notes []string) {
	if len(notes) > 0 {
		out.line(plain, "")
	}
	for _, note := range notes {
		out.line(notable, "Note: %s", note)
	}
}

// placeholderSources returns placeholders for the user's Secrets and ConfigMaps that a spec refers
// to.
func placeholderSources(c *v1alpha1.Cluster) []plan.Object {
	var objects []plan.Object
	add := func(kind, name string) {
		at := metav1.ObjectMeta{Namespace: c.Namespace, Name: name}
		if kind == "ConfigMap" {
			objects = append(objects, &corev1.ConfigMap{ObjectMeta: at})
		} else if name != "" {
			objects = append(objects, &corev1.Secret{ObjectMeta: at, Data: map[string][]byte{"username": {'-'}, "password": {'-'}}})
		}
	}
	for _, component := range c.Spec.Components {
		add("Secret", component.CredentialsSecret)
		for _, source := range component.RestartOn {
			add(source.Kind, source.Name)
		}
	}
	return objects
}
