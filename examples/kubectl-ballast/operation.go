package main

import (
	"bufio"
	"context"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
	"github.com/ballast-k8s/ballast/plan"
)

// operation is one change to a Cluster that the user asks for.
type operation struct {
	// what describes the operation as a verb phrase, such as "restart every member".
	what string
	edit func(*v1alpha1.Cluster)
	// request is the annotation's key, if the operation sets a request annotation.
	request string
	// destroys says which data is lost. It is empty for an operation that is not destructive in
	// itself.
	destroys string
	// failure is the warning that says that a request was carried out, and has failed.
	failure plan.Reason
}

type operationFlags struct {
	wait, dryRun, yes bool
	timeout           time.Duration
}

// operationCommand adds the flags and steps that all operations share to a command whose first
// argument is a cluster.
func (a *app) operationCommand(cmd *cobra.Command, prepare func(live snapshot, args []string) (operation, error)) *cobra.Command {
	var f operationFlags
	cmd.Flags().BoolVar(&f.wait, "wait", false, "Show progress until the cluster matches its spec")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "Stop waiting after this long, with exit code 3 (implies --wait)")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "Show what would happen, and change nothing")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "Destroy data without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.timeout < 0 {
			return exitf(exitUsage, "--timeout %s is negative", f.timeout)
		}
		s, err := a.session()
		if err != nil {
			return err
		}
		c, err := s.cluster(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		live, err := s.observe(cmd.Context(), c)
		if err != nil {
			return err
		}
		o, err := prepare(live, args[1:])
		if err != nil {
			return err
		}
		return a.submit(cmd.Context(), s, live, o, f)
	}
	return cmd
}

// preflight plans the operation without writing it, so that one that the operator would refuse is
// never submitted.
func (s *session) preflight(ctx context.Context, live snapshot, o operation) (snapshot, error) {
	if earlier, asked := live.forecast.Requests[o.request]; asked && !earlier.Answered && earlier.Refusal == "" {
		return snapshot{}, exitf(exitBlocked, "an earlier %s request is still pending, and this one would replace it; see %s", o.request, commandFor(live.owner, "why"))
	}
	edited := live.owner.DeepCopy()
	edited.Annotations = lo.Assign(edited.Annotations)
	o.edit(edited)
	after, err := s.observeEdit(ctx, live, edited)
	if err != nil {
		return snapshot{}, err
	}
	// With an invalid spec, a request would stay pending and run unexpectedly once the spec is fixed.
	if err := after.invalid(); err != nil && o.request != "" {
		return snapshot{}, exitf(exitBlocked, "%v", err)
	}
	if refusal := after.forecast.Requests[o.request].Refusal; refusal != "" {
		return snapshot{}, exitf(exitBlocked, "cannot %s: %s", o.what, refusal)
	}
	return after, nil
}

// submit checks an operation, asks for confirmation if it destroys data, writes it, and optionally
// waits for it to finish.
func (a *app) submit(ctx context.Context, s *session, live snapshot, o operation, f operationFlags) error {
	after, err := s.preflight(ctx, live, o)
	if err != nil {
		return err
	}
	p, edited := newPreview(after), after.owner
	if after.restricted {
		p.Writes, p.Blocked = nil, nil
	}
	if p.Changes, err = changesBetween(live.owner, edited); err != nil {
		return err
	}
	unchanged := len(p.Changes) == 0
	if o.request != "" {
		p.Changes = nil // the value is for the operator to read
	}
	if f.dryRun {
		return a.report(p, func() { p.print(a.out) })
	}
	if added := lo.Without(p.losses(), newPreview(live).losses()...); (len(added) > 0 || o.destroys != "") && !f.yes {
		p.print(a.err)
		if err := a.confirm(ctx, live.owner, lo.CoalesceOrEmpty(o.destroys, "This destroys data.")); err != nil {
			return err
		}
	}

	reporter := progress{app: a, cluster: edited}
	if unchanged {
		reporter.emit(event{Message: "nothing to change; it is already set to " + o.what})
	} else {
		if err := s.patch(ctx, live.owner, edited); err != nil {
			return err
		}
		reporter.emit(event{Message: "asked to " + o.what})
	}
	if isPaused(live.owner) && isPaused(edited) && !unchanged {
		a.err.line(notable, "Note: the cluster is paused, so nothing happens until you run %s", commandFor(edited, "resume"))
	}
	if err := after.invalid(); err != nil {
		a.err.line(notable, "Note: the operator does nothing until this is fixed: %v", err)
	}
	if !f.wait && f.timeout == 0 {
		return nil
	}
	return reporter.wait(ctx, s, statusOf(live), o, f.timeout)
}

// patch sends only the difference, and only to the object that the user was shown, identified by
// its UID. A precondition on the resourceVersion would fail whenever the operator had updated the
// status in the meantime.
func (s *session) patch(ctx context.Context, live, edited *v1alpha1.Cluster) error {
	base := live.DeepCopy()
	base.UID = "" // which puts the UID into the patch
	difference, err := client.MergeFrom(base).Data(edited)
	if err != nil {
		return err
	}
	return s.client.Patch(ctx, edited, client.RawPatch(types.MergePatchType, difference), client.FieldOwner("kubectl-ballast"))
}

// confirm asks the user to type the cluster's name, which is harder to do out of habit than typing
// y.
func (a *app) confirm(ctx context.Context, c *v1alpha1.Cluster, consequence string) error {
	if !a.interactive {
		return exitf(exitUsage, "%s Standard input is not a terminal, so confirm with --yes.", consequence)
	}
	a.err.line(plain, "")
	a.err.line(bad, "%s Type the cluster's name, %s, to continue:", consequence, c.Name)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.in).ReadString('\n') // the end of the input is a wrong answer too
		answer <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
	case name := <-answer:
		if name == c.Name {
			return nil
		}
	}
	return exitf(exitFailed, "not confirmed; nothing was changed")
}
