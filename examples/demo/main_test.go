package main

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "write the golden output under testdata")

func runDemo(stdin string, args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = run(args, strings.NewReader(stdin), &out, &errs)
	return code, out.String(), errs.String()
}

func TestTheBuiltInCluster(t *testing.T) {
	const golden = "testdata/output.txt"
	code, got, stderr := runDemo("")
	if code != 0 || stderr != "" {
		t.Fatalf("exit code %d: %s", code, stderr)
	}
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s, which -update writes (-want +got):\n%s", golden, diff)
	}
}

func TestFiles(t *testing.T) {
	edited := func(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(string(builtIn)) }
	ownSecret := string(builtIn) + "    credentialsSecret: mine\n"
	for _, tc := range []struct {
		name, file string
		code       int
		// want are parts of the output, or of the error if code is not 0.
		want []string
	}{
		{"Halt", edited("Delete", "Halt"), 0, []string{"Halt keeps:\n  PersistentVolumeClaim/data-shop-postgres-0"}},
		{"DoNotTerminate", edited("Delete", "DoNotTerminate"), 0, []string{"Still running", "3 of 3 ready"}},
		{"stopped at first", edited("spec:", "spec:\n  stopped: true"), 0, []string{"== Start ==", "== Stop ==", "0 lost"}},
		{"a namespace", edited("name: shop", "name: shop\n  namespace: sales"), 0, []string{"sales/shop: running"}},
		{"a generic dependant", string(builtIn) + "  - {name: web, image: web, dependsOn: [postgres]}\n", 0, []string{"web: 1 of 1 ready"}},
		{"with its Secret", "# mine\n---\n{apiVersion: v1, kind: Secret, metadata: {name: mine}, stringData: {username: a, password: b}}\n---\n" + ownSecret, 0, []string{"Deleted."}},
		{"from kubectl get", edited("name: shop", "name: shop\n  uid: a\n  resourceVersion: \"7\"\n  finalizers: [example.com/f]\n  annotations: {ballast.dev/managed-as: shop/a}"), 0, []string{"Deleted."}},
		{"with an unknown kind", string(builtIn) + "---\n{apiVersion: example.com/v1, kind: Monitor}", 0, []string{"Skipping a Monitor", "Deleted."}},

		{"a control character", edited("replicas", `"\e[2J"`), 1, []string{`\x1b[2J: unknown field`}},
		{"without its Secret", ownSecret, 1, []string{"did not become Ready", "Secret/mine"}},
		{"empty", "", 1, []string{"standard input holds no Cluster"}},
		{"not YAML", "spec: [", 1, []string{"standard input: line 1"}},
		{"prose", "hello", 1, []string{"no Kubernetes object"}},
		{"no kind", "components: []", 1, []string{"apiVersion or kind is missing"}},
		{"another kind", edited("kind: Cluster", "kind: Database"), 1, []string{"Database", "unknown"}},
		{"a typo", edited("replicas", "replica"), 1, []string{`spec.components[0].replica: unknown field; did you mean "replicas"?`}},
		{"a wrong type", edited("replicas: 3", "replicas: many"), 1, []string{"replicas", "whole number"}},
		{"two clusters", string(builtIn) + "---\n" + string(builtIn), 1, []string{"holds 2 Clusters"}},
		{"an invalid spec", edited("replicas: 3", "replicas: 0", "engine: patroni", "engine: oracle"), 1, []string{"spec.components[0].replicas", "spec.components[0].engine"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			code, got, stderr := runDemo(tc.file, "-")
			if code != tc.code {
				t.Fatalf("exit code %d, want %d:\n%s%s", code, tc.code, got, stderr)
			}
			if code != 0 {
				got = stderr
			}
			for _, want := range tc.want {
				if !strings.Contains(got, want) {
					t.Errorf("no %q in:\n%s", want, got)
				}
			}
		})
	}
}

func TestArguments(t *testing.T) {
	for args, want := range map[string]struct {
		code int
		text string
	}{
		"cluster.yaml":    {0, "simulation of cluster.yaml"},
		"-f cluster.yaml": {0, "simulation of cluster.yaml"},
		"--help":          {0, "usage:"},
		"missing.yaml":    {1, "open missing.yaml"},
		"a.yaml b.yaml":   {2, "give one file"},
		"--what":          {2, "usage:"},
	} {
		if code, stdout, stderr := runDemo("", strings.Fields(args)...); code != want.code || !strings.Contains(stdout+stderr, want.text) {
			t.Errorf("demo %s: exit code %d, want %d and %q:\n%s", args, code, want.code, want.text, stderr)
		}
	}
}
