package cluster

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
)

const (
	reporterName = "cluster-status"

	// troubleProbe is the time between probes while the API server is in doubt.
	troubleProbe = 2 * time.Second
	// idleProbe only catches an upgrade that broke no connection. Renewing this
	// replica's Lease already shows, every few seconds, that the server works.
	idleProbe = 10 * time.Minute
	// hostedProbe is for a server that holds no Lease of ours.
	hostedProbe = time.Minute
)

// reporter writes the cluster's status: availability, version, and whether the work agents run.
type reporter struct {
	self       *Self
	namespace  string
	server     rest.Interface
	workStatus *shard.Roster
	workApply  *shard.Roster
	renewer    *renewer
	patch      *patcher.Patcher[*clusterv1.ManagedCluster]
	queue      *queue.Queue[string]
	contest    *contest.Tracker[string]
	recorder   *events.Recorder

	suspicious atomic.Bool // Something hints that the last probe no longer holds.
	seen       observations
}

// Setup registers the controllers that send the heartbeat and report on the cluster.
func Setup(svc *app.Service, self *Self, recorder *events.Recorder) {
	roster := func(service string) *shard.Roster {
		return shard.NewRoster(svc.Local.Kube.CoordinationV1().Leases(svc.Namespace), shard.Group{Service: service, Cluster: self.Name})
	}
	r := &reporter{
		self:       self,
		namespace:  svc.Namespace,
		server:     svc.Managed.Kube.Discovery().RESTClient(),
		workStatus: roster("work-status"),
		workApply:  roster("work-apply"),
		patch:      patcher.NewFixed(self.hub, self.cache),
		contest:    contest.New[string](reporterName),
		recorder:   recorder,
	}
	r.queue = app.Queue(svc, self.controller(reporterName, r.reconcile, func() { r.seen = observations{} }))
	r.renewer = newRenewer(svc, self, func(resumed bool) {
		if resumed {
			r.contest.Forget(self.Name) // The hub had a reason to overwrite us.
		}
		r.queue.Add(self.Name, telemetry.Because("heartbeat"))
	})

	self.cache.OnChange(func(change informer.Change[*clusterv1.ManagedCluster]) {
		if !change.Deleted() && heartbeat.Lost(change.New) {
			r.suspicious.Store(true)
		}
		r.queue.Add(self.Name, change.Followed())
	})
	for _, agent := range []*shard.Roster{r.workStatus, r.workApply} {
		svc.WatchIfReachable(agent.Leases)
		agent.Leases.OnChange(func(change informer.Change[*coordinationv1.Lease]) { r.queue.Add(self.Name, change.Observed()) })
		agent.Leases.OnHealth(func(error) { r.suspect("a watch broke or came back") })
	}
	svc.Shard.OnChange(func(before, after shard.View) {
		if before.Active != after.Active {
			r.suspect("this replica's Lease lapsed or came back")
		}
	})
}

func (r *reporter) suspect(why string) {
	r.suspicious.Store(true)
	r.queue.Add(r.self.Name, telemetry.Because(why))
}

func (r *reporter) reconcile(ctx context.Context) (queue.Result, error) {
	if _, accepted := r.self.accepted(); !accepted {
		r.seen = observations{}
		return queue.Done, nil
	}
	nextLook := r.observe(ctx)
	cluster, accepted := r.self.accepted() // A probe can take seconds.
	now := time.Now()
	if !accepted || !r.renewer.beating(cluster, now) {
		return queue.At(nextLook), nil
	}
	status, recheckAt := r.seen.apply(cluster.Status, r.namespace, now)
	value := summary(status)
	if value == summary(cluster.Status) {
		return queue.At(earliest(nextLook, recheckAt)), nil
	}
	if yield := r.contest.Check(cluster.Name, value, now); yield.Active() {
		if yield.First {
			r.recorder.Warning(cluster, "StatusContested",
				"Another writer keeps overwriting the status that this cluster reports. Restoring it less and less often.")
		}
		return queue.At(earliest(nextLook, recheckAt, yield.Until)), nil
	}
	written, err := r.patch.Status(ctx, cluster, func(cluster *clusterv1.ManagedCluster) { cluster.Status = status })
	if err == nil {
		r.contest.Wrote(cluster.Name, value, now)
		r.announce(ctx, cluster, written)
	}
	return queue.At(earliest(nextLook, recheckAt)), err
}

// observe brings r.seen up to date, and returns when it will next need that.
func (r *reporter) observe(ctx context.Context) time.Time {
	blind := r.workStatus.Leases.Err() != nil || r.workApply.Leases.Err() != nil || !r.self.shard.View().Active
	if r.suspicious.Swap(false) || !time.Now().Before(r.nextProbe(blind)) {
		r.seen.probed(runProbe(ctx, r.server))
	}
	now, next := time.Now(), r.nextProbe(blind)
	for seen, roster := range map[*agent]*shard.Roster{&r.seen.workStatus: r.workStatus, &r.seen.workApply: r.workApply} {
		liveUntil := roster.LiveUntil()
		if seen.lookedFor(now.Before(liveUntil), blind, now); seen.live {
			next = earliest(next, liveUntil)
		}
	}
	return next
}

func (r *reporter) nextProbe(blind bool) time.Time {
	switch last := r.seen.probe; {
	case blind || !last.ok():
		return last.at.Add(troubleProbe)
	case r.self.hosted || last.version == "":
		return last.at.Add(hostedProbe)
	default:
		return last.at.Add(idleProbe)
	}
}

// announce logs and records each of our conditions whose status a write changed.
func (r *reporter) announce(ctx context.Context, before, after *clusterv1.ManagedCluster) {
	for _, t := range transitions(before.Status, after.Status) {
		slog.InfoContext(ctx, "reported on the cluster", "condition", t.Type, "status", t.Status, "message", t.Message)
		if t.Status == metav1.ConditionTrue {
			r.recorder.Normal(after, t.event, t.Message)
		} else {
			r.recorder.Warning(after, t.event, t.Message)
		}
	}
}

// earliest returns the first of the times that is not zero.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
