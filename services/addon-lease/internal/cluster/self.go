// Package cluster is the agent's end of the heartbeat. It follows the hub's
// record of this cluster and, in standalone mode, renews the cluster's Lease and
// reports on its API server and on work-status.
package cluster

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	clusterclient "open-cluster-management.io/api/client/cluster/clientset/versioned/typed/cluster/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
)

// heartbeatKey is the shard key of the heartbeat. No add-on can have this name.
const heartbeatKey = api.Group + "/heartbeat"

// Self is this cluster as the hub records it.
type Self struct {
	Name string

	hub    clusterclient.ManagedClusterInterface
	cache  *informer.Cache[*clusterv1.ManagedCluster]
	shard  *shard.Member
	hosted bool // The replicas' Leases are not on the managed cluster.
}

// Watch registers the cache of this cluster's ManagedCluster.
func Watch(svc *app.Service) *Self {
	s := &Self{Name: svc.ClusterName, hub: svc.Hub.Cluster.ClusterV1().ManagedClusters(), shard: svc.Shard, hosted: svc.Local != svc.Managed}
	s.cache = informer.New(s.hub, informer.Options[*clusterv1.ManagedCluster]{FieldSelector: named(s.Name)})
	svc.Watch(s.cache)
	return s
}

// Lost reports whether the hub had declared the cluster lost when we last heard.
func (s *Self) Lost() bool { return s.availability() == metav1.ConditionUnknown }

// LostNow asks the hub whether it has declared the cluster lost.
func (s *Self) LostNow(ctx context.Context) (bool, error) {
	if _, exists := s.get(); !exists && s.cache.Err() == nil {
		return false, nil
	}
	cluster, err := s.hub.Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return false, fmt.Errorf("reading cluster %s from the hub: %w", s.Name, err)
	}
	return heartbeat.Lost(cluster), nil
}

// Isolated reports whether this replica cannot renew its Lease although the API
// server is said to be up. Another replica may then have taken its add-ons.
func (s *Self) Isolated() bool {
	return !s.hosted && !s.shard.View().Active && s.availability() != metav1.ConditionFalse
}

// OnAvailability calls handle when the cluster's availability changes.
func (s *Self) OnAvailability(handle func(informer.Change[*clusterv1.ManagedCluster])) {
	s.cache.OnChange(func(change informer.Change[*clusterv1.ManagedCluster]) {
		before, after := availabilityOf(change.Old), availabilityOf(change.New)
		if before.Status != after.Status || !before.LastTransitionTime.Equal(&after.LastTransitionTime) {
			handle(change)
		}
	})
}

func (s *Self) get() (*clusterv1.ManagedCluster, bool) { return s.cache.Get("", s.Name) }

// accepted returns the cluster if the hub wants its heartbeat.
func (s *Self) accepted() (*clusterv1.ManagedCluster, bool) {
	cluster, exists := s.get()
	return cluster, exists && cluster.Spec.HubAcceptsClient
}

func (s *Self) availability() metav1.ConditionStatus {
	cluster, _ := s.get()
	return availabilityOf(cluster).Status
}

func availabilityOf(cluster *clusterv1.ManagedCluster) metav1.Condition {
	if cluster == nil {
		return metav1.Condition{}
	}
	return conditions.Get(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)
}

// controller describes a controller whose one key is this cluster. It stays with
// its last owner while the managed API server is down, to report that outage.
func (s *Self) controller(name string, reconcile func(context.Context) (queue.Result, error), forget func()) queue.Controller[string] {
	return queue.Controller[string]{
		Name:      name,
		Reconcile: func(ctx context.Context, _ string) (queue.Result, error) { return reconcile(ctx) },
		Forget:    func(string) { forget() },
		Keys:      func() []string { return []string{s.Name} },
		ShardKey:  func(string) string { return heartbeatKey },
		CarryOn:   true,
	}
}

// named selects one object, which is all that a cluster may list on the hub.
func named(name string) string { return fields.OneTermEqualSelector("metadata.name", name).String() }
