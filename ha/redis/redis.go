// Package redis runs Redis 7.0 or later: one primary, its replicas, and a Sentinel beside each.
//
// Sentinel does the failovers. The members publish nothing to Kubernetes and have no access to its
// API, so the engine has no Interpret. Ballast probes the members for their roles, labels their pods,
// and tells a starting member which one was the primary last.
//
// docs/redis.md lists the parameters, what an image must contain, and what can lose a write.
package redis

import "github.com/ballast-k8s/ballast/ha"

// Options configures the engine. The zero value is the default.
type Options struct {
	_ [0]func()
}

// Engine returns the engine named "redis".
func Engine(Options) ha.Engine {
	return ha.Engine{
		Name:        "redis",
		Validate:    validate,
		Preset:      preset,
		Probe:       probe,
		Switchover:  switchover,
		TLS:         tlsSupport(),
		Credentials: credentials(),
	}
}
