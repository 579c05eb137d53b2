package topology_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ballast-k8s/ballast/topology"
)

func TestValidateFiles(t *testing.T) {
	type files = []topology.File
	const first, second = "spec.components[0].files[0].path: Invalid value", "spec.components[0].files[1].path: Invalid value"
	half := strings.Repeat("x", 451<<10)
	for name, tc := range map[string]struct {
		files files
		want  []string
	}{
		"both kinds":              {files{{Path: "/etc/a"}, {Path: "/b"}, {Path: "/etc/live/a", Live: true}, {Path: "/etc/live/b", Live: true}}, nil},
		"relative, and empty":     {files{{Path: "etc/a"}, {}}, []string{first, second}},
		"unclean":                 {files{{Path: "/etc/../a"}, {Path: "/etc/a/"}}, []string{first, second}},
		"the root, or a reserved": {files{{Path: "/"}, {Path: "/etc/..data"}}, []string{first, second}},
		"live in the root":        {files{{Path: "/a", Live: true}}, []string{first}},
		"beside a live one":       {files{{Path: "/etc/a"}, {Path: "/etc/b", Live: true}}, []string{first}},
		"twice":                   {files{{Path: "/a"}, {Path: "/a"}}, []string{"spec.components[0].files[1].path: Duplicate value"}},
		"too large together":      {files{{Path: "/a", Content: half}, {Path: "/b", Content: half}}, []string{"spec.components[0].files: Invalid value"}},
	} {
		if got := problems("shop", topology.Spec{Components: []topology.Component{{Name: "db", Files: tc.files}}}); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestValidateRestartOn(t *testing.T) {
	got := problems("shop", topology.Spec{Components: []topology.Component{{Name: "db", RestartOn: []topology.Source{
		{Kind: "Secret", Name: "tls"}, {Kind: "ConfigMap", Name: "Not_A_Name"}, {Kind: "Pod", Name: "a"},
	}}}})
	want := []string{"spec.components[0].restartOn[1].name: Invalid value", "spec.components[0].restartOn[2].kind: Unsupported value"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
