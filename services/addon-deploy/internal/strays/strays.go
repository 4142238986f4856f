// Package strays mends the label of an add-on or a work that names another cluster's
// bucket, as a copied object's does. Its own replica cannot see it until then, so the
// replica that receives it does this.
package strays

import (
	"context"

	"k8s.io/client-go/tools/cache"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
)

// Setup registers the controllers with svc.
func Setup(svc *app.Service, h *hub.Hub) {
	mend(svc, "stray-addons", h.AddOns, h.PatchAddOn, (*hub.AddOn).GetNamespace)
	mend(svc, "stray-works", h.Works, h.PatchWork, hub.ClusterOfWork)
}

func mend[T informer.Object](svc *app.Service, name string, objects *informer.Cache[T], patch *patcher.Patcher[T], clusterOf func(T) string) {
	stray := func(key cache.ObjectName) (T, bool) {
		obj, ok := objects.Get(key.Namespace, key.Name)
		return obj, ok && shard.Stray(obj, clusterOf(obj))
	}
	q := app.Queue(svc, queue.Controller[cache.ObjectName]{
		Name: name,
		Keys: objects.Keys,
		Assigned: func(view shard.View, key cache.ObjectName) bool {
			obj, ok := stray(key)
			return ok && view.Receives(obj, clusterOf(obj))
		},
		Reconcile: func(ctx context.Context, key cache.ObjectName) (_ queue.Result, err error) {
			if obj, ok := stray(key); ok {
				_, err = patch.Patch(ctx, obj, func(obj T) { shard.Label(obj, clusterOf(obj)) })
			}
			return queue.Done, err
		},
	})
	objects.OnChange(func(change informer.Change[T]) { q.Add(cache.MetaObjectToName(change.Object()), change.Observed()) })
}
