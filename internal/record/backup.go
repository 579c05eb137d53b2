package record

import (
	"slices"
	"time"
)

// Backups is what is known of a component's backups.
type Backups struct {
	// Runs numbers the present Job. Any Job with another number is spent, so raising it abandons one.
	Runs int `json:"runs,omitempty"`

	// Lineage names the one folder that the component may write, in the repository that has the digest Repository.
	Lineage    string `json:"lineage,omitempty"`
	Repository string `json:"repository,omitempty"`
	// Earlier are the lineages that this owner has written there before.
	Earlier []string `json:"earlier,omitempty"`

	// List has the lineage's newest backups. From and Until bound the span that is confirmed to be restorable.
	List  []Backup  `json:"list,omitempty"`
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`

	// Full and Incremental are when the last of each kind began. Fulls counts all that the lineage has had.
	Full        time.Time `json:"full,omitzero"`
	Incremental time.Time `json:"incremental,omitzero"`
	Fulls       int32     `json:"fulls,omitempty"`
	// Asked is the request for a backup that has yet to be taken.
	Asked   string  `json:"asked,omitempty"`
	Failure Failure `json:"failure,omitzero"`

	// Epoch is the primary's when the archive was last found whole. Unchecked says that it has been behind since.
	Epoch     int64  `json:"epoch,omitempty"`
	Unchecked bool   `json:"unchecked,omitempty"`
	Behind    Behind `json:"behind,omitzero"`

	Test Test `json:"test,omitzero"`

	// Delete is the spec of the Job that deletes the backups, as JSON. It is kept under the policy WipeOut.
	Delete []byte `json:"delete,omitempty"`
}

// Backup is one in the repository.
type Backup struct {
	Name  string    `json:"name"`
	Ended time.Time `json:"ended"`
}

// Failure is about the Jobs that have failed in a row. The last of them ended At.
type Failure struct {
	Count int       `json:"count,omitempty"`
	At    time.Time `json:"at,omitzero"`
	Cause string    `json:"cause,omitempty"`
	// Spec is a digest of what that Job was to do. Another is tried at once.
	Spec string `json:"spec,omitempty"`
}

// Behind is set while archiving fails or lags.
type Behind struct {
	Since time.Time `json:"since,omitzero"`
	// Percent is how full the volume is, in steps of ten.
	Percent int64 `json:"percent,omitempty"`
}

// Test is about the last restore test, which began At. It has passed if it has no Cause.
type Test struct {
	At    time.Time `json:"at,omitzero"`
	Cause string    `json:"cause,omitempty"`
	// Asked is the request for one that has yet to run.
	Asked string `json:"asked,omitempty"`
}

// Lineages returns all that this owner has written in the repository.
func (b Backups) Lineages() []string {
	if b.Lineage == "" {
		return slices.Clone(b.Earlier)
	}
	return append(slices.Clone(b.Earlier), b.Lineage)
}

// Closed returns the entry with its lineage ended, for data that does not continue it.
func (b Backups) Closed() Backups {
	if b.Repository == "" {
		return b
	}
	return Backups{Runs: b.Runs + 1, Repository: b.Repository, Earlier: b.Lineages(), Delete: b.Delete}
}

// Restore is a restore that is under way.
type Restore struct {
	// Request is set for a restore in place. Own says that it is from the component's own backups: to Time, to
	// Backup, or else to the latest state.
	Request string `json:"request,omitempty"`
	Own     bool   `json:"own,omitempty"`
	Time    string `json:"time,omitempty"`
	Backup  string `json:"backup,omitempty"`
	// Lineage is the one that such a request is pinned to, once that is known.
	Lineage string `json:"lineage,omitempty"`
	// Tried is the digest of a source that has been restored on a scratch volume.
	Tried string `json:"tried,omitempty"`
	// Discarded is the point of no return: the old data is being deleted, or has been.
	Discarded bool `json:"discarded,omitempty"`

	// Source is the digest of the one that is being written to the members' volumes. Members of them have it.
	Source  string  `json:"source,omitempty"`
	Members int32   `json:"members,omitempty"`
	Failure Failure `json:"failure,omitzero"`
}

// Restored says what the data began with.
type Restored struct {
	Lineage string    `json:"lineage,omitempty"`
	Backup  string    `json:"backup,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	// None says that there was no backup, and that the spec allowed an empty start.
	None bool `json:"none,omitempty"`
}
