package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
)

const maxRenewTimeout = 15 * time.Second

// renewer renews the cluster's Lease on the hub.
type renewer struct {
	self    *Self
	hub     coordinationclient.LeaseInterface
	leases  *informer.Cache[*coordinationv1.Lease]
	renewed func(resumed bool)
	// pace shortens the period a little, and differently in each process, so that
	// a fleet that comes back all at once does not stay in step.
	pace float64

	renewedAt atomic.Pointer[time.Time] // Nil unless this replica is sending the heartbeat.
	latest    time.Time                 // The last renewTime that we sent or gave way to.
	resumeAt  time.Time                 // Until then, another replica is taken to be renewing.
}

// newRenewer registers the controller. It calls renewed after each renewal, and
// says whether that ended a silence.
func newRenewer(svc *app.Service, self *Self, renewed func(resumed bool)) *renewer {
	r := &renewer{self: self, hub: svc.Hub.Kube.CoordinationV1().Leases(self.Name), renewed: renewed, pace: 1 - rand.Float64()/20}
	r.leases = informer.New(r.hub, informer.Options[*coordinationv1.Lease]{Name: "the heartbeat Lease", FieldSelector: named(heartbeat.LeaseName)})
	svc.Watch(r.leases)
	q := app.Queue(svc, self.controller("heartbeat", r.reconcile, func() { r.renewedAt.Store(nil) }))
	self.cache.OnChange(func(change informer.Change[*clusterv1.ManagedCluster]) { q.Add(self.Name, change.Followed()) })
	r.leases.OnChange(func(change informer.Change[*coordinationv1.Lease]) {
		if change.Added() {
			q.Add(self.Name, change.Observed())
		}
	})
	svc.Shard.OnChange(func(_, _ shard.View) { q.Add(self.Name, telemetry.Because("replicas changed")) })
	r.leases.OnHealth(func(err error) {
		if err == nil {
			q.Add(self.Name, telemetry.Because("the hub is reachable"))
		}
	})
	return r
}

// beating reports whether the hub is hearing from this replica. Without that, to
// call the cluster available would only start a fight with the hub.
func (r *renewer) beating(cluster *clusterv1.ManagedCluster, now time.Time) bool {
	last := r.renewedAt.Load()
	return last != nil && now.Sub(*last) < 3*heartbeat.Period(cluster)
}

func (r *renewer) reconcile(ctx context.Context) (queue.Result, error) {
	cluster, accepted := r.self.accepted()
	if !accepted {
		slog.WarnContext(ctx, "sending no heartbeat: the hub has no ManagedCluster of this name with spec.hubAcceptsClient", "cluster", r.self.Name)
		return queue.Done, nil
	}
	lease, exists := r.leases.Get(cluster.Name, heartbeat.LeaseName)
	if !exists {
		slog.InfoContext(ctx, "waiting for addon-healthcheck on the hub to create the heartbeat Lease", "cluster", cluster.Name)
		return queue.Done, nil
	}
	now, period := time.Now(), heartbeat.Period(cluster)
	interval := time.Duration(r.pace * float64(period))
	if last := r.renewedAt.Load(); last != nil && now.Sub(*last) < interval {
		return queue.At(last.Add(interval)), nil
	}
	if r.superseded(lease, period, now) {
		r.renewedAt.Store(nil)
		return queue.At(r.resumeAt), nil
	}

	// One request that hangs must not use up the whole grace.
	ctx, cancel := context.WithTimeout(ctx, min(2*period, maxRenewTimeout))
	defer cancel()
	if err := r.renew(ctx, lease, now); err != nil {
		return queue.After(interval), fmt.Errorf("renewing the heartbeat Lease: %w", err)
	}
	resumed := !r.beating(cluster, now)
	r.renewedAt.Store(&now)
	r.renewed(resumed)
	return queue.At(now.Add(interval)), nil
}

// superseded reports whether we only carry on as the last owner, while a replica
// that can reach the managed API server has taken over.
func (r *renewer) superseded(lease *coordinationv1.Lease, period time.Duration, now time.Time) bool {
	if r.self.shard.View().Active {
		return false
	}
	if theirs := heartbeat.LastRenewal(lease).Claimed; theirs.After(r.latest) {
		r.latest, r.resumeAt = theirs, now.Add(2*period)
	}
	return now.Before(r.resumeAt)
}

func (r *renewer) renew(ctx context.Context, lease *coordinationv1.Lease, now time.Time) error {
	r.latest = now
	update := func(lease *coordinationv1.Lease) error {
		lease.Spec.RenewTime = &metav1.MicroTime{Time: now}
		written, err := r.hub.Update(ctx, lease, metav1.UpdateOptions{})
		if err == nil {
			r.leases.Wrote(written)
		}
		return err
	}
	if err := update(lease.DeepCopy()); !apierrors.IsConflict(err) {
		return err
	}
	// The heartbeat cannot wait for a watch that may have stalled.
	lease, err := r.hub.Get(ctx, lease.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return update(lease)
}
