package harness

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Deploy applies a folder of examples/operator/config through an overlay, as a site would. The
// overlay moves it to the test's namespace, and appends that to its names; more is further text for it.
func (e *Env) Deploy(folder, more string) {
	e.Helper()
	e.Step("deploy %s", folder)
	dir := e.TempDir()
	base, err := filepath.Rel(dir, e.ExamplePath("operator/config/"+folder)) // kustomize takes no absolute path
	e.Must(err)
	overlay := fmt.Sprintf("resources: [%q]\nnamespace: %[2]s\nnameSuffix: -%[2]s\nlabels: [{pairs: {e2e: %[2]s}}]\n%s", base, e.Namespace, more)
	e.Must(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(overlay), 0o600))
	e.Cleanup(func() {
		e.Kubectl("delete", "clusterrolebindings,clusterroles,validatingadmissionpolicybindings,validatingadmissionpolicies", "-l", "e2e="+e.Namespace)
	})
	e.Kubectl("apply", "--server-side", "-k", dir)
}

// Try is Kubectl for a command that may fail.
func (e *Env) Try(args ...string) (string, error) { return e.kubectl("", args...) }

var absolutePath = regexp.MustCompile(`/\S+`)

// OperatorImage pushes an image with /operator, and returns its reference. The lab has no Docker, so
// this stands in for the Dockerfile. It adds the C library, and /busybox for the test to run commands with.
func (l Lab) OperatorImage() string {
	e := l.env
	e.Helper()
	busybox, err := exec.LookPath("busybox")
	e.Must(err)
	files := map[string]string{"operator": suite.operator, "busybox": busybox}
	libraries, _ := exec.Command("ldd", suite.operator).Output() // it fails on a static binary, which needs none
	for _, library := range absolutePath.FindAllString(string(libraries), -1) {
		files[library] = library
	}

	dir, sum := filepath.Join(e.TempDir(), "root"), sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, err := os.ReadFile(files[name])
		e.Must(err)
		sum.Write(content)
		e.Must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		e.Must(os.WriteFile(filepath.Join(dir, name), content, 0o755))
	}
	// A node never pulls a tag twice, so the tag follows the content.
	name := fmt.Sprintf("lab/operator:%.6x", sum.Sum(nil))
	if exec.Command("skopeo", "inspect", "--raw", "--tls-verify=false", "docker://"+l.Image(name)).Run() != nil {
		e.Step("push %s", name)
		_, err = output(exec.CommandContext(e.Context(), l.script, "images", name+"="+dir))
		e.Must(err)
	}
	return l.Image(name)
}

// Rights returns what the API server has allowed and refused a user, each such as "create pods/eviction".
func (l Lab) Rights(user string) (allowed, refused []string) {
	l.env.Helper()
	files, err := filepath.Glob(filepath.Join(os.Getenv("LAB_RUN"), "log", "audit*.jsonl"))
	l.env.Must(err)
	for _, name := range files {
		log, err := os.ReadFile(name)
		l.env.Must(err)
		for line := range bytes.Lines(log) {
			if !bytes.Contains(line, []byte(`"username":"`+user+`"`)) || !bytes.HasSuffix(line, []byte("\n")) {
				continue
			}
			var event struct {
				Verb           string
				ObjectRef      struct{ Resource, Subresource string }
				ResponseStatus struct{ Code int }
			}
			l.env.Must(json.Unmarshal(line, &event))
			right := event.Verb + " " + strings.TrimSuffix(event.ObjectRef.Resource+"/"+event.ObjectRef.Subresource, "/")
			if event.ResponseStatus.Code == http.StatusForbidden {
				refused = append(refused, right)
			} else if event.ObjectRef.Resource != "" {
				allowed = append(allowed, right)
			}
		}
	}
	slices.Sort(allowed)
	slices.Sort(refused)
	return slices.Compact(allowed), slices.Compact(refused)
}
