package watch

import (
	"context"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// runInformers starts a controller-runtime cache that has no informer yet. It runs until stop is
// called or ctx ends.
func runInformers(ctx context.Context, config Config, o cache.Options) (_ cache.Cache, stop func(), _ error) {
	o.HTTPClient, o.Scheme, o.Mapper = config.HTTPClient, config.Scheme, config.Mapper
	if o.DefaultTransform == nil {
		o.DefaultTransform = cache.TransformStripManagedFields()
	}
	c, err := cache.New(config.REST, o)
	if err != nil {
		return nil, nil, err
	}
	ctx, stop = context.WithCancel(ctx)
	go func() {
		if err := c.Start(ctx); err != nil {
			log.FromContext(ctx).Error(err, "The watches have stopped")
		}
	}()
	if !c.WaitForCacheSync(ctx) {
		stop()
		return nil, nil, context.Cause(ctx)
	}
	return c, stop, nil
}

// onChange calls changed with a nil before for a new object, and a nil after for a deleted one.
// Initial is true for the objects of the first listing.
func onChange(changed func(before, after client.Object, initial bool)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(added any, initial bool) { changed(nil, added.(client.Object), initial) },
		UpdateFunc: func(before, after any) { changed(before.(client.Object), after.(client.Object), false) },
		DeleteFunc: func(deleted any) {
			if unknown, ok := deleted.(toolscache.DeletedFinalStateUnknown); ok {
				deleted = unknown.Obj
			}
			if o, ok := deleted.(client.Object); ok {
				changed(o, nil, false)
			}
		},
	}
}
