package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
)

const (
	stormClusters, stormAddons = 1000, 3

	stormWrites = "writes by the hub's services for it"
)

// storm restarts a hub that has API priority and fairness on, under the watches of a whole
// fleet. The benchmark plays each cluster's agents: with the cluster's own identity, a
// connection for each agent, and the caches that the agents use.
var storm = workload{
	name: "storm", pennant: measureStorm, hubFlags: []string{"--enable-priority-and-fairness=true"},
	targets: []target{{figure: stormWrites, text: "none", met: atMost, bound: 0}},
}

// playedAgents watch the hub.
type playedAgents struct {
	mu        sync.Mutex
	caches    []app.Cache
	throttled atomic.Int64
}

func measureStorm(ctx context.Context, r *rig) error {
	defer slog.SetLogLoggerLevel(slog.SetLogLoggerLevel(slog.LevelError)) // Each cache would warn of the outage.
	hub, err := r.startHubGroups(ctx, 1)
	if err != nil {
		return err
	}
	clusters, agents := r.sized(stormClusters), &playedAgents{}
	if _, err := r.installBySelector(ctx, clusters, stormAddons); err != nil {
		return err
	}
	if err := each(clusters, func(i int) error { return agents.join(ctx, r.hub, clusterName(i)) }); err != nil {
		return err
	}
	if err := devfleet.Until(ctx, agents.current); err != nil {
		return err
	}
	if _, err := r.settle(ctx); err != nil {
		return err
	}

	agents.throttled.Store(0)
	start := time.Now()
	if err := r.hub.Restart(ctx); err != nil {
		return err
	}
	r.record("from the kill until the hub is ready", seconds(time.Since(start)))
	if err := hub.awaitReady(ctx); err != nil {
		return err
	}
	r.record("until its services are", seconds(time.Since(start)))
	if err := devfleet.Until(ctx, agents.current); err != nil {
		return err
	}
	r.record(fmt.Sprintf("until the %d watches of %d clusters are current", len(agents.caches), clusters), seconds(time.Since(start)))
	r.record("agents' requests that were answered with 429", number(float64(agents.throttled.Load())))
	made, err := r.settle(ctx)
	if err != nil {
		return err
	}
	r.logf("requests: %s", largestFirst(made, "%d %s"))
	r.record(stormWrites, number(float64(made.writes())))
	return r.recordPeak("the API server's memory, peak", r.hub.Process())
}

// join starts what work-apply, work-status, addon-lease and cluster-identity watch.
func (p *playedAgents) join(ctx context.Context, hub *devfleet.Server, name string) error {
	identity, err := hub.Join(ctx, name)
	if err != nil {
		return err
	}
	var agents [4]*kubeclient.Cluster
	for i := range agents {
		config := identity.Config()
		config.Dial = new(net.Dialer).DialContext // Or all would share one connection.
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return throttleCounter{next, &p.throttled} })
		if agents[i], err = kubeclient.New("hub", config); err != nil {
			return err
		}
	}
	caches := []app.Cache{informer.New(agents[2].Kube.CoordinationV1().Leases(name), informer.Options[*coordinationv1.Lease]{FieldSelector: "metadata.name=" + heartbeat.LeaseName})}
	for _, agent := range agents[:2] {
		caches = append(caches, informer.New(agent.Work.WorkV1().ManifestWorks(name), informer.Options[*workv1.ManifestWork]{}))
	}
	for _, agent := range agents[2:] {
		caches = append(caches,
			informer.New(agent.Addon.AddonV1alpha1().ManagedClusterAddOns(name), informer.Options[*addonv1alpha1.ManagedClusterAddOn]{}),
			informer.New(agent.Cluster.ClusterV1().ManagedClusters(), informer.Options[*clusterv1.ManagedCluster]{FieldSelector: "metadata.name=" + name}))
	}
	for _, cache := range caches {
		go cache.Run(ctx)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.caches = append(p.caches, caches...)
	return nil
}

func (p *playedAgents) current(context.Context) error {
	for _, cache := range p.caches {
		if err := cache.Err(); err != nil {
			return err
		}
	}
	return nil
}

type throttleCounter struct {
	next  http.RoundTripper
	count *atomic.Int64
}

func (t throttleCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		t.count.Add(1)
	}
	return response, err
}
