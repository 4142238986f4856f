// Package inputs finds what addon-deploy would render an add-on from: its source
// and its configs, chosen by the deployer's own code from specs alone.
package inputs

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/builtin"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// manyReads is how many configs of a kind are read one by one before all are listed.
const manyReads = 20

// ErrForeign is the answer for a config of a kind that no source reads.
var ErrForeign = errors.New("no source of Pennant's reads this kind")

// Store reads each object once. It is not safe for concurrent use.
type Store struct {
	hub *hub.Hub
	// sources is the one place where the CLI learns how add-ons are rendered.
	sources []source.Source
	// overlay is nil until the source of charts is connected.
	overlay *overlay
	assumed string

	configs    map[string]*config.Config // By key; nil for one that does not exist.
	reads      map[schema.GroupResource]int
	placements map[string][]addonv1alpha1.PlacementRef // By cluster; nil until read.
}

// New returns a store with the sources that addon-deploy is built with.
func New(h *hub.Hub) *Store {
	return &Store{hub: h, sources: builtin.Sources(), configs: map[string]*config.Config{}, reads: map[schema.GroupResource]int{}}
}

// Kinds returns the kinds of config that the sources read.
func (s *Store) Kinds() map[schema.GroupResource]schema.GroupVersionResource {
	kinds := map[schema.GroupResource]schema.GroupVersionResource{}
	for _, src := range s.sources {
		for _, kind := range src.Describe().Configs {
			kinds[kind.GroupResource()] = kind
		}
	}
	return kinds
}

// Resolve returns an add-on's source, or nil if another program deploys it, and
// its configs. definition and cluster may be nil.
func (s *Store) Resolve(ctx context.Context, definition *hub.Definition, addon *hub.AddOn, cluster *hub.Cluster) (source.Source, []config.Ref, error) {
	if definition != nil && definition.Spec.InstallStrategy.Type == addonv1alpha1.AddonInstallStrategyPlacements && s.placements == nil {
		if err := s.readPlacements(ctx); err != nil {
			return nil, nil, fmt.Errorf("reading which clusters the placements chose: %w", err)
		}
	}
	refs := config.ResolveOn(definition, addon, cluster, s.placements[addon.Namespace])
	return source.Select(s.sources, addon.Name, definition, refs), refs, nil
}

func (s *Store) readPlacements(ctx context.Context) error {
	client := s.hub.Dynamic.Resource(schema.GroupVersion(clusterv1beta1.GroupVersion).WithResource("placementdecisions"))
	found, err := hub.List[*unstructured.Unstructured](ctx, client, metav1.ListOptions{})
	if err != nil && !apierrors.IsNotFound(err) { // A standalone hub has no such resource.
		return err
	}
	s.placements = map[string][]addonv1alpha1.PlacementRef{}
	for _, object := range found {
		var decision clusterv1beta1.PlacementDecision
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &decision); err != nil {
			return err
		}
		placement := addonv1alpha1.PlacementRef{Namespace: decision.Namespace, Name: decision.Labels[clusterv1beta1.PlacementLabel]}
		for _, chosen := range decision.Status.Decisions {
			s.placements[chosen.ClusterName] = append(s.placements[chosen.ClusterName], placement)
		}
	}
	return nil
}

// Put makes an object stand in for the hub's config of its name.
func (s *Store) Put(kind schema.GroupResource, object *unstructured.Unstructured) error {
	c, err := config.New(RefTo(kind, object), object)
	s.configs[c.Key()] = &c
	return err
}

// RefTo names a config object.
func RefTo(kind schema.GroupResource, object metav1.Object) config.Ref {
	return config.Ref{Group: kind.Group, Resource: kind.Resource, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Config returns a config, or nil if it does not exist.
func (s *Store) Config(ctx context.Context, ref config.Ref) (*config.Config, error) {
	if _, known := s.configs[ref.Key()]; !known && s.reads[ref.Kind()] <= manyReads {
		if err := s.read(ctx, ref); err != nil {
			return nil, fmt.Errorf("reading %s: %w", ref, err)
		}
	}
	if s.configs[ref.Key()] == nil {
		return nil, nil
	}
	c := *s.configs[ref.Key()]
	c.Ref = ref
	return &c, nil
}

func (s *Store) read(ctx context.Context, ref config.Ref) error {
	kind, ok := s.Kinds()[ref.Kind()]
	if !ok {
		return ErrForeign
	}
	client, selection := s.hub.Dynamic.Resource(kind).Namespace(ref.Namespace), hub.Named(ref.Name)
	if s.reads[ref.Kind()] == manyReads {
		client, selection = s.hub.Dynamic.Resource(kind), metav1.ListOptions{}
	}
	found, err := hub.List[*unstructured.Unstructured](ctx, client, selection)
	if err != nil && !apierrors.IsNotFound(err) { // As for a namespace given to a kind that has none.
		return err
	}
	s.reads[ref.Kind()]++
	for _, object := range found {
		if _, known := s.configs[RefTo(ref.Kind(), object).Key()]; !known {
			if err := s.Put(ref.Kind(), object); err != nil {
				return err
			}
		}
	}
	if _, known := s.configs[ref.Key()]; !known {
		s.configs[ref.Key()] = nil
	}
	return nil
}
