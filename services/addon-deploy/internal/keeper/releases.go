package keeper

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
)

// restoreGrace is how long a new record may wait for its add-on. A backup tool
// restores Secrets first, and the record holds the add-on's passwords.
const restoreGrace = 24 * time.Hour

// release is a record to look at.
type release struct {
	addon types.NamespacedName
	// deleted says that we saw the add-on go.
	deleted bool
}

// sweepReleases deletes the records of add-ons that are gone. They are in another
// namespace, so the garbage collector cannot.
func (k *keeper) sweepReleases(svc *app.Service) {
	addons := k.shared.AddOns
	releases := app.Queue(svc, queue.Controller[release]{
		Name: "release",
		Reconcile: func(ctx context.Context, r release) (queue.Result, error) {
			if _, ok := addons.Get(r.addon.Namespace, r.addon.Name); ok {
				return queue.Done, nil
			}
			return k.sweep(ctx, r)
		},
		Keys: func() (keys []release) {
			for _, name := range k.secrets.Names() {
				if addon, ok := store.AddOnOf(name); ok {
					keys = append(keys, release{addon: addon})
				} else if addon, ok := store.SharedWith(name); ok {
					keys = append(keys, release{addon: addon})
				}
			}
			return keys
		},
		ShardKey: func(r release) string { return r.addon.Namespace },
	})
	addons.OnChange(func(change informer.Change[*hub.AddOn]) {
		if change.Deleted() {
			releases.Add(release{types.NamespacedName{Namespace: change.Old.Namespace, Name: change.Old.Name}, !change.Listed}, change.Observed())
		}
	})
	k.secrets.OnChange(func(change informer.Change[*metadata]) {
		addon, ok := store.AddOnOf(change.Object().Name)
		switch {
		case ok && change.Added():
			releases.Add(release{addon: addon}, change.Observed())
		case ok && change.Deleted():
			// This is how a user asks for new passwords and certificates.
			k.changed(config.Ref{Namespace: addon.Namespace}, change.Observed())
		}
		// The cluster has answered in a hand-over, or something that it needs is gone.
		if addon, ok := store.SharedWith(change.Object().Name); ok && (change.Deleted() || !change.Added() && change.New.Name == store.HandoverName(addon)) {
			k.changed(config.Ref{Namespace: addon.Namespace}, change.Observed())
		}
	})
}

func (k *keeper) sweep(ctx context.Context, r release) (queue.Result, error) {
	for _, name := range []string{store.ReleaseName(r.addon), store.ValuesName(r.addon), store.HandoverName(r.addon)} {
		secret, ok := k.secrets.Get(k.namespace, name)
		if !ok {
			continue
		}
		if until := secret.CreationTimestamp.Add(restoreGrace); !r.deleted && time.Now().Before(until) {
			return queue.At(until), nil
		}
		_, err := k.hub.Addon.AddonV1alpha1().ManagedClusterAddOns(r.addon.Namespace).Get(ctx, r.addon.Name, metav1.GetOptions{})
		if err == nil {
			return queue.Done, nil
		} else if !apierrors.IsNotFound(err) {
			return queue.Done, fmt.Errorf("reading add-on %s: %w", r.addon, err)
		}
		if err := k.store.Delete(ctx, secret); err != nil {
			return queue.Done, err
		}
	}
	return queue.Done, nil
}
