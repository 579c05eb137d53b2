package ha

import (
	"cmp"
	"context"
	"slices"

	"github.com/ballast-k8s/ballast/plan"
)

// Credentials is how an engine's passwords change: the one in the credentials Secret, and Preset.InternalKeys.
//
// Ballast first stores the next passwords beside the current ones. It calls Set until Accepts says yes, makes them
// current, restarts the members, and only then forgets the previous ones. The zero value is for members that take
// their passwords from the Secrets when they start, and keep them nowhere else.
type Credentials struct {
	_ [0]func()

	// Check says what is wrong with a password that a user has chosen, as in "is shorter than 8 characters", or
	// returns "". It must be pure, and must not quote the password.
	Check func(password string) string

	// Accepts reports whether a member accepts the newest of each of Conn.Rotation.
	Accepts func(ctx context.Context, c Conn, member string) (bool, error)
	// Set makes call.Member accept them. It must be safe to repeat.
	Set func(ctx context.Context, c Conn, call plan.Call) error
	// Replicated means that the passwords are a part of the data, so that Set is called on the primary alone.
	Replicated bool
}

// Password is the values that one key of a Secret has during a rotation. Any of them may be the one that works.
type Password struct {
	_ [0]struct{}

	// Next is set until the system is seen to accept it, and Previous from then until every member has restarted.
	Next, Current, Previous string
}

// Newest returns the value that the system is to accept.
func (p Password) Newest() string { return cmp.Or(p.Next, p.Current) }

// Passwords returns the values to try for one key of the credentials Secret or of the internal one. Outside
// a rotation there is just one.
func (c Conn) Passwords(ctx context.Context, secret, key string) ([]string, error) {
	if p, rotating := c.Rotation[key]; rotating {
		return slices.DeleteFunc([]string{p.Current, p.Next, p.Previous}, func(value string) bool { return value == "" }), nil
	}
	value, err := c.Secret(ctx, secret, key)
	return []string{value}, err
}
