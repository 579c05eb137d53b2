// Demo takes a cluster through create, stop, start and delete, and prints each plan. The planner
// and the reconciler are the real ones. Kubernetes and the database are simulated, so it needs
// nothing but Go:
//
//	go run ./examples/demo            # three PostgreSQL members under Patroni
//	go run ./examples/demo FILE       # your own Cluster; - reads standard input
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/ballast-k8s/ballast/examples/internal/terminal"
)

const usage = `usage: demo [[-f] FILE]

Takes a cluster through create, stop, start and delete on a simulated Kubernetes.
FILE holds one Cluster, and any Secrets or other objects that it needs; - is standard input.
Without it, the cluster is three PostgreSQL members under Patroni.
`

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

// run returns the exit code: 1 for a bad file or a cluster that gets stuck, 2 for bad arguments.
func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	stdout, stderr = terminal.Writer{To: stdout}, terminal.Writer{To: stderr}
	flags := flag.NewFlagSet("demo", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() { fmt.Fprint(stderr, usage) }
	var files []string
	flags.Func("f", "", func(name string) error { files = append(files, name); return nil })
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	}
	if files = append(files, flags.Args()...); len(files) > 1 {
		fmt.Fprintf(stderr, "demo: give one file, not %d\n%s", len(files), usage)
		return 2
	}

	in, err := load(files, stdin)
	if err == nil {
		err = tour(in, stdout)
	}
	if err != nil {
		fmt.Fprintln(stderr, "demo:", err)
		return 1
	}
	return 0
}
