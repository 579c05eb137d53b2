package plan

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/ballast-k8s/ballast/topology"
)

// String explains the plan to a person, one line for each action and wait.
func (p Plan) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) } // a Builder cannot fail

	line("%s: %s", p.Subject, strings.ToLower(string(p.Phase)))
	for _, n := range p.Needs {
		line("  needs %s (%s)", n.Ref, strings.ToLower(string(n.From)))
	}
	for i, a := range p.Actions {
		line("  %*d. %s %s\t%s%s", len(strconv.Itoa(len(p.Actions))), i+1, strings.ToLower(string(a.Verb)), a.Target, a.Message, a.Risk.note())
	}
	explain := func(label string, wait Wait) {
		line("  %s: %s", label, wait.Message)
		if wait.Remedy != "" && label != "waiting" {
			line("    %s", wait.Remedy)
		}
	}
	for _, wait := range p.Waits {
		if wait.Blocked {
			explain("blocked", wait)
		} else {
			explain("waiting", wait)
		}
	}
	for _, warning := range p.Warnings {
		explain("warning", warning)
	}
	_ = w.Flush()
	return text.String()
}

func (r Risk) note() string {
	switch r {
	case Safe:
		return ""
	case Disruptive:
		return " (disruptive)"
	default:
		return " (destroys data)"
	}
}

// MarshalJSON renders the plan for reading, not for replay: it leaves out the bodies of objects
// and patches, which may hold secrets.
func (p Plan) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Subject             string          `json:"subject"`
		Phase               Reason          `json:"phase,omitempty"`
		Needs               []Need          `json:"needs,omitempty"`
		Actions             []Action        `json:"actions,omitempty"`
		Waits               []Wait          `json:"waits,omitempty"`
		Warnings            []Wait          `json:"warnings,omitempty"`
		Status              topology.Status `json:"status,omitzero"`
		RequeueAfterSeconds float64         `json:"requeueAfterSeconds,omitempty"`
	}{p.Subject, p.Phase, p.Needs, p.Actions, p.Waits, p.Warnings, p.Status, p.RequeueAfter.Seconds()})
}
