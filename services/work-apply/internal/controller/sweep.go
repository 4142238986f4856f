package controller

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/copies"
)

// sweepCopies deletes the copies of applied works that are gone, since they may contain Secrets.
// The garbage collector misses an owner that is replaced under the same name while its watch is down.
func (c *controller) sweepCopies(svc *app.Service) {
	q := app.Queue(svc, queue.Controller[string]{Name: "copies", Reconcile: c.sweep, Keys: func() []string {
		return slices.DeleteFunc(c.copies.Secrets.Names(), func(name string) bool { return c.orphan(name) == nil })
	}})
	c.copies.Secrets.OnChange(func(change informer.Change[*corev1.Secret]) {
		if change.Added() && c.orphan(change.New.Name) != nil {
			q.Add(change.New.Name, change.Observed())
		}
	})
	c.appliedWorks.OnChange(func(change informer.Change[*applied.Work]) {
		if change.Deleted() {
			q.Add(copies.NameOf(change.Old), change.Observed())
		}
	})
}

// orphan returns a copy whose owner is not in the cache, or else nil.
func (c *controller) orphan(name string) *corev1.Secret {
	secret, exists := c.copies.Secrets.Get(c.namespace, name)
	if !exists || len(secret.OwnerReferences) == 0 {
		return nil
	}
	if aw, cached := c.appliedWorks.Get("", secret.OwnerReferences[0].Name); cached && aw.UID == secret.OwnerReferences[0].UID {
		return nil
	}
	return secret
}

func (c *controller) sweep(ctx context.Context, name string) (queue.Result, error) {
	secret := c.orphan(name)
	if secret == nil {
		return queue.Done, nil
	}
	owner := secret.OwnerReferences[0]
	aw, err := c.readAppliedWork(ctx, owner.Name)
	if apierrors.IsNotFound(err) || err == nil && aw.UID != owner.UID {
		err = c.copies.Drop(ctx, secret)
	}
	return queue.Done, err
}
