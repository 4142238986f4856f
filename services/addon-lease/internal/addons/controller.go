// Package addons keeps the Available condition of a cluster's add-ons equal to
// the verdict on their Leases, unless the hub has declared the cluster lost.
package addons

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/addon-lease/internal/cluster"
	"pennant.dev/pennant/services/addon-lease/internal/leases"
	"pennant.dev/pennant/services/addon-lease/internal/verdict"
)

// lostRecheck covers a loss that the hub told us of and our cache never shows.
const lostRecheck = 30 * time.Second

type controller struct {
	policy   verdict.Policy
	self     *cluster.Self
	addons   *informer.Cache[*addonv1alpha1.ManagedClusterAddOn]
	patch    *patcher.Patcher[*addonv1alpha1.ManagedClusterAddOn]
	leases   *leases.Watcher
	queue    *queue.Queue[string]
	contest  *contest.Tracker[string]
	recorder *events.Recorder
}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	addon, exists := c.addons.Get(c.self.Name, name)
	if !exists || c.self.Lost() || c.self.Isolated() {
		return queue.Done, nil
	}
	place, ours := verdict.Locate(addon)
	namespace, followed := c.leases.Find(name, place)
	if !ours || !followed { // If it is yet to be followed, its event is on the way.
		return queue.Done, nil
	}
	v, err := c.judge(ctx, addon, namespace)
	if v.Condition == nil {
		return queue.At(v.RecheckAt), err
	}

	if yield := c.contest.Check(name, v.Condition.Reason, time.Now()); yield.Active() {
		if yield.First {
			c.recorder.Warning(addon, "StatusContested",
				"Another writer keeps overwriting the Available condition that this add-on's Lease gives. Restoring it less and less often.")
		}
		if !v.RecheckAt.IsZero() && v.RecheckAt.Before(yield.Until) {
			return queue.At(v.RecheckAt), err
		}
		return queue.At(yield.Until), err
	}
	// The hub's mark can reach us before the loss of the cluster that caused it.
	if verdict.MarkedByHub(addon) {
		if lost, lostErr := c.self.LostNow(ctx); lost || lostErr != nil {
			return queue.After(lostRecheck), errors.Join(err, lostErr)
		}
	}
	return queue.At(v.RecheckAt), errors.Join(err, c.write(ctx, addon, place, *v.Condition))
}

// judge confirms bad news with the API server before it is passed on. The
// verdict holds even with an error, which says that the attempt failed.
func (c *controller) judge(ctx context.Context, addon *addonv1alpha1.ManagedClusterAddOn, namespace *leases.Namespace) (verdict.Verdict, error) {
	reading := namespace.Read(addon.Name)
	v := c.policy.Judge(addon, reading, time.Now())
	badNews := reading.Outage.Err == nil && v.Condition != nil && v.Condition.Status != metav1.ConditionTrue
	if !badNews && !namespace.Unconfirmed() {
		return v, nil
	}
	err := namespace.Confirm(ctx, addon.Name)
	return c.policy.Judge(addon, namespace.Read(addon.Name), time.Now()), err
}

func (c *controller) write(ctx context.Context, addon *addonv1alpha1.ManagedClusterAddOn, place verdict.Place, available metav1.Condition) error {
	_, err := c.patch.Status(ctx, addon, func(addon *addonv1alpha1.ManagedClusterAddOn) {
		conditions.Set(&addon.Status.Conditions, available)
	})
	if err != nil {
		return err
	}
	c.contest.Wrote(addon.Name, available.Reason, time.Now())
	slog.InfoContext(ctx, "reported an add-on's health", "addon", addon.Name, "status", available.Status, "reason", available.Reason,
		"lease", place.Namespace+"/"+addon.Name)
	if conditions.Get(addon.Status.Conditions, available.Type).Reason == available.Reason {
		return nil
	}
	// Its deployer may yet say that it was never meant to have a Lease.
	if verdict.ModeUnset(addon) && available.Reason == addonv1alpha1.AddonAvailableReasonLeaseLeaseNotFound {
		return nil
	}
	record := c.recorder.Warning
	if available.Status == metav1.ConditionTrue {
		record = c.recorder.Normal
	}
	record(addon, "ManagedClusterAddOnStatusUpdated", fmt.Sprintf(
		"update managed cluster addon %q available condition to %q with its lease %q/%q status", addon.Name, available.Status, place.Namespace, addon.Name))
	return nil
}
