package record

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// Rollback is kept only under autoRollback, and only until a new revision works.
type Rollback struct {
	// Template is the pod template of the last known good revision, as JSON.
	Template []byte `json:"template,omitempty"`
	// Failed is the revision that was given up, and Cause why.
	Failed string `json:"failed,omitempty"`
	Cause  string `json:"cause,omitempty"`
	// Relapse is about a pod that has failed on the new revision, and has not proved itself since.
	Relapse Relapse `json:"relapse,omitzero"`
}

// Relapse says since when a pod has not stayed ready for long. Its own status dates only the last change.
type Relapse struct {
	Pod   types.UID `json:"pod,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// Preset says which revision of the engine's preset is rendered. The zero value is the first.
type Preset struct {
	Revision int `json:"revision,omitempty"`
	// Previous is the revision to go back to if the spec is reverted or rolled back. It is kept until a
	// template of the new revision works.
	Previous int `json:"previous,omitempty"`
	// Unedited says that the revision came with a restart, and not with an edit of the template. A spec
	// that is as it was is then no revert.
	Unedited bool `json:"unedited,omitempty"`
}

// PresetAt returns the entry for a revision. That of the first is empty, so that it needs no version 2.
func PresetAt(revision int) Preset {
	if revision <= 1 {
		return Preset{}
	}
	return Preset{Revision: revision}
}

// Current returns the revision, counted from 1.
func (p Preset) Current() int { return max(p.Revision, 1) }

// Settings is about the last change of the engine's parameters.
type Settings struct {
	Hash string    `json:"hash,omitempty"`
	At   time.Time `json:"at,omitzero"`
	// Pods ran at that time. Only they are replaced for it, so that no setting can restart a member for ever.
	Pods []types.UID `json:"pods,omitempty"`
	// Unconfirmed is set until the members of an engine that can say so have taken the parameters up.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Restarts counts the restarts in place since, the last of them at RestartedAt.
	Restarts    int32     `json:"restarts,omitempty"`
	RestartedAt time.Time `json:"restartedAt,omitzero"`
}

// Switchover is a switchover whose outcome is open, or with no To, one that failed.
type Switchover struct {
	From   string      `json:"from,omitempty"`
	To     string      `json:"to,omitempty"`
	Reason plan.Reason `json:"reason,omitempty"`
	Why    string      `json:"why,omitempty"`
	At     time.Time   `json:"at,omitzero"`
	// Failures counts the attempts to switch over from From. No other is made before NotBefore.
	Failures  int       `json:"failures,omitempty"`
	NotBefore time.Time `json:"notBefore,omitzero"`
}

// Discarded is the last promotion that was seen to leave writes behind. It began Epoch, and was seen At.
type Discarded struct {
	Epoch  int64     `json:"epoch"`
	Amount string    `json:"amount"`
	At     time.Time `json:"at"`
}

// SwitchoverRequest is a person's request to switch over from From. With no To, any member will do.
type SwitchoverRequest struct {
	Request string    `json:"request,omitempty"`
	From    string    `json:"from,omitempty"`
	To      string    `json:"to,omitempty"`
	At      time.Time `json:"at,omitzero"`
}

// Rebuild is a person's request to give a member new volumes.
type Rebuild struct {
	Request string `json:"request,omitempty"`
	Member  string `json:"member,omitempty"`
	// UIDs are those of its PVCs and its pod at the time. Their successors are never touched.
	UIDs []types.UID `json:"uids,omitempty"`
	// Unasked says that it is for a change of the spec's volumes, and is dropped if that is undone in time.
	Unasked bool `json:"unasked,omitempty"`
}

// Images are those that need no image pull check.
type Images struct {
	Names []string `json:"names,omitempty"`
	// Secrets is a hash of the pull secrets' names.
	Secrets string `json:"secrets,omitempty"`
}

// Hooks is where the hooks stand.
type Hooks struct {
	// Due are the once-only hooks that have yet to run.
	Due []topology.Event `json:"due,omitempty"`
	// Runs numbers each hook's present run, and Done lists those whose present run is over.
	Runs map[topology.Event]int `json:"runs,omitempty"`
	Done []topology.Event       `json:"done,omitempty"`
	// BeforeDelete is the spec of that hook's Job, as JSON.
	BeforeDelete []byte `json:"beforeDelete,omitempty"`
}
