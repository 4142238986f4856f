package hub

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
)

type decision = clusterv1beta1.PlacementDecision

// Placements knows which of stock's placements chose a cluster. An add-on's
// status says as much, but the cluster can rewrite that. A nil store knows none.
type Placements struct{ decisions *informer.Cache[*decision] }

func watchPlacements(ctx context.Context, svc *app.Service) (*Placements, error) {
	resource := schema.GroupVersion(clusterv1beta1.GroupVersion).WithResource("placementdecisions")
	if served, err := svc.Serves(ctx, svc.Hub, resource); !served {
		return nil, err
	}
	decisions := informer.New(svc.Hub.Cluster.ClusterV1beta1().PlacementDecisions(""), informer.Options[*decision]{
		Indexes: map[string]func(*decision) []string{byCluster: func(d *decision) []string { return chosenBy(d).UnsortedList() }},
	})
	svc.Watch(decisions)
	return &Placements{decisions}, nil
}

// OnChange calls handle for each cluster that a placement chooses or drops.
func (s *Placements) OnChange(handle func(cluster string, cause telemetry.Cause)) {
	if s == nil {
		return
	}
	s.decisions.OnChange(func(change informer.Change[*decision]) {
		for cluster := range chosenBy(change.Old).SymmetricDifference(chosenBy(change.New)) {
			handle(cluster, change.Observed())
		}
	})
}

func chosenBy(d *decision) sets.Set[string] {
	clusters := sets.New[string]()
	if d != nil {
		for _, chosen := range d.Status.Decisions {
			clusters.Insert(chosen.ClusterName)
		}
	}
	return clusters
}

// Of returns the placements that chose a cluster.
func (s *Placements) Of(cluster string) []addonv1alpha1.PlacementRef {
	if s == nil {
		return nil
	}
	var placements []addonv1alpha1.PlacementRef
	for _, d := range s.decisions.ByIndex(byCluster, cluster) {
		placements = append(placements, addonv1alpha1.PlacementRef{Namespace: d.Namespace, Name: d.Labels[clusterv1beta1.PlacementLabel]})
	}
	return placements
}
