// Package pgbouncer runs PgBouncer 1.18 or later in front of the PostgreSQL that it depends on.
//
// It admits every user of the database, with the password that the database has. Around a switchover or a restart in place,
// it makes its clients wait, so that they get no error.
//
// docs/pgbouncer.md lists the parameters, what an image must contain, and what a client can still notice.
package pgbouncer

import "github.com/ballast-k8s/ballast/ha"

// Options configures the engine. The zero value is the default.
type Options struct {
	_ [0]func()
}

// Engine returns the engine named "pgbouncer".
func Engine(Options) ha.Engine {
	return ha.Engine{
		Name:        "pgbouncer",
		Validate:    validate,
		Preset:      preset,
		TLS:         &ha.TLS{Steps: []ha.TLSMode{ha.TLSOffered, ha.TLSRequired}, Served: served, Reload: reload},
		Credentials: &ha.Credentials{},
		Proxy:       &ha.Proxy{Prepare: prepare, Hold: hold, Release: release},
	}
}
