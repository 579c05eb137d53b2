package manifest

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

const byteOrderMark = "\ufeff"

const clean = `apiVersion: ballast.dev/v1alpha1
kind: Cluster
metadata:
  name: shop
spec:
  stopped: true
  components:
  - name: web
    replicas: 3
    storage: 512Mi
    files:
    - path: /motd
      content: |
        café 😀
        two/2
    template:
      spec:
        containers:
        - {name: web, tty: true}
`

const cleanJSON = `{
	"apiVersion": "ballast.dev/v1alpha1", "kind": "Cluster", "metadata": {"name": "shop"},
	"spec": {"stopped": true, "components": [{
		"name": "web", "replicas": 3, "storage": "512Mi",
		"files": [{"path": "/motd", "content": "caf\u00e9 \ud83d\ude00\ntwo\/2\n"}],
		"template": {"spec": {"containers": [{"name": "web", "tty": true}]}}
	}]}
}`

func edited(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(clean) }

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func asItem(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func variants() map[string]string {
	return map[string]string{
		"CRLF":                              edited("\n", "\r\n"),
		"CR":                                edited("\n", "\r"),
		"CR, several documents":             strings.ReplaceAll("{apiVersion: v1, kind: Namespace}\n---\n"+clean, "\n", "\r"),
		"JSON, then YAML":                   `{"apiVersion": "v1", "kind": "Namespace"}` + "\n---\n" + clean,
		"3.0 in JSON":                       strings.Replace(cleanJSON, ": 3,", ": 3.0,", 1),
		"an empty List":                     "{apiVersion: v1, kind: List, items: null}\n---\n" + clean,
		"a commit that looks like a number": edited("name: shop", `name: shop`+"\n"+`  labels: {commit: "12e4567"}`),
		"one line of 4096 bytes":            fmt.Sprintf("%4096s", strings.ReplaceAll(cleanJSON, "\n", "")),
		"a BOM":                             byteOrderMark + clean,
		"joined files with BOMs":            byteOrderMark + "# one\n---\n" + byteOrderMark + clean,
		"PowerShell":                        inUTF16(byteOrderMark+edited("\n", "\r\n"), binary.LittleEndian),
		"UTF-16BE":                          inUTF16(byteOrderMark+clean, binary.BigEndian),
		"no last newline":                   strings.TrimSpace(clean),
		"empty documents":                   "--- # nothing\n---\n" + clean + "...\n---\n",
		"comments":                          edited("spec:\n", "spec: # what runs\n# really\n"),
		"other objects":                     "{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n---\n" + clean + "---\n{apiVersion: postgresql.cnpg.io/v1, kind: Cluster}",
		"JSON":                              cleanJSON,
		"JSON from PowerShell":              inUTF16(byteOrderMark+cleanJSON, binary.LittleEndian),
		"JSON from jq":                      `{"apiVersion": "v1", "kind": "Namespace"}` + "\n" + cleanJSON,
		"a List":                            "apiVersion: v1\nkind: List\nmetadata: {resourceVersion: \"\"}\nitems:\n" + asItem(clean),
		"a ClusterList":                     "apiVersion: ballast.dev/v1alpha1\nkind: ClusterList\nitems:\n" + asItem("metadata"+strings.SplitN(clean, "metadata", 2)[1]),
		"kubectl get":                       edited("  name: shop\n", "  name: shop\n  uid: a\n  generation: 2\n  creationTimestamp: 2030-01-01T00:00:00Z\n  managedFields: [{fieldsV1: {f:spec: {}}}]\n") + "status: {fromANewerOperator: 1}\n",
		"0.5Gi":                             edited("512Mi", "0.5Gi"),
		"yes":                               edited("true", "yes"),
		"3.0":                               edited("replicas: 3", "replicas: 3.0"),
		"empty fields":                      edited("replicas: 3", "replicas: 3\n    env:\n    image: ~"),
		"a merge":                           edited("replicas: 3", "<<: [{replicas: 3, storage: 9Gi}, {replicas: 5}]"),
		"an alias":                          edited("- name: web\n", "- name: &n web\n", "{name: web", "{name: *n"),
	}
}

func specOf(t *testing.T, text string) string {
	t.Helper()
	f, err := Read("f", strings.NewReader(text))
	if err != nil || len(f.Clusters) != 1 || f.Clusters[0].Name != "shop" {
		t.Fatalf("read %d clusters: %v", len(f.Clusters), err)
	}
	spec, err := yaml.Marshal(f.Clusters[0].Spec)
	if err != nil {
		t.Fatal(err)
	}
	return string(spec)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := specOf(t, clean)
	for name, text := range variants() {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, specOf(t, text)); diff != "" {
				t.Errorf("(-clean +variant):\n%s", diff)
			}
		})
	}
}

func TestValuesMeanWhatTheyDoToKubectl(t *testing.T) {
	text := edited("replicas: 3", `parameters: {a: off, b: "off", c: 0644, d: 1.10, e: 1e3, f: 2030-01-01, g: 1_000, h: 0x1F, i: 12:30, on: 1, 5: !!str 6, j: 9007199254740993}`,
		"tty: true", "$patch: delete")
	f, err := Read("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	want, err := yaml.YAMLToJSON([]byte(text))
	if diff := cmp.Diff(string(want), string(f.Clusters[0].JSON)); err != nil || diff != "" {
		t.Errorf("(-kubectl +ours): %v\n%s", err, diff)
	}
}

func TestErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]"
	for i := range 20 {
		bomb += fmt.Sprintf(", a%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	// Without its surrogate pair and its escaped slash, the JSON is also YAML, and so its fields have lines.
	plainJSON := strings.NewReplacer(`\ud83d\ude00`, "", `\/`, "/").Replace(cleanJSON)
	for _, tc := range []struct{ text, want string }{
		{edited("replicas", "replcias"), `f:9: spec.components[0].replcias: unknown field; did you mean "replicas"?`},
		{"# a\n---\n" + edited("stopped", "Stopped"), `f:8: spec.Stopped: unknown field; did you mean "stopped"?`},
		{strings.Replace(plainJSON, "storage", "storge", 1), `f:4: spec.components[0].storge: unknown field; did you mean "storage"?`},
		{strings.Replace(cleanJSON, "storage", "storge", 1), `f:1: spec.components[0].storge: unknown field; did you mean "storage"?`},
		{plainJSON + "\n" + strings.Replace(plainJSON, "storage", "storge", 1), `f:12: spec.components[0].storge: unknown field`},
		{clean + "---\n---\n" + edited("stopped", "stoped"), `f:27: spec.stoped: unknown field; did you mean "stopped"?`},
		{"apiVersion: v1\nkind: List\nitems:\n" + asItem(clean) + asItem(edited("stopped", "stoped")), `f:28: spec.stoped: unknown field`},
		{"apiVersion: v1\nkind: List\nitems: 3", "f:3: items: want a list"},
		{edited("name: shop", "name: shop\n  example.com/team: a"), "f:5: metadata.example.com/team: unknown field"},
		{edited("replicas: 3", "$patch: delete"), "f:9: spec.components[0].$patch: unknown field"},
		{edited("tty: true", "tty: 1"), "f:19: spec.components[0].template.spec.containers[0].tty: want true or false, not 1"},
		{clean + "  - {name: b, template: none}", `f:20: spec.components[1].template: want a map, not "none"`},
		{clean + "  - {name: b, replicas: 3000000000}", "f:20: spec.components[1].replicas: want a whole number of 32 bits, not 3000000000"},
		{edited("replicas: 3", "resources: {limits: {example.com/gpu: one}}"), `f:9: spec.components[0].resources.limits.example.com/gpu: want a quantity`},
		{edited("tty: true", `resources: {limits: {cpu: "1e-999999999"}}`), "containers[0].resources.limits.cpu: want a quantity"},
		{edited("replicas: 3", "replicas: a", "512Mi", "b"), "not \"a\"\nf:10: spec.components[0].storage: want a quantity"},
		{"{apiVersion: v1, kind: Secret, data: {password: a-b}}", "f:1: data.password: want text in base64"},
		{strings.Replace(cleanJSON, `"storage"`, `"replicas"`, 1), `duplicate field "spec.components[0].replicas"`},
		{strings.Replace(cleanJSON, `"replicas": 3,`, `"replicas": 3`, 1), "f: line 4: invalid character"},
		{"[" + plainJSON + "]", "f:1: this is a bare list"},
		{"%YAML 1.1\n---\n" + clean, "line 1 is a YAML directive"},
		{clean + "\x1a", "line 20 has a Ctrl-Z character"},
		{clean + "---\n" + edited("shop", "*missing"), "f: the document that begins on line 21: unknown anchor 'missing'"},
		{edited("tty", "ttty"), `f:19: spec.components[0].template.spec.containers[0].ttty: unknown field; did you mean "tty"?`},
		{edited("replicas: 3", "limits: {}"), `unknown field; does it belong under "resources"?`},
		{edited("replicas", "replica", "storage", "store"), "\"replicas\"?\nf:10: spec.components[0].store"},
		{edited("replicas: 3", "replicas: many"), `f:9: spec.components[0].replicas: want a whole number of 32 bits, not "many"`},
		{edited("replicas: 3", `replicas: "3"`), `not "3"; take the quotes off`},
		{edited("replicas: 3", "env: [{name: A, value: 1.10}]"), "env[0].value: want text, not 1.1; put it in quotes"},
		{edited("replicas: 3", "command: sleep"), `command: want a list, not "sleep"`},
		{edited("replicas: 3", "parameters: [a]"), "parameters: want a map, not a list"},
		{edited("replicas: 3", "replicas: .inf"), `f:9: spec.components[0].replicas: ".inf" has no form in JSON`},
		{edited("stopped: true", "stopped: ture"), `want true or false, not "ture"; did you mean "true"?`},
		{edited("stopped: true", "progressDeadline: 10"), "want a duration such as"},
		{edited("512Mi", "512MB"), `f:10: spec.components[0].storage: want a quantity such as 512Mi, 1.5Gi or 250m, not "512MB"`},
		{edited("512Mi", `"1e-999999999"`), "want a quantity"},
		{edited("storage: 512Mi", "replicas: 5"), "f:10: spec.components[0].replicas: it is set on line 9 too"},
		{edited("name: shop", "name: {{ .Name }}"), "a template that has yet to be rendered"},
		{edited("name: shop", "labels: {}"), "f:3: metadata.name: Required"},
		{edited("name: shop", "name: shop\n  namespace: a;b"), "f:5: metadata.namespace: Invalid"},
		{strings.Split(clean, "spec")[0], "spec: Required"},
		{edited("kind: Cluster", "kind: cluster"), `f:2: kind: "cluster" is unknown; did you mean "Cluster"?`},
		{edited("v1alpha1", "v1"), `f:1: apiVersion: "ballast.dev/v1" is unknown; did you mean "ballast.dev/v1alpha1"?`},
		{edited("ballast.dev", "balast.dev"), `did you mean "ballast.dev/v1alpha1"?`},
		{edited("apiVersion", "apiversion"), `for "apiversion", did you mean "apiVersion"?`},
		{"hello", "no Kubernetes object"},
		{clean + "---\nspec: [", "f: line 21"},
		{edited("  name: shop", "\tname: shop"), "line 4 is indented with a tab"},
		{edited("  name: shop", "\u00a0\u00a0name: shop"), "no-break space"},
		{edited("kind: ", "kind:\u00a0"), "line 2 has a no-break space"},
		{"```yaml\n" + clean + "```\n", "line 1 is a Markdown code fence"},
		{strings.Replace(cleanJSON, "{\n", "{\n// mine\n", 1), "line 2 is a comment"},
		{edited("kind: Cluster", "kind: Database"), `the only kind is "Cluster"`},
		{edited("é", "\xe9"), "line 14 is neither UTF-8 nor UTF-16"},
		{inUTF16(edited("é 😀", ""), binary.LittleEndian), "UTF-16 without a byte order mark"},

		{clean + strings.Repeat("#", MaxSize), "larger than the limit of 8 MiB"},
		{strings.Repeat("[", 1<<20), "exceeded max depth"},
		{"a: " + strings.Repeat("[", 1<<20), "exceeded max depth"},
		{edited("replicas: 3", "parameters: "+strings.Repeat("{a: ", 200)+strings.Repeat("}", 200)), "deeper than the limit of 100"},
		{edited("replicas: 3", "parameters: &a {a: *a}"), "deeper than the limit of 100"},
		{edited("replicas: 3", "parameters: &a {<<: *a}"), "deeper than the limit of 100"},
		{edited("replicas: 3", "parameters: {"+bomb+"}"), "aliases expand to more than the limit"},
		{edited("replicas: 3", "command: [&a "+strings.Repeat("x", 1<<20)+strings.Repeat(", *a", 9)+"]"), "aliases expand to more than the limit"},
		{strings.Repeat("---\nprose\n", 1000), "there may be more errors"},
	} {
		_, err := Read("f", strings.NewReader(tc.text))
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Count(err.Error(), "\n") > maxErrors {
			t.Errorf("got %.500v\nwant %s", err, tc.want)
		}
	}
}

func TestExplainFindsTheNearestLine(t *testing.T) {
	f, err := Read("f", strings.NewReader(clean))
	if err != nil {
		t.Fatal(err)
	}
	at := field.NewPath("spec", "components").Index(0)
	got := f.Clusters[0].Explain(field.ErrorList{field.Required(at.Child("files").Index(0).Child("path"), ""), field.Required(at.Child("image"), "")})
	if want := "f:12: spec.components[0].files[0].path: Required value\nf:8: spec.components[0].image: Required value"; got.Error() != want {
		t.Errorf("got %v\nwant %s", got, want)
	}
}

// Whatever is accepted reads the same once it has been through the API server and kubectl get.
func FuzzRead(f *testing.F) {
	for _, text := range variants() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Read("f", strings.NewReader(text))
		if err != nil {
			return
		}
		for _, c := range file.Clusters {
			again, err := Read("again", strings.NewReader(string(c.JSON)))
			if err != nil || len(again.Clusters) != 1 {
				t.Fatalf("%s is refused: %v", c.JSON, err)
			}
			if diff := cmp.Diff(string(c.JSON), string(again.Clusters[0].JSON)); diff != "" {
				t.Fatalf("(-first +second):\n%s", diff)
			}
		}
	})
}

// A text reads the same in any encoding and with any line endings.
func FuzzEncodings(f *testing.F) {
	f.Add(clean)
	f.Add(cleanJSON)
	f.Fuzz(func(t *testing.T, text string) {
		plain, err := readText(strings.NewReader(text))
		if err != nil || plain != text {
			return // it is not in the plain form to begin with
		}
		windows := byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n")
		for _, saved := range []string{windows, inUTF16(windows, binary.LittleEndian), inUTF16(windows, binary.BigEndian)} {
			if got, err := readText(strings.NewReader(saved)); err != nil || got != text {
				t.Fatalf("%q reads as %q: %v", saved, got, err)
			}
		}
	})
}
