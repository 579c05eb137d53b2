package ballast_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The tutorial prints whole files, and examples/tutorial holds those files and no others but the
// generated one. So a reader who copies the page has the package that `go test ./...` builds and tests.
func TestTheTutorialShowsExactlyItsExample(t *testing.T) {
	page := read(t, "docs/tutorial.md")
	shown := map[string]string{}
	for _, block := range regexp.MustCompile("(?s)Save this as `([^`]+)`:\n\n```go\n(.*?)```").FindAllStringSubmatch(page, -1) {
		shown[block[1]] = block[2]
	}
	if blocks := strings.Count(page, "```go\n"); blocks == 0 || blocks != len(shown) {
		t.Errorf("the page has %d Go blocks, but names %d files to save them as", blocks, len(shown))
	}

	paths, err := filepath.Glob("examples/tutorial/*")
	if err != nil {
		t.Fatal(err)
	}
	compiled := map[string]string{}
	for _, path := range paths {
		if name := filepath.Base(path); name != "zz_generated.deepcopy.go" {
			compiled[name] = read(t, path)
		}
	}
	if diff := cmp.Diff(compiled, shown); diff != "" {
		t.Errorf("the page differs from its code (-examples/tutorial +docs/tutorial.md):\n%s", diff)
	}
}

func TestTheTutorialRunsTheProjectsGenerator(t *testing.T) {
	pinned := regexp.MustCompile(`sigs\.k8s\.io/controller-tools (v\S+)`).FindStringSubmatch(read(t, "internal/tools/go.mod"))
	if pinned == nil {
		t.Fatal("internal/tools/go.mod does not pin controller-tools")
	}
	if want := "controller-gen@" + pinned[1] + " "; !strings.Contains(read(t, "docs/tutorial.md"), want) {
		t.Errorf("docs/tutorial.md does not run %s", want)
	}
}
