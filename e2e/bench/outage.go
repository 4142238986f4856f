package main

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

const (
	outageClusters = 1000
	outageLost     = 200
	outageAddons   = 5
	clusterLost    = "ManagedClusterLeaseUpdateStopped"

	allMarked    = "1,000 add-ons of 200 lost clusters marked"
	markRequests = "requests on each add-on"
)

// outage is a healthy fleet of which a fifth turns Unknown at once.
var outage = workload{
	name: "outage", pennant: measureOutage, stock: measureOutage, floor: measureOutageFloor,
	targets: []target{
		{figure: allMarked, text: "5x faster than stock", met: atMost, bound: 1.0 / 5, relative: true, peer: byStock},
		{figure: markRequests, text: "1", met: atMost, bound: 1},
	},
}

func outageAddon(i int) string { return fmt.Sprint("addon", i+1) }

// createHealthy makes Available clusters with Available add-ons. The clusters are
// not accepted, so that nobody waits for their heartbeats.
func (r *rig) createHealthy(ctx context.Context, clusters, addons int) error {
	return each(clusters, func(i int) error {
		if err := r.createCluster(ctx, clusterName(i), false); err != nil {
			return err
		}
		for a := range addons {
			if err := r.createAddon(ctx, clusterName(i), outageAddon(a)); err != nil {
				return err
			}
			if err := r.setAddon(ctx, clusterName(i), outageAddon(a), metav1.ConditionTrue, leaseRenewed); err != nil {
				return err
			}
		}
		return r.setCluster(ctx, clusterName(i), metav1.ConditionTrue, "ManagedClusterAvailable")
	})
}

func measureOutage(ctx context.Context, r *rig) error {
	clusters := r.sized(outageClusters)
	if err := r.createHealthy(ctx, clusters, outageAddons); err != nil {
		return err
	}
	controller, err := r.startHealthCheck(ctx)
	if err != nil {
		return err
	}
	if err := r.awaitLabels(ctx, outageAddon(outageAddons-1), clusters); err != nil {
		return err
	}
	if err := r.loseClusters(ctx, func(string) error { return nil }); err != nil {
		return err
	}
	return r.recordPeak("controller's memory, peak", controller)
}

// measureOutageFloor has only the clusters that it loses: it reads no others.
func measureOutageFloor(ctx context.Context, r *rig) error {
	if err := r.createHealthy(ctx, r.sized(outageLost), outageAddons); err != nil {
		return err
	}
	return r.loseClusters(ctx, func(cluster string) error {
		for a := range outageAddons {
			if err := r.setAddon(ctx, cluster, outageAddon(a), metav1.ConditionUnknown, clusterLost); err != nil {
				return err
			}
		}
		return nil
	})
}

// awaitLabels waits until the controller has been through the fleet, which it
// shows by labelling each cluster with an add-on's health.
func (r *rig) awaitLabels(ctx context.Context, addon string, clusters int) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	seen, err := observe(watching, r.hub.Clusters.ClusterV1().ManagedClusters(), func(cluster *clusterv1.ManagedCluster) string {
		if cluster.Labels["feature.open-cluster-management.io/addon-"+addon] == "" {
			return ""
		}
		return "labelled"
	})
	if err == nil {
		_, err = seen.await(ctx, "labelled", clusters)
	}
	return err
}

func (r *rig) loseClusters(ctx context.Context, then func(cluster string) error) error {
	seen, err := r.observeAddons(ctx)
	if err != nil {
		return err
	}
	if _, err := r.settle(ctx); err != nil {
		return err
	}
	lost := r.sized(outageLost)
	took, made, err := r.timed(ctx, "mark", func() (time.Time, error) {
		err := each(lost, func(i int) error {
			if err := r.setCluster(ctx, clusterName(i), metav1.ConditionUnknown, clusterLost); err != nil {
				return err
			}
			return then(clusterName(i))
		})
		if err != nil {
			return time.Time{}, err
		}
		return seen.last(ctx, clusterLost, lost*outageAddons)
	})
	if err == nil {
		r.record(allMarked, seconds(took))
		r.recordEach(markRequests, made.count("managedclusteraddons"), lost*outageAddons)
		r.recordEach("the same, with cluster labels and Events", made.total(), lost*outageAddons)
	}
	return err
}
