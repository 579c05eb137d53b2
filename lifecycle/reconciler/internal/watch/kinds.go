package watch

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/lifecycle/reconciler/internal/reader"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// CommonNeeds returns needs for the kinds that every cluster has, and for those that the engines'
// presets add. Preparing them at startup saves the first cluster from waiting for the watches.
func CommonNeeds(p lifecycle.Planner) []plan.Need {
	needs := p.Plan(lifecycle.Desired{}, lifecycle.Observed{}).Needs
	needs = append(needs, plan.Need{Ref: objects.Node.Ref("", ""), From: plan.Cached})
	for _, e := range p.Engines {
		sample := topology.Spec{Components: []topology.Component{{Name: "sample", Engine: e.Name, Image: "sample"}}}
		// An engine may refuse so bare a spec. Its kinds are then watched when a plan needs them.
		rendered, _ := lifecycle.Planner{Engines: p.Engines}.Render("sample", "sample", lifecycle.Desired{Spec: sample})
		for _, o := range rendered {
			needs = append(needs, plan.Need{Ref: objects.KindOf(o).Ref("", ""), From: plan.Cached})
		}
	}
	return needs
}

// kindWatch is the watch on one kind.
type kindWatch struct {
	kind schema.GroupVersionKind
	// synced reports whether the first listing is in the index.
	synced func() bool
}

// syncedKind returns the watch on ref's kind, once that has delivered its first listing.
func (c *Cache) syncedKind(ctx context.Context, ref plan.Ref) (*kindWatch, error) {
	w, err := c.startKind(ctx, ref)
	if err != nil || w.synced() {
		return w, err
	}
	synced := func(context.Context) (bool, error) { return w.synced(), nil }
	if wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, syncTimeout, false, synced) != nil {
		return nil, cmp.Or(ctx.Err(), errNeverSynced)
	}
	return w, nil
}

// startKind returns the watch on ref's kind, and starts it if there is none.
func (c *Cache) startKind(ctx context.Context, ref plan.Ref) (*kindWatch, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	gvk := ref.GroupVersionKind()
	if started := c.kinds[gvk]; started != nil {
		return started, nil
	}
	w := &kindWatch{kind: gvk}
	changed := func(before, after client.Object, initial bool) { c.objectChanged(&w.kind, before, after, initial) }
	if objects.KindAt(ref) == objects.Node {
		if err := c.nodeAccess.check(ctx, c.config.Live); err != nil {
			return nil, err
		}
		changed = c.nodeChanged
	}
	informer, err := c.informers.GetInformer(ctx, reader.NewObject(c.config.Scheme, gvk), cache.BlockUntilSynced(false))
	if err != nil {
		return nil, err
	}
	registration, err := informer.AddEventHandler(onChange(changed))
	if err != nil {
		return nil, err
	}
	w.synced = registration.HasSynced
	c.kinds[gvk] = w
	return w, nil
}

// objectChanged updates the index, and wakes the cluster that the object belongs or belonged to.
// The first listing wakes none: every read waits for it, so no plan can have missed it.
func (c *Cache) objectChanged(kind *schema.GroupVersionKind, before, after client.Object, initial bool) {
	if after != nil {
		reader.EnsureKind(after, *kind) // no plan can see the object yet, so it may still be modified
	}
	c.index.replace(kind, before, after)
	if initial {
		return
	}
	for _, o := range []client.Object{before, after} {
		if o != nil && c.index.clusterOf(o).Name != "" {
			c.wake(c.index.clusterOf(o))
		}
	}
}
