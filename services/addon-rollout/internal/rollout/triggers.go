package rollout

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/libs/verdict"
)

const (
	// gather is how long the news of clusters is collected, so that one write of the
	// ledger answers many. At rest, it can wait longer.
	gather, gatherAtRest = 100 * time.Millisecond, time.Second
	// leasePoll is how often the Lease of an old addon-deploy is checked for having expired.
	leasePoll = 5 * time.Second
)

func (c *controller) follow() {
	c.rollouts.OnChange(func(change informer.Change[*v1alpha1.AddOnRollout]) {
		c.queue.Add(change.Object().Name, change.Observed())
	})
	c.approvals.OnChange(func(change informer.Change[*v1alpha1.AddOnApproval]) {
		c.queue.Add(change.Object().Name, change.Observed())
	})
	c.definitions.OnChange(func(change informer.Change[*definition]) { c.queue.Add(change.Object().Name, change.Observed()) })
	c.revisions.OnChange(func(change informer.Change[*v1alpha1.AddOnRevision]) {
		c.queue.Add(change.Object().Spec.AddOn, change.Observed())
	})
	c.ledgers.OnChange(func(change informer.Change[*v1alpha1.AddOnLedger]) { c.soon(change.Object().Name, change.Observed()) })
	c.addons.OnChange(c.addonChanged)
	c.clusters.OnChange(func(change informer.Change[*clusterv1.ManagedCluster]) {
		for _, addon := range c.addons.InNamespace(change.Object().Name) {
			c.soon(addon.Name, change.Followed())
		}
	})
	c.deployers.Leases.OnChange(func(change informer.Change[*coordinationv1.Lease]) {
		// A renewal counts too: it brings back a replica whose Lease had expired.
		if !shard.Declares(change.Object(), api.AbilityRollouts) {
			c.queue.AddAll(change.Observed())
		}
	})
	for _, watched := range c.caches {
		watched.OnHealth(func(error) {
			if !c.blind() {
				c.sighted.Store(new(time.Now()))
				c.queue.AddAll(telemetry.Because("watches restored"))
			}
		})
	}
}

// addonChanged lets the news of a failure wait for nothing.
func (c *controller) addonChanged(change informer.Change[*addOn]) {
	addon := change.Object()
	ledger, ok := c.ledgers.Get("", addon.Name)
	if ok && ledger.Spec.Stage == v1alpha1.StageRolling {
		if progress, _ := verdict.ProgressOf(addon); progress == readiness.Failed {
			c.queue.Add(addon.Name, change.Followed())
			return
		}
	}
	c.soon(addon.Name, change.Followed())
}

func (c *controller) soon(name string, cause telemetry.Cause) {
	if rollout, ok := c.rollouts.Get("", name); ok && rollout.Status.Phase == v1alpha1.PhaseComplete && !underWay(rollout) {
		c.queue.AddAfter(name, gatherAtRest, cause)
	} else if ok {
		c.queue.AddAfter(name, max(gather, c.rests.left(name)), cause)
	}
}

// underWay reports whether clusters are catching up.
func underWay(rollout *v1alpha1.AddOnRollout) bool {
	for _, wave := range rollout.Status.Waves {
		if wave.Moving > 0 {
			return true
		}
	}
	return false
}
