// Package patroni runs PostgreSQL under Patroni 3 or 4, with Patroni's state in the Kubernetes API.
//
// Patroni elects the primary and handles failover by itself. This package configures it, and reads
// the members' roles from the annotations that Patroni writes on pods and on its ConfigMaps or
// Endpoints. It uses Patroni's REST API to confirm what the annotations say, and to request a
// switchover or a restart. It asks PostgreSQL itself which parameters are in effect.
//
// [Engine] gives the engine to a planner. [Members] reads a Patroni cluster out of objects that
// the caller manages. docs/patroni.md lists the parameters, and what an image must contain.
package patroni

import "github.com/ballast-k8s/ballast/ha"

// Options configures the engine. The zero value is the default.
type Options struct {
	_ [0]func()

	// WithoutSQL keeps the operator from logging in to PostgreSQL. Parameters then count as applied after a
	// fixed time, and nothing reports one that is ignored, a slot that would be dropped, or a password that no longer fits.
	// Nor can the passwords be rotated, except by a hook.
	WithoutSQL bool
}

// Engine returns the engine named "patroni".
func Engine(options Options) ha.Engine {
	e := ha.Engine{
		Name:     "patroni",
		Validate: validate,
		Preset:   preset,

		ValidateTemplate: validateTemplate,
		PresetChanges: []ha.PresetChange{{
			Summary: "keeps a replica that is slow to replay in its Service, runs a new replica with the cluster's version of " +
				"PostgreSQL, and keeps the primary writable while the API server is away",
			Safety: true,
		}},
		Interpret:  interpret,
		Amend:      amend,
		Probe:      prober{}.probe,
		Switchover: switchover,
		Restart:    restart,
		TLS:        tlsSupport(options),
		Upgrades:   upgrades(),
		Backups:    &ha.Backups{Script: backupScript, Archives: true},
	}
	if !options.WithoutSQL {
		e.Probe, e.Credentials, e.Checkpoint = prober{newInspector()}.probe, credentials(), checkpoint
		e.Preset = func(site ha.Site) ha.Preset {
			p := preset(site)
			p.ConfirmsSettings = !site.Component.OwnTemplate
			return p
		}
	}
	return e
}
