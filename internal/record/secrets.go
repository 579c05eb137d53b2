package record

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Credentials is about the Secrets that the data was made with.
type Credentials struct {
	// Digest is of their values. It is too short to confirm a guess of a password.
	Digest string `json:"digest,omitempty"`
	// Pods ran when the values last changed. Before is the digest of those that they were started with.
	Pods   []types.UID `json:"pods,omitempty"`
	Before string      `json:"before,omitempty"`
	// Rotate is set from a request for new passwords until the Secrets hold them.
	Rotate bool `json:"rotate,omitempty"`
}

// Certificate is about the newest certificate in the members' Secret.
type Certificate struct {
	ID string `json:"id,omitempty"`
	// Pods were there before it, and may serve an earlier one.
	Pods []types.UID `json:"pods,omitempty"`
	// Expires is the earliest expiry of those that may be served.
	Expires time.Time `json:"expires,omitzero"`
}

// Trust is about the bundles of CAs that the pods mount: the component's own, and its dependencies'.
type Trust struct {
	// Digest is of the bundles, which have been so since At.
	Digest string    `json:"digest,omitempty"`
	At     time.Time `json:"at,omitzero"`
	// Pods were there before that, and may have read earlier ones.
	Pods []types.UID `json:"pods,omitempty"`
	// Retire is the ID of a generated CA that a person wants replaced. It is set until no pod trusts that.
	Retire string `json:"retire,omitempty"`
}
