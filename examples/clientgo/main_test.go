package main

import (
	"flag"
	"io"
	"os/exec"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestItLinksNoControllerRuntime(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "ballast/lifecycle\n") || strings.Contains(string(out), "controller-runtime") {
		t.Errorf("its packages are (%v):\n%s", err, out)
	}
}

func TestAnImageNameStaysText(t *testing.T) {
	db := &database{ObjectMeta: metav1.ObjectMeta{Name: "true"}}
	db.Spec.Image, db.Spec.Instances = "SCOPE\n---\n{", 3
	for _, child := range db.children() {
		if child.GetName() != "pg-true" || child.GetLabels()[scopeLabel] != "pg-true" || len(child.GetOwnerReferences()) != 1 {
			t.Errorf("got %+v", child)
		}
	}
	if set := db.statefulSet(); set.Spec.Template.Spec.Containers[0].Image != db.Spec.Image || *set.Spec.Replicas != 3 {
		t.Errorf("got %+v", set)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for arg, says := range map[string]string{
		"--cordon-policy=Drain": "Ignore or Switchover",
		"--mirror=docker.io":    "FROM=TO",
		"--mirror=docker.io=":   "mirrors[0].to",
	} {
		f := flag.NewFlagSet("clientgo", flag.ContinueOnError)
		f.SetOutput(io.Discard)
		new(operator).bind(f)
		if err := f.Parse([]string{arg}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want an error with %q", arg, err, says)
		}
	}
}
