package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// componentBackups is what `backups` shows of one component.
type componentBackups struct {
	Name         string                  `json:"name"`
	Backup       *topology.BackupStatus  `json:"backup,omitempty"`
	RestoredFrom *topology.RestoreStatus `json:"restoredFrom,omitempty"`
}

type backupListing struct {
	Components []componentBackups `json:"components"`
	// Restoring has a line for each restore that is running.
	Restoring []string `json:"restoring,omitempty"`
}

func (a *app) backupsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backups [CLUSTER]", Short: "List the backups, the span that can be restored, and a restore's progress",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeArguments(nil),
		RunE: func(cmd *cobra.Command, args []string) error { return a.backups(cmd.Context(), args) },
	}
}

func (a *app) backups(ctx context.Context, args []string) error {
	s, snap, err := a.observeNamedOrOnly(ctx, args)
	if err != nil {
		return err
	}
	listing := backupListing{Components: []componentBackups{}, Restoring: s.restoreProgress(ctx, snap)}
	for _, component := range snap.owner.Status.Components {
		if component.Backup != nil || component.RestoredFrom != nil {
			listing.Components = append(listing.Components, componentBackups{component.Name, component.Backup, component.RestoredFrom})
		}
	}
	return a.report(listing, func() {
		a.out.line(plain, "%s: %s backed up or restored", subject(snap.owner), count(len(listing.Components), "component"))
		for _, line := range listing.Restoring {
			a.out.block(notable, "  ", line)
		}
		for _, component := range listing.Components {
			component.print(a.out)
		}
	})
}

func (c componentBackups) print(out printer) {
	out.section(c.Name)
	text := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	if from := c.RestoredFrom; from != nil {
		out.line(plain, "  Restored from %s of the lineage %s, up to %s", from.Backup, from.Lineage, text(from.Time.Time))
	}
	b := c.Backup
	if b == nil {
		return
	}
	out.line(plain, "  Lineage: %s", b.Lineage)
	switch {
	case b.RestorableFrom == nil || b.RestorableUntil == nil:
		out.line(notable, "  Restorable: nothing yet")
	case b.Archiving:
		out.line(plain, "  Restorable: from %s until the last archive interval", text(b.RestorableFrom.Time))
	default:
		out.line(plain, "  Restorable: from %s until %s", text(b.RestorableFrom.Time), text(b.RestorableUntil.Time))
	}
	if test := b.LastTest; test != nil {
		out.line(lo.Ternary(test.Passed, plain, bad), "  Last test: %s at %s", lo.Ternary(test.Passed, "passed", "failed"), text(test.Time.Time))
	}
	if b.Next != nil {
		out.line(plain, "  Next backup: %s", text(b.Next.Time))
	}
	rows := []row{{faint, []string{"BACKUP", "ENDED"}}}
	for _, one := range b.Backups {
		rows = append(rows, row{plain, []string{one.Name, text(one.Time.Time)}})
	}
	out.table("  ", rows)
}

// restoreProgress returns the last line that each running restore has logged.
func (s *session) restoreProgress(ctx context.Context, snap snapshot) (lines []string) {
	for _, w := range snap.next.Waits {
		if pod, container := stuckContainer(snap, w); w.Reason == plan.Restoring && pod != nil {
			log := s.lastLines(ctx, pod, container, 1)
			lines = append(lines, fmt.Sprintf("%s: %s", w.Target, cmp.Or(lo.LastOrEmpty(log.Lines), log.Error, "it has just begun")))
		}
	}
	return lines
}

func (a *app) restoreCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use: "restore CLUSTER COMPONENT", Short: "Replace a component's data with a backup, once that is seen to restore",
		Args: argumentsAsInUse, ValidArgsFunction: a.completeArguments(components),
	}
	cmd.Flags().StringVar(&to, "to", "", "latest, a time such as 2030-01-01T02:00:00Z, a backup's name, or restoreFrom for the source in the spec")
	lo.Must0(cmd.MarkFlagRequired("to"))
	return a.operationCommand(cmd, func(live snapshot, args []string) (operation, error) {
		return request{
			use: cmd.Use, key: topology.RestoreAnnotation, what: "restore", targets: components,
			destroys: "This replaces all data of %s.", before: lo.Ternary(to == "restoreFrom", "", to+"@"),
		}.operation(live, args)
	})
}

// onlyBackedUp returns the one component that has backups.
func onlyBackedUp(live snapshot) (string, error) {
	candidates := lo.Filter(live.owner.Spec.Components, func(c topology.Component, _ int) bool { return c.Backup != nil })
	if len(candidates) != 1 {
		return "", exitf(exitUsage, "name a component; %s has %d with backups", live.owner.Name, len(candidates))
	}
	return candidates[0].Name, nil
}
