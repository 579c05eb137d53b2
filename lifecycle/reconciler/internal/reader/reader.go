// Package reader reads a cluster's objects by the references that a planner uses.
//
// A planner has no client and no scheme, so it names what it needs by [plan.Ref]: either one object,
// or all objects of a kind that carry the cluster's label. A [Reader] answers both questions. [Client]
// does so through any controller-runtime client, and package watch does so from its own watches.
//
// Nothing is copied. An object that a Reader returns may belong to a cache, so never modify one.
package reader

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ballast-k8s/ballast/plan"
)

// Reader reads objects on behalf of the cluster of an owner.
type Reader interface {
	// Get returns nil if the object does not exist.
	Get(ctx context.Context, ref plan.Ref, owner types.NamespacedName) (plan.Object, error)
	// List returns the objects of a kind that have the cluster's label. A kind that the API server
	// does not serve has none.
	List(ctx context.Context, kind plan.Ref, owner types.NamespacedName) ([]plan.Object, error)
}

// Cache is a Reader that may lag behind the API server.
type Cache interface {
	Reader
	// Prepare starts all the watches that the needs require, so that they sync in parallel.
	Prepare(ctx context.Context, needs []plan.Need)
	// Behind reports whether the write that gave an object this resource version has certainly not
	// arrived yet. A cache that cannot tell says no.
	Behind(ref plan.Ref, version string) bool
	// KeepOnly stops watching single objects for a cluster, except for those that it has just read.
	KeepOnly(cluster types.NamespacedName, read map[plan.Ref]plan.Source)
}
