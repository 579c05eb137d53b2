package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ballast-k8s/ballast/internal/e2e/harness"
)

// plugin runs examples/kubectl-ballast as a person would: through kubectl, from the PATH.
type plugin struct {
	*harness.Env
	dir string
}

func installPlugin(e *harness.Env) plugin {
	e.Helper()
	k := plugin{e, e.TempDir()}
	binary := filepath.Join(k.dir, "kubectl-ballast")
	if built := os.Getenv("BALLAST_E2E_PLUGIN"); built != "" {
		e.Must(os.Symlink(built, binary))
	} else if out, err := exec.CommandContext(e.Context(), "go", "-C", "../..", "build", "-o", binary, "./examples/kubectl-ballast").CombinedOutput(); err != nil {
		e.Fatalf("%v: %s", err, out)
	}
	e.Must(os.Symlink("kubectl-ballast", filepath.Join(k.dir, "kubectl_complete-ballast")))
	return k
}

func (k plugin) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "kubectl", args...)
	cmd.Env = append(os.Environ(), "PATH="+k.dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmd
}

// kubectl requires an exit code, and returns what was printed.
func (k plugin) kubectl(code int, stdin string, args ...string) (stdout, stderr string) {
	k.Helper()
	ctx, cancel := context.WithTimeout(k.Context(), 10*time.Minute)
	defer cancel()
	var out, errs strings.Builder
	cmd := k.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		k.Must(err)
	}
	shown := out.String()
	if slices.Contains(args, "json") && cmd.ProcessState.ExitCode() == code {
		shown = ""
	}
	k.Step("$ kubectl %s\n%s%s", strings.Join(args, " "), shown, &errs)
	if got := cmd.ProcessState.ExitCode(); got != code {
		k.Fatalf("the exit code is %d, want %d", got, code)
	}
	return out.String(), errs.String()
}

// run runs one of the plugin's command lines, whose output must have each of the phrases.
func (k plugin) run(code int, line, stdin string, phrases ...string) (stdout string) {
	k.Helper()
	stdout, stderr := k.kubectl(code, stdin, slices.Concat([]string{"ballast"}, strings.Fields(line), []string{"-n", k.Namespace})...)
	for _, phrase := range phrases {
		if !strings.Contains(stdout+stderr, phrase) {
			k.Errorf("the output lacks %q", phrase)
		}
	}
	if strings.Contains(stdout+stderr, "\x1b") {
		k.Error("there is an escape sequence, and no terminal")
	}
	return stdout
}

// onlyItem decodes the JSON of a command that reports on one cluster.
func onlyItem[T any](k plugin, line, stdin string) T {
	k.Helper()
	var out struct{ Items []T }
	if k.Must(json.Unmarshal([]byte(k.run(0, line+" -o json", stdin)), &out)); len(out.Items) != 1 {
		k.Fatalf("there are %d items", len(out.Items))
	}
	return out.Items[0]
}

// shownMember is a member in the output of status.
type shownMember struct {
	Name, Role, Node string
	Lag              *int64
}

func (k plugin) members() []shownMember {
	k.Helper()
	return onlyItem[struct {
		Components []struct{ Members []shownMember }
	}](k, "status", "").Components[0].Members
}
