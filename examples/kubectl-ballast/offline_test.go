package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ballast-k8s/ballast/examples/internal/terminal"
	"github.com/ballast-k8s/ballast/lifecycle"
)

// offline runs a command line on a machine that has no cluster.
func offline(t *testing.T, line, stdin string) (stdout, stderr string, code int) {
	return runWith(t.Context(), &app{connect: func(clientcmd.ClientConfig, lifecycle.Planner) (*session, error) {
		t.Errorf("%s connects", line)
		return nil, errors.New("there is no cluster")
	}}, line, stdin)
}

func TestOffline(t *testing.T) {
	w := newWorld(t, "")
	pinned := shop("spec:", "spec:\n  images:\n    mirrors: [{from: docker.io, to: mirror.example.com/hub}]\n    pins: [{image: 'web:1', digest: 'sha256:"+strings.Repeat("a", 64)+"'}]",
		"    dependsOn:", "    hooks: [{event: AfterCreate, image: 'quay.io/a/seed:1', command: [seed]}]\n    dependsOn:")
	w.run(0, "images -f ../specs/air-gapped.yaml", "")
	w.run(0, "images -f ../specs/air-gapped.yaml --pairs", "")
	w.run(0, "images -f - --pairs", pinned)
	w.run(0, "images -f - --mirror quay.io=mirror.example.com/quay -o json", pinned)
	w.run(exitFailed, "images -f -", shop("spec:", "spec:\n  images: {allow: [example.com]}"))
	w.run(0, "graph -f ../specs/stuck-init.yaml -f -", shop("spec:", "spec:\n  external: [{name: end, address: 'zk.example.com:2181'}]",
		"[postgres]", "[postgres, end]", "storage: 1Gi", "storage: 1Gi\n    stopBefore: [web]"))
	w.run(0, "plan --offline -n sales -f -", shop("storage: 1Gi", "storage: 1Gi\n    credentialsSecret: mine\n    restartOn: [{kind: ConfigMap, name: tls}]"))
	w.golden()
}

func TestEveryExampleSpecReadsAlikeHoweverItIsSaved(t *testing.T) {
	for _, name := range lo.Must(filepath.Glob("../specs/*.yaml")) {
		text := string(lo.Must(os.ReadFile(name)))
		saved := "\ufeff# saved on Windows\r\n---\r\n" + strings.NewReplacer("\n", "\r\n", "storage: 1Gi", "storage: 1024Mi").Replace(text) + "---\r\n"
		for _, command := range []string{"plan --offline", "images", "graph"} {
			want, stderr, code := offline(t, command+" -f "+name, "")
			if got, _, _ := offline(t, command+" -f -", saved); code != 0 || want == "" || got != want {
				t.Errorf("%s of %s: exit code %d: %s\n%s\nand as saved:\n%s", command, name, code, stderr, want, got)
			}
		}
	}
}

func TestMisuse(t *testing.T) {
	for line, want := range map[string]string{
		"stauts":                              "status",
		"plan":                                `"filename" not set`,
		"plan shop.yaml":                      "give a file with -f",
		"plan -f - --offline --server-side":   "offline server-side",
		"plan -f - --fail-on dataloss":        `did you mean "data-loss"?`,
		"plan -f - --offline -n other":        "--namespace says other",
		"status -o yaml":                      "want text or json",
		"status -A shop":                      "either",
		"stop":                                "CLUSTER is missing",
		"stop a b":                            `unexpected argument "b"`,
		"stop a --timeout -1s":                "negative",
		"rebuild shop":                        "MEMBER is missing",
		"graph shop -f -":                     "either",
		"images -f - --mirror docker.io":      "want FROM=TO",
		"images -f - --mirror docker.io=A//b": "--mirror",
	} {
		if stdout, stderr, code := offline(t, line, shop("name: shop", "name: shop\n  namespace: sales")); code != exitUsage || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d, want %d and %q:\n%s%s", line, code, exitUsage, want, stdout, stderr)
		}
	}
}

func TestBadFiles(t *testing.T) {
	template := func(spec string) string { return shop("    replicas: 2", "    template: {spec: "+spec+"}") }
	for _, tc := range []struct{ file, want string }{
		{"", "standard input holds no Cluster"},
		{shop("replicas: 2", "replcias: 2"), `standard input:16: spec.components[1].replcias: unknown field; did you mean "replicas"?`},
		{shop("engine: patroni", "engine: patorni"), `did you mean "patroni"?`},
		{template("{nodeSelektor: {}}"), `spec.components[1].template.spec.nodeSelektor: unknown field; did you mean "nodeSelector"?`},
		{template("{containers: [{name: web, imagePullPolicy: Allways}]}"), `did you mean "Always"?`},
		{template("{tolerations: [{operator: Exist}]}"), `template.spec.tolerations[0].operator: Unsupported value: "Exist"`},
		{template("{securityContext: {seccompProfile: {type: runtimeDefault}}}"), `did you mean "RuntimeDefault"?`},
		{shop("replicas: 2", "resources: {limits: {memroy: 1Gi}}"), `standard input:16: spec.components[1].resources.limits[memroy]`},
		{shop("replicas: 2", "replicas: 2000000000"), "must be from 1 to 1000"},
		{withoutWeb() + strings.Repeat("  - {name: a, image: a, dependsOn: [b], replicas: 1000}\n", 20000), "must have at most 128 items"},
	} {
		began := time.Now()
		if _, stderr, code := offline(t, "plan --offline -f -", tc.file); code != exitFailed || !strings.Contains(stderr, tc.want) || time.Since(began) > 30*time.Second {
			t.Errorf("exit code %d after %v, want %q:\n%.1000s", code, time.Since(began), tc.want, stderr)
		}
	}
}

func TestCompletion(t *testing.T) {
	w := newWorld(t, shop())
	for line, want := range map[string]string{
		"why ''":                  "shop\n",
		"status shop ''":          "",
		"restart shop shop-w":     "shop-web-0\nshop-web-1\n",
		"reinitialize shop ''":    "postgres\nweb\n",
		"rebuild missing ''":      "",
		"stop shop ''":            "",
		"status -n def":           "default\n",
		"plan -f x --fail-on ''":  "change\ndisruption\ndata-loss\n",
		"switchover shop --dry-r": "--dry-run\tShow what would happen, and change nothing\n",
	} {
		args := arguments(append([]string{"/bin/kubectl_complete-ballast"}, strings.Fields(line)...))
		if got := w.run(0, strings.Join(args, " "), ""); got != want+":4\n" {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestColourOnlyOnATerminal(t *testing.T) {
	for _, tc := range []struct {
		terminal bool
		env      map[string]string
		want     string
	}{
		{true, nil, "\x1b[31ma\\x1b[0m\x1b[0m\n"},
		{false, nil, "a\\x1b[0m\n"},
		{true, map[string]string{"NO_COLOR": "1"}, "a\\x1b[0m\n"},
		{true, map[string]string{"TERM": "dumb"}, "a\\x1b[0m\n"},
	} {
		var got strings.Builder
		if newPrinter(&got, tc.terminal, func(key string) string { return tc.env[key] }).line(bad, "%s", "a\x1b[0m"); got.String() != tc.want {
			t.Errorf("%+v: got %q", tc, got.String())
		}
	}
}

var mermaidLine = regexp.MustCompile(`^(flowchart LR|  end|  subgraph c0\["TEXT"\]|    c0n\d+(\["TEXT<br>TEXT"\]|\(\["TEXT<br>TEXT"\]\)| --> c0n\d+))$`)

// Whatever a live spec holds, it stays inside its label, its line and its JSON string.
func FuzzTextStaysText(f *testing.F) {
	for _, text := range []string{`a"] --> b["`, "end\nclick a call f()", "<script>`x`%%{init}", "\x1b[2J\u009b\u202e\x7f\xff"} {
		f.Add(text)
	}
	labels := regexp.MustCompile(`"([\pL\pN .,-]|#\d+;)*(<br>([\pL\pN .,-]|#\d+;)*)?"`)
	f.Fuzz(func(t *testing.T, text string) {
		var drawing, rest strings.Builder
		printMermaid(printer{to: &drawing}, []graph{{Name: text, Nodes: []graphNode{{text, text, true}}, Edges: []graphEdge{{text, text + "2", "dependsOn"}}}})
		for line := range strings.Lines(drawing.String()) {
			line = labels.ReplaceAllStringFunc(strings.TrimSuffix(line, "\n"), func(label string) string {
				return lo.Ternary(strings.Contains(label, "<br>"), `"TEXT<br>TEXT"`, `"TEXT"`)
			})
			if !mermaidLine.MatchString(line) {
				t.Errorf("%q is no line of ours", line)
			}
		}
		p := printer{to: &rest}
		p.table("", []row{{plain, []string{text, text}}})
		change{text, text, text + "\n"}.print(p)
		if err := p.json(text, ""); err != nil || strings.ContainsFunc(rest.String(), terminal.Acts) {
			t.Errorf("%v: %q", err, rest.String())
		}
	})
}
