package record

import "time"

// Upgrade is a request to convert the data to another major version, until the data has been converted.
type Upgrade struct {
	Request string `json:"request,omitempty"`
	Version string `json:"version,omitempty"`
	// Checked is a digest of the template and the parameters with which the check has passed.
	Checked string `json:"checked,omitempty"`
	// Primary is the member whose data is converted, and From the version of that. Kept is the replica that keeps
	// the old data. They are chosen At a time from which each commit is to wait for Kept.
	Primary string    `json:"primary,omitempty"`
	From    string    `json:"from,omitempty"`
	Kept    string    `json:"kept,omitempty"`
	At      time.Time `json:"at,omitzero"`
	// Stopping says that commits were seen to wait. Stopped says that a Job may have written the primary's volume, so that no
	// member starts until one has said what is on it.
	Stopping bool    `json:"stopping,omitempty"`
	Stopped  bool    `json:"stopped,omitempty"`
	Failure  Failure `json:"failure,omitzero"`
	// Failed says that it has been given up, with the data unchanged.
	Failed bool `json:"failed,omitempty"`
}

// WayBack is a member that stays down with the data from before an upgrade.
type WayBack struct {
	Member string `json:"member,omitempty"`
	// EngineID and Version are those of its data.
	EngineID string `json:"engineID,omitempty"`
	Version  string `json:"version,omitempty"`
	// Taken is set from a request to go back until the members have stopped.
	Taken bool `json:"taken,omitempty"`
}

// Conversion is about data that has taken the place of other data, on the same PVCs.
type Conversion struct {
	// Count is how often that has happened.
	Count int `json:"count,omitempty"`
	// Source is the only member with that data, until the others' PVCs are gone.
	Source string `json:"source,omitempty"`
	// Reset is set until the engine's state has forgotten the other data.
	Reset bool `json:"reset,omitempty"`
	// Statistics is set until they have been gathered, and Failure is about the attempts at that.
	Statistics bool    `json:"statistics,omitempty"`
	Failure    Failure `json:"failure,omitzero"`
}
