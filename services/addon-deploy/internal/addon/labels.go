package addon

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
)

// label gives its bucket to what no other write has given it. Such objects are served
// all the same, but every replica has to decode them.
func (c *Controller) label(ctx context.Context, key types.NamespacedName) (err error) {
	if addon, ok := c.hub.AddOns.Get(key.Namespace, key.Name); ok {
		err = label(ctx, c.hub.PatchAddOn, addon, key.Namespace)
	}
	for _, work := range c.hub.WorksOf(key).Cached {
		err = errors.Join(err, label(ctx, c.hub.PatchWork, work, key.Namespace))
	}
	return err
}

func label[T informer.Object](ctx context.Context, patch *patcher.Patcher[T], obj T, cluster string) error {
	if shard.Labelled(obj, cluster) || obj.GetDeletionTimestamp() != nil {
		return nil
	}
	if _, err := patch.Patch(ctx, obj, func(obj T) { shard.Label(obj, cluster) }); !hub.Refused(err) {
		return err
	}
	return nil
}
