package plan_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

const password = "hunter2"

// everything returns a plan that sets every field somewhere, with a password wherever one could hide.
func everything() plan.Plan {
	pod := plan.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "prod", Name: "db-0"}
	return plan.Plan{
		Subject: "prod/shop",
		Phase:   plan.Updating,
		Needs:   []plan.Need{{Ref: plan.Ref{Kind: "Node"}, From: plan.Live}},
		Actions: []plan.Action{
			{
				Verb: plan.Create, Target: plan.Ref{Kind: "Secret", Name: "db"}, Risk: plan.Safe,
				Reason: plan.CreateObject, Message: "make credentials", Generate: []string{"token"},
				Object: &corev1.Secret{StringData: map[string]string{"password": password}},
				Patch:  []byte(password),
			},
			{
				Stage: 1, Verb: plan.Switchover, Target: pod, Risk: plan.Disruptive,
				Reason: plan.StopPrimary, Message: "hand over",
				Call: &plan.Call{Component: "db", Member: "db-0", Successor: "db-1"},
			},
			{
				Stage: 2, Verb: plan.Delete, Target: pod, Risk: plan.DestroysData,
				Reason: plan.RemoveData, Message: "wipe 100%", Orphan: true,
				Preconditions: plan.Preconditions{UID: "u", ResourceVersion: "7"},
			},
		},
		Waits: []plan.Wait{
			{Reason: plan.MemberNotReady, Message: "db-1 starts", Remedy: "look"},
			{
				Reason: plan.DataMissing, Target: pod, Message: "db-0 is blank", Remedy: "restore it",
				Since: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Blocked: true,
			},
		},
		Warnings:     []plan.Wait{{Reason: plan.RequestRefused, Message: "old request", Remedy: "remove it"}},
		Status:       topology.Status{ObservedGeneration: 3},
		RequeueAfter: 1500 * time.Millisecond,
	}
}

func TestString(t *testing.T) {
	want := `prod/shop: updating
  needs Node (live)
  1. create Secret/db      make credentials
  2. switchover Pod/db-0   hand over (disruptive)
  3. delete Pod/db-0       wipe 100% (destroys data)
  waiting: db-1 starts
  blocked: db-0 is blank
    restore it
  warning: old request
    remove it
`
	if diff := cmp.Diff(want, everything().String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStringShowsAnUnknownRiskAsTheWorst(t *testing.T) {
	for _, risk := range []plan.Risk{"", "Novel"} {
		p := plan.Plan{Actions: []plan.Action{{Risk: risk}}}
		if !strings.Contains(p.String(), "(destroys data)") {
			t.Errorf("risk %q is shown as:\n%s", risk, p)
		}
	}
}

// The JSON is promised: a key may be added here, but none may change.
func TestJSON(t *testing.T) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "namespace": "prod", "name": "db-0"}`
	for name, tt := range map[string]struct {
		plan plan.Plan
		want string
	}{
		"nothing": {plan.Plan{}, `{"subject": ""}`},
		"everything": {everything(), `{
			"subject": "prod/shop",
			"phase": "Updating",
			"needs": [{"ref": {"kind": "Node"}, "from": "Live"}],
			"actions": [
				{"stage": 0, "verb": "Create", "target": {"kind": "Secret", "name": "db"}, "risk": "Safe",
				 "reason": "CreateObject", "message": "make credentials", "generate": ["token"]},
				{"stage": 1, "verb": "Switchover", "target": ` + pod + `, "risk": "Disruptive",
				 "reason": "StopPrimary", "message": "hand over", "call": {"component": "db", "member": "db-0", "successor": "db-1"}},
				{"stage": 2, "verb": "Delete", "target": ` + pod + `, "risk": "DestroysData",
				 "reason": "RemoveData", "message": "wipe 100%", "preconditions": {"uid": "u", "resourceVersion": "7"}, "orphan": true}
			],
			"waits": [
				{"reason": "MemberNotReady", "message": "db-1 starts", "remedy": "look"},
				{"reason": "DataMissing", "target": ` + pod + `, "message": "db-0 is blank", "remedy": "restore it",
				 "since": "2030-01-02T03:04:05Z", "blocked": true}
			],
			"warnings": [{"reason": "RequestRefused", "message": "old request", "remedy": "remove it"}],
			"status": {"observedGeneration": 3},
			"requeueAfterSeconds": 1.5
		}`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := json.Marshal(tt.plan)
			if err != nil {
				t.Fatal(err)
			}
			var want bytes.Buffer
			if err := json.Compact(&want, []byte(tt.want)); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want.String(), string(got)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestLoggingAPlanShowsNoPassword(t *testing.T) {
	p := everything()
	for _, format := range []string{"%s", "%v", "%+v"} {
		if text := fmt.Sprintf(format+format, p, &p); strings.Contains(text, password) {
			t.Errorf("%s shows the password:\n%s", format, text)
		}
	}
}
