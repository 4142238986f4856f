package membership

import (
	"context"
	"fmt"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/enroll"
)

// Accept gives a cluster that waits, or that was cut off, its rights. Unless id is "", it must
// be the cluster's. Accept returns the cluster as it was.
func Accept(ctx context.Context, h *hub.Hub, name, id string) (*hub.Cluster, error) {
	cluster, err := ownCluster(ctx, h, name)
	switch {
	case err != nil:
		return nil, err
	case api.Standing(cluster) == api.Revoked:
		return nil, fmt.Errorf(`the identity of %s is revoked, so there is nobody to accept: give it a token from "kubectl pennant token create --accept --cluster %[1]s"`, name)
	case id != "" && cluster.Annotations[api.ClusterIDAnnotation] != id:
		return nil, fmt.Errorf("the cluster that has joined as %s has the ID %q, and not %q", name, cluster.Annotations[api.ClusterIDAnnotation], id)
	case cluster.Spec.HubAcceptsClient:
		return cluster, nil
	}
	return cluster, setAccepted(ctx, h, cluster, true)
}

// Revocation is the plan for ending a cluster's identity.
type Revocation struct {
	Cluster *hub.Cluster
	hub     *hub.Hub
}

// PlanRevocation changes nothing.
func PlanRevocation(ctx context.Context, h *hub.Hub, name string) (Revocation, error) {
	cluster, err := ownCluster(ctx, h, name)
	return Revocation{cluster, h}, err
}

// Run withdraws acceptance first, so that cluster-register does not put the rights back.
func (r Revocation) Run(ctx context.Context, done func(string)) error {
	if err := setAccepted(ctx, r.hub, r.Cluster, false); err != nil {
		return err
	}
	if err := (enroll.Hub{Core: r.hub.Core, Dynamic: r.hub.Dynamic}).Revoke(ctx, r.Cluster.Name); err != nil {
		return err
	}
	_, err := hub.Annotate(ctx, r.hub.Clusters.Patch, r.Cluster, map[string]*string{
		api.IdentityAnnotation: new(api.IdentityRevoked), api.SecondHolderAnnotation: nil,
	})
	if err == nil {
		done("The identity of " + r.Cluster.Name + " is revoked.")
	}
	return err
}

func ownCluster(ctx context.Context, h *hub.Hub, name string) (*hub.Cluster, error) {
	cluster, err := h.Cluster(ctx, name)
	if err == nil && hub.Stock(cluster) {
		return nil, fmt.Errorf("%s joined through stock OCM, which decides on its certificate and its rights: use clusteradm", name)
	}
	return cluster, err
}

// setAccepted fails if another cluster has taken the name.
func setAccepted(ctx context.Context, h *hub.Hub, cluster *hub.Cluster, accepted bool) error {
	_, err := hub.Merge(ctx, h.Clusters.Patch, cluster.Name, map[string]any{
		"metadata": map[string]any{"uid": cluster.UID},
		"spec":     map[string]any{"hubAcceptsClient": accepted},
	})
	return err
}
