package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1alpha1 "open-cluster-management.io/api/cluster/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-rollout/internal/decide"
)

// observe reads caches only.
func (c *controller) observe(rollout *v1alpha1.AddOnRollout, ledger *v1alpha1.AddOnLedger, now time.Time) decide.Seen {
	name := rollout.Name
	seen := decide.Seen{Rollout: rollout, OldDeployers: c.deployers.Lacking(api.AbilityRollouts, now)}
	if sighted := c.sighted.Load(); sighted != nil {
		seen.Sighted = *sighted
	}
	if ledger != nil {
		seen.Ledger = &ledger.Spec
	}
	if approval, ok := c.approvals.Get("", name); ok {
		seen.Approval = &approval.Spec
	}
	for _, r := range c.revisions.ByIndex(byAddOn, name) {
		if r.DeletionTimestamp == nil {
			seen.Revisions = append(seen.Revisions, decide.Revision{Number: r.Spec.Number, Digest: r.Spec.Digest, Version: r.Spec.Version, Problem: r.Spec.Problem})
		}
	}
	slices.SortFunc(seen.Revisions, func(a, b decide.Revision) int { return cmp.Compare(a.Number, b.Number) })

	cma, defined := c.definitions.Get("", name)
	if defined {
		seen.Refusal, seen.Paused = refusalOf(cma, c.besideStock), cma.Annotations[api.PausedAnnotation] == "true"
	}
	for _, addon := range c.addons.ByIndex(byAddOn, name) {
		cluster, _ := c.clusters.Get("", addon.Namespace)
		seen.Clusters = append(seen.Clusters, clusterOf(addon, cluster, cma, seen.Ledger, now))
	}
	slices.SortFunc(seen.Clusters, func(a, b decide.Cluster) int { return cmp.Compare(a.Name, b.Name) })
	return seen
}

func refusalOf(cma *definition, besideStock bool) *decide.Cause {
	if besideStock && cma.Annotations[api.ManagedAnnotation] != "true" {
		return &decide.Cause{Reason: v1alpha1.ReasonAddOnNotManaged, Message: fmt.Sprintf(
			"Pennant does not deploy this add-on, so it cannot pace it: annotate its ClusterManagementAddOn with %s=true", api.ManagedAnnotation)}
	}
	for _, placement := range cma.Spec.InstallStrategy.Placements {
		if strategy := placement.RolloutStrategy.Type; strategy != "" && strategy != clusterv1alpha1.All {
			return &decide.Cause{Reason: v1alpha1.ReasonStrategyUnsupported, Message: fmt.Sprintf(
				"placement %s/%s has the rollout strategy %s, and only one thing can pace an add-on, so no change is delivered: "+
					"set the strategy to All, or delete this AddOnRollout", placement.Namespace, placement.Name, strategy)}
		}
	}
	return nil
}

// clusterOf takes an add-on's verdict. cluster, cma and ledger are nil if they do not exist.
func clusterOf(addon *addOn, cluster *clusterv1.ManagedCluster, cma *definition, ledger *v1alpha1.Ledger, now time.Time) decide.Cluster {
	v, revision := verdict.OfAddOn(addon, cluster, now), verdict.RevisionOf(addon.Status.Conditions)
	c := decide.Cluster{
		Name: addon.Namespace, Key: v1alpha1.LedgerKey(addon),
		Installed: addon.CreationTimestamp.Time, Leaving: addon.DeletionTimestamp != nil || cma == nil || cma.DeletionTimestamp != nil,
		Paced: revision.Paced, Revision: revision.Number, Health: v.Health, Progress: v.Progress, Refused: verdict.Fault(addon) != nil,
		Cause: decide.Cause{Reason: v.Reason, Message: v.Message}, Since: v.Since,
	}
	if _, why := verdict.ProgressOf(addon); v.Progress == readiness.UnderWay {
		c.Cause = decide.Cause{Reason: why.Reason, Message: why.Message}
	}
	// Only an add-on that has dependencies can stop its deadline so. Beside stock, Progressing is not ours.
	for _, kind := range []string{addonv1alpha1.ManagedClusterAddOnConditionProgressing, api.DependenciesCondition} {
		waits := conditions.Get(addon.Status.Conditions, kind).Reason == api.ReasonAwaitingDependency
		c.Blocked = c.Blocked || waits && cma != nil && cma.Annotations[api.DependsOnAnnotation] != ""
	}
	switch held := conditions.Get(addon.Status.Conditions, api.HeldCondition).Reason; {
	case addon.Annotations[api.PausedAnnotation] == "true", cma != nil && cma.Annotations[api.PausedAnnotation] == "true":
		c.Absence = v1alpha1.ReasonClusterPaused
	case cluster == nil, cluster.DeletionTimestamp != nil, verdict.OfCluster(cluster).Problem(), v.Reason == api.ReasonHostingClusterUnavailable:
		c.Absence = v1alpha1.ReasonClusterOffline
	case (held == api.ReasonHubBehind || held == api.ReasonClusterVersionKept) && ledger != nil && revision.Number == ledger.Target:
		// It proves nothing about the target. A later revision is still offered to it.
		c.Absence = v1alpha1.ReasonClusterHolding
	}
	if cluster != nil {
		c.Labels = cluster.Labels
	}
	return c
}
