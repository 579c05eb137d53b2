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
)

// order is one change to a Cluster, on a person's word.
type order struct {
	// what completes "asked to".
	what string
	edit func(*v1alpha1.Cluster)
	// request is the annotation's key, if the order is a request.
	request string
	// destroys says what is lost. It is empty for an order that by its nature loses nothing.
	destroys string
}

type orderFlags struct {
	wait, dryRun, yes bool
	timeout           time.Duration
}

// orderCommand completes a command whose first argument is a cluster, with all that orders share.
func (a *app) orderCommand(cmd *cobra.Command, prepare func(live snapshot, args []string) (order, error)) *cobra.Command {
	var f orderFlags
	cmd.Flags().BoolVar(&f.wait, "wait", false, "Show the progress, until the cluster is as its spec asks")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "Give up waiting after this long, with exit code 3; it implies --wait")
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
		live, err := s.look(cmd.Context(), c)
		if err != nil {
			return err
		}
		o, err := prepare(live, args[1:])
		if err != nil {
			return err
		}
		return a.give(cmd.Context(), s, live, o, f)
	}
	return cmd
}

// rehearse asks the planner first, so that what the operator would refuse is never written.
func (s *session) rehearse(ctx context.Context, live snapshot, o order) (snapshot, error) {
	if earlier, asked := live.forecast.Requests[o.request]; asked && !earlier.Answered && earlier.Refusal == "" {
		return snapshot{}, exitf(exitBlocked, "an earlier %s has had no answer yet, and this one would replace it; see %s", o.request, commandFor(live.owner, "why"))
	}
	edited := live.owner.DeepCopy()
	edited.Annotations = lo.Assign(edited.Annotations)
	o.edit(edited)
	after, err := s.look(ctx, edited)
	if err != nil {
		return snapshot{}, err
	}
	// A request would lie in wait, and be carried out when the spec is mended.
	if err := after.invalid(); err != nil && o.request != "" {
		return snapshot{}, exitf(exitBlocked, "%v", err)
	}
	if refusal := after.forecast.Requests[o.request].Refusal; refusal != "" {
		return snapshot{}, exitf(exitBlocked, "cannot %s: %s", o.what, refusal)
	}
	return after, nil
}

func (a *app) give(ctx context.Context, s *session, live snapshot, o order, f orderFlags) error {
	after, err := s.rehearse(ctx, live, o)
	if err != nil {
		return err
	}
	p, edited := newPreview(after), after.owner
	if after.blind {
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

	news := progress{app: a, cluster: live.owner}
	if unchanged {
		news.tell(event{Message: "nothing to change; it is set to " + o.what + " already"})
	} else {
		if err := s.patch(ctx, live.owner, edited); err != nil {
			return err
		}
		news.tell(event{Message: "asked to " + o.what})
	}
	if isPaused(live.owner) && isPaused(edited) && !unchanged {
		a.err.line(notable, "Note: the cluster is paused, so nothing happens before %s", commandFor(edited, "resume"))
	}
	if err := after.invalid(); err != nil {
		a.err.line(notable, "Note: the operator does nothing until this is mended: %v", err)
	}
	if !f.wait && f.timeout == 0 {
		return nil
	}
	return news.follow(ctx, s, statusOf(live), o.request, f.timeout)
}

// patch sends just the difference, and only to the object that the person was shown. A guard on
// the resourceVersion would fail whenever the operator had written the status meanwhile.
func (s *session) patch(ctx context.Context, live, edited *v1alpha1.Cluster) error {
	base := live.DeepCopy()
	base.UID = "" // which puts the UID into the patch
	difference, err := client.MergeFrom(base).Data(edited)
	if err != nil {
		return err
	}
	return s.client.Patch(ctx, edited, client.RawPatch(types.MergePatchType, difference), client.FieldOwner("kubectl-ballast"))
}

// confirm has the person type the cluster's name, which a habit of typing y does not.
func (a *app) confirm(ctx context.Context, c *v1alpha1.Cluster, consequence string) error {
	if !a.interactive {
		return exitf(exitUsage, "%s There is no terminal to ask on, so confirm it with --yes.", consequence)
	}
	a.err.line(plain, "")
	a.err.line(bad, "%s Type the cluster's name, %s, to go on:", consequence, c.Name)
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
