// Package pulse is the hub's end of the heartbeat. It creates each cluster's
// Lease, declares a cluster lost when renewals stop, and reports a skewed clock.
// Silence is timed on the hub's clock, and only while the hub is listening.
package pulse

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	clusterclient "open-cluster-management.io/api/client/cluster/clientset/versioned/typed/cluster/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/addon-healthcheck/internal/fleet"
)

const controllerName = "heartbeat"

type controller struct {
	*fleet.Fleet
	hub        coordinationclient.LeasesGetter
	live       clusterclient.ManagedClusterInterface
	leases     *informer.Cache[*coordinationv1.Lease]
	patchLease *patcher.Patcher[*coordinationv1.Lease]
	log        *logbook
	queue      *queue.Queue[string]
	contest    *contest.Tracker[string]
	recorder   *events.Recorder
}

// Setup registers the controller.
func Setup(svc *app.Service, f *fleet.Fleet, recorder *events.Recorder) {
	hub := svc.Hub.Kube.CoordinationV1()
	c := &controller{Fleet: f, hub: hub, live: svc.Hub.Cluster.ClusterV1().ManagedClusters(), log: newLogbook(), contest: contest.New[string](controllerName), recorder: recorder}
	c.leases = informer.New(hub.Leases(metav1.NamespaceAll), informer.Options[*coordinationv1.Lease]{
		Name:              "heartbeat Leases",
		FieldSelector:     fields.OneTermEqualSelector("metadata.name", heartbeat.LeaseName).String(),
		Trim:              func(lease *coordinationv1.Lease) { lease.Labels, lease.Annotations = nil, nil },
		KeepManagedFields: true,
	})
	c.patchLease = patcher.New(hub.Leases, c.leases)
	svc.Watch(c.leases)

	c.queue = app.Queue(svc, queue.Controller[string]{Name: controllerName, Reconcile: c.reconcile, Keys: f.Clusters.Names})
	f.Clusters.OnChange(c.clusterChanged)
	c.leases.OnChange(c.leaseChanged)
	c.leases.OnHealth(func(err error) { c.log.listening(err == nil, time.Now()) })
	svc.Shard.Roster.Leases.OnChange(func(change informer.Change[*coordinationv1.Lease]) {
		if !change.Deleted() && change.New.Name == svc.ID {
			c.log.tick(time.Now())
		}
	})
}

func (c *controller) clusterChanged(change informer.Change[*clusterv1.ManagedCluster]) {
	name := change.Object().Name
	switch {
	case change.Deleted():
		c.log.forget(name)
		return
	case change.Added(), change.New.Spec.HubAcceptsClient && !change.Old.Spec.HubAcceptsClient,
		heartbeat.Period(change.New) != heartbeat.Period(change.Old):
		// The cluster has yet to hear of its new terms.
		c.log.restart(name, time.Now())
	}
	c.queue.Add(name, change.Followed())
}

func (c *controller) leaseChanged(change informer.Change[*coordinationv1.Lease]) {
	cluster := change.Object().Namespace
	if !change.Deleted() {
		renewal := heartbeat.LastRenewal(change.New)
		if c.log.heard(cluster, renewal, !change.Added(), time.Now()) {
			c.contest.Forget(cluster)
		}
	} else if _, exists := c.Clusters.Get("", cluster); !exists {
		c.log.forget(cluster)
	}
	c.queue.Add(cluster, change.Observed())
}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	cluster, exists := c.Clusters.Get("", name)
	if !exists {
		return queue.Done, nil
	}
	v := c.judge(cluster)
	if v.lost {
		if yield := c.contest.Check(name, silent.Reason, time.Now()); yield.Active() {
			if yield.First {
				c.recorder.Warning(cluster, "StatusContested",
					"Another writer keeps calling this cluster available although its heartbeat has stopped. Marking it less and less often.")
			}
			return queue.At(yield.Until), nil
		}
		if err := c.reread(ctx, name); err != nil {
			return queue.Done, err
		}
		v = c.judge(cluster)
	}
	err := c.report(ctx, cluster, v)
	if v.createLease {
		err = errors.Join(err, c.createLease(ctx, name))
	}
	return queue.At(v.recheckAt), err
}

func (c *controller) judge(cluster *clusterv1.ManagedCluster) verdict {
	now := time.Now()
	e := c.log.evidence(cluster.Name, heartbeat.Grace(cluster), now)
	_, e.hasLease = c.leases.Get(cluster.Name, heartbeat.LeaseName)
	return judge(cluster, e, now)
}

// reread asks the hub for the Lease itself: a watch that has stalled sounds just
// like a fleet that has gone silent.
func (c *controller) reread(ctx context.Context, cluster string) error {
	lease, err := c.hub.Leases(cluster).Get(ctx, heartbeat.LeaseName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("confirming that cluster %s is silent: %w", cluster, err)
	}
	c.log.heard(cluster, heartbeat.LastRenewal(lease), false, time.Now())
	return nil
}

func (c *controller) report(ctx context.Context, cluster *clusterv1.ManagedCluster, v verdict) error {
	_, err := c.PatchCluster.Status(ctx, cluster, func(cluster *clusterv1.ManagedCluster) {
		if v.lost {
			conditions.Set(&cluster.Status.Conditions, silent)
		}
		if v.clock != nil {
			conditions.Set(&cluster.Status.Conditions, *v.clock)
		}
	})
	if err != nil || !v.lost {
		return err
	}
	c.contest.Wrote(cluster.Name, silent.Reason, time.Now())
	slog.WarnContext(ctx, "a cluster is lost", "cluster", cluster.Name, "grace", heartbeat.Grace(cluster).String())
	c.recorder.Warning(cluster, "AvailableUnknown",
		fmt.Sprintf("Cluster %s has not renewed its Lease for %s, so its state is unknown.", cluster.Name, heartbeat.Grace(cluster)))
	return nil
}

func (c *controller) createLease(ctx context.Context, cluster string) error {
	// When a cluster leaves, the deletion of its Lease can overtake its own.
	if _, err := c.live.Get(ctx, cluster, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("confirming that cluster %s exists: %w", cluster, err)
	}
	_, err := c.patchLease.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cluster,
			Name:      heartbeat.LeaseName,
			Labels:    map[string]string{clusterv1.ClusterNameLabelKey: cluster},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: new(heartbeat.LeaseName), RenewTime: new(metav1.NowMicro())},
	})
	return err
}
