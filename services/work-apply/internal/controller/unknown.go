package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/hold"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

const (
	// unknownKey is the one key of the listing. No work can have this name.
	unknownKey = api.Group + "/unknown"
	// unknownDelay lets the caches of works and applied works come to agree, and merges writes.
	unknownDelay = 2 * time.Second
)

// listUnknown keeps a condition on the ManagedCluster that names what no add-on's status
// can: the works that the hub lacks, and what is amiss with plain ones.
func (c *controller) listUnknown(svc *app.Service) {
	client := svc.Hub.Cluster.ClusterV1().ManagedClusters()
	self := informer.New(client, informer.Options[*clusterv1.ManagedCluster]{
		FieldSelector: fields.OneTermEqualSelector("metadata.name", svc.ClusterName).String(),
		Trim: func(cluster *clusterv1.ManagedCluster) {
			cluster.Status = clusterv1.ManagedClusterStatus{Conditions: cluster.Status.Conditions}
		},
	})
	svc.WatchIfReachable(self)
	patch := patcher.NewFixed(client, self)
	q := app.Queue(svc, queue.Controller[string]{
		Name: "unknown-to-hub", Keys: func() []string { return []string{unknownKey} }, Timeout: hubTimeout,
		Reconcile: func(ctx context.Context, _ string) (queue.Result, error) {
			cluster, exists := self.Get("", svc.ClusterName)
			if !exists || cmp.Or(self.Err(), c.hub.works.Err(), c.appliedWorks.Err()) != nil {
				return queue.Done, nil //nolint:nilerr // A cache that is behind proves no absence.
			}
			_, err := patch.Status(ctx, cluster, func(cluster *clusterv1.ManagedCluster) {
				report.Unknown(&cluster.Status.Conditions, 0, c.unknown())
			})
			return queue.Done, err
		},
	})
	soon := func() { q.AddAfter(unknownKey, unknownDelay, telemetry.Because("works or applied works changed")) }
	self.OnChange(func(informer.Change[*clusterv1.ManagedCluster]) { soon() })
	c.hub.works.OnChange(func(informer.Change[*workv1.ManifestWork]) { soon() })
	c.appliedWorks.OnChange(func(informer.Change[*applied.Work]) { soon() })
	for _, onHealth := range []func(func(error)){self.OnHealth, c.hub.works.OnHealth, c.appliedWorks.OnHealth} {
		onHealth(func(error) { soon() })
	}
}

func (c *controller) unknown() (notes []string) {
	for _, aw := range c.appliedWorks.List() {
		name := aw.Spec.ManifestWorkName
		switch work, found := c.hub.work(name); {
		case !c.agent.Owns(aw) || aw.DeletionTimestamp != nil:
		case !found:
			notes = append(notes, fmt.Sprintf("The hub has no work %s, whose objects stay on the cluster: %s", name, report.Objects(applied.Inventory(aw))))
		case c.addOnOf(name, work.Labels) != "":
		case hold.Reason(work) != "":
			notes = append(notes, fmt.Sprintf("Work %s is held: %s", name, conditions.Get(work.Status.Conditions, workv1.WorkApplied).Message))
		case conditions.IsTrue(work.Status.Conditions, api.UnknownToHubCondition):
			notes = append(notes, fmt.Sprintf("Work %s: %s", name, conditions.Get(work.Status.Conditions, api.UnknownToHubCondition).Message))
		}
	}
	slices.Sort(notes)
	return notes
}
