// Package etcd is an engine for etcd 3.4 and later. A new member starts as a learner and is
// promoted once it has caught up. A member that leaves is removed from etcd's member list before it
// stops.
//
// The engine uses etcd's HTTP gateway, so it needs no client library.
package etcd

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
)

// The ports on which a member listens.
const (
	ClientPort = 2379
	PeerPort   = 2380
)

// Engine returns the engine named "etcd".
func Engine() ha.Engine {
	return ha.Engine{
		Name:       "etcd",
		Validate:   validate,
		Preset:     preset,
		Interpret:  interpret,
		Probe:      probe,
		Switchover: switchover,
		Admit:      admit,
		Join:       join,
		Leave:      leave,
	}
}

func validate(site ha.Site, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	if site.Component.Storage == nil {
		errs = append(errs, field.Required(at.Child("storage"), "a member that restarts without its log cannot rejoin"))
	}
	if len(site.Component.Parameters) > 0 {
		errs = append(errs, field.Forbidden(at.Child("parameters"), "this engine has none"))
	}
	return errs
}
