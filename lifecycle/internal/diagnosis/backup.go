package diagnosis

import (
	"fmt"

	"github.com/ballast-k8s/ballast/lifecycle/internal/remedy"
	"github.com/ballast-k8s/ballast/lifecycle/internal/snapshot"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// backups warns of archiving that is behind, and of the last backup and the last test if they have failed.
func backups(c snapshot.Component) (warnings []plan.Wait) {
	spec, found := c.Backup()
	b := c.Entry().Backups
	if !found {
		return nil
	}
	if !b.Behind.Since.IsZero() && !c.WantsStop() {
		w := plan.Wait{
			Reason: plan.ArchivingBehind, Target: c.SetRef(), Since: b.Behind.Since,
			Message: fmt.Sprintf("the log of %s does not reach the repository, and stays on the primary's volume, which is at least %d%% full", c.Name(), b.Behind.Percent),
			Remedy:  "The primary stops when that is full. Mend the repository, raise the volume's size, or set " + c.Field("backup", "maxUnarchived") + " to give up the log instead.",
		}
		if most := spec.MaxUnarchived; most != nil {
			w.Remedy = fmt.Sprintf("Mend the repository. Past %s the log is discarded, and the times until the next backup cannot be restored.", most)
		}
		warnings = append(warnings, w)
	}
	if b.Failure.Count > 0 {
		warnings = append(warnings, plan.Wait{
			Reason: plan.BackupFailed, Target: c.SetRef(), Message: "the backup of " + c.Name() + " has failed: " + b.Failure.Cause,
			Remedy: "It is tried again at growing intervals. To try now, run " + remedy.Request(c.Cluster, topology.TakeBackupAnnotation, c.Name()) + ".",
		})
	}
	if b.Test.Cause != "" {
		warnings = append(warnings, plan.Wait{
			Reason: plan.RestoreTestFailed, Target: c.SetRef(), Since: b.Test.At, Message: "the restore test of " + c.Name() + " has failed: " + b.Test.Cause,
			Remedy: fmt.Sprintf("If the backup is at fault, take a new one with %s. Then test again with %s.",
				remedy.Request(c.Cluster, topology.TakeBackupAnnotation, c.Name()), remedy.Request(c.Cluster, topology.TestRestoreAnnotation, c.Name())),
		})
	}
	return warnings
}
