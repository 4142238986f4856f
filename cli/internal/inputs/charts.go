package inputs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/chart"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Connect readies a source for rendering. That of charts reads Secrets and
// ConfigMaps in addon-deploy's namespace, and writes nothing.
func (s *Store) Connect(ctx context.Context, src source.Source, stockAgents bool) error {
	charts, ok := src.(*chart.Source)
	if !ok || s.overlay != nil {
		return nil
	}
	namespace := s.assumed
	if namespace == "" {
		var err error
		if namespace, err = DeployerNamespace(ctx, s.hub); err != nil {
			return err
		}
	}
	s.overlay = &overlay{s.hub.Core, namespace, map[string]*corev1.Secret{}, map[string]*corev1.ConfigMap{}}
	charts.Connect(chart.Hub{Core: s.overlay, Namespace: namespace, StockAgents: stockAgents})
	return nil
}

// Namespace is addon-deploy's, once the source of charts is connected.
func (s *Store) Namespace() string {
	if s.overlay == nil {
		return ""
	}
	return s.overlay.namespace
}

// UsualNamespace is where the manual installs addon-deploy.
const UsualNamespace = "pennant"

// Assume names addon-deploy's namespace, so that the hub is not asked for it.
func (s *Store) Assume(namespace string) { s.assumed = namespace }

// DeployerNamespace goes by the charts that are stored, and else by the replicas.
func DeployerNamespace(ctx context.Context, h *hub.Hub) (_ string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("finding addon-deploy's namespace, which holds charts and their values: %w", err)
		}
	}()
	charts, err := hub.List[*unstructured.Unstructured](ctx, h.Dynamic.Resource(v1alpha1.AddOnCharts), metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, stored := range charts {
		if archive, _, _ := unstructured.NestedString(stored.Object, "status", "archive"); archive != "" {
			namespace, _, _ := strings.Cut(archive, "/")
			return namespace, nil
		}
	}
	leases, err := hub.List[*hub.Lease](ctx, h.Leases(""), hub.Labelled(api.ServiceLabel+"="+hub.Deployer))
	if err != nil {
		return "", err
	}
	// A managed cluster can write the Lease of its heartbeat, labels and all.
	leases = slices.DeleteFunc(leases, func(lease *hub.Lease) bool { return !strings.HasPrefix(lease.Name, hub.Deployer) })
	if len(leases) == 0 {
		return "", errors.New("it has no replica")
	}
	return leases[0].Namespace, nil
}
