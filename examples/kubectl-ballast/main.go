// Kubectl-ballast is a kubectl plugin for the examples' Cluster kind. It previews edits, explains
// what a cluster is waiting for, and requests operations such as a switchover. docs/plugin.md is
// its manual.
//
// The plugin reads the same objects as the operator and runs the same planner on them, but never
// applies a plan. To preview an edit, it plans for the edited Cluster instead of the stored one. To
// change something, it patches the Cluster and leaves the work to the operator.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// The exit codes, besides 0.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitPending = 3
	exitBlocked = 4
	exitFailOn  = 5
)

// exitError is an error with its own exit code. Its message is empty if the output already explains
// the failure.
type exitError struct {
	code    int
	message string
}

func (e exitError) Error() string { return e.message }

func exitf(code int, format string, args ...any) error {
	return exitError{code, fmt.Sprintf(format, args...)}
}

func main() {
	// Discard the libraries' logs, because they also return those errors.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	a := &app{
		in: os.Stdin, interactive: isTerminal(os.Stdin), connect: connect,
		out: newPrinter(os.Stdout, isTerminal(os.Stdout), os.Getenv),
		err: newPrinter(os.Stderr, isTerminal(os.Stderr), os.Getenv),
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process, whatever it waits for
	os.Exit(a.run(ctx, arguments(os.Args)))
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// arguments returns the arguments for cobra. kubectl asks for completions by running the plugin as
// kubectl_complete-ballast, which is translated into cobra's completion request.
func arguments(argv []string) []string {
	if strings.HasPrefix(filepath.Base(argv[0]), "kubectl_complete-") {
		return append([]string{cobra.ShellCompRequestCmd}, argv[1:]...)
	}
	return argv[1:]
}

// run runs one command line, and returns the exit code.
func (a *app) run(ctx context.Context, args []string) int {
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	cmd, err := root.ExecuteContextC(ctx)
	var coded exitError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &coded):
	case !a.argsAccepted:
		coded = exitError{exitUsage, fmt.Sprintf("%s\nSee `%s --help`.", strings.TrimSpace(err.Error()), cmd.CommandPath())}
	default:
		coded = exitError{exitFailed, explain(err)}
	}
	if coded.message != "" {
		a.err.line(bad, "error: %s", coded.message)
	}
	return coded.code
}

// explain adds a remedy to the errors that are common on a first run.
func explain(err error) string {
	switch {
	case clientcmd.IsEmptyConfig(err):
		return "no Kubernetes cluster is configured; set KUBECONFIG or --kubeconfig. `plan --offline`, `images` and `graph -f` work without one."
	case meta.IsNoMatchError(err):
		return "the server does not know clusters.ballast.dev; is this the right context, and is the CRD installed?"
	case errors.Is(err, context.Canceled):
		return "interrupted; the operator continues with any change that was already submitted"
	default:
		return err.Error()
	}
}
