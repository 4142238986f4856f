// Package chart is the source that renders an AddOnChart: a Helm chart, as "helm
// install" and "helm upgrade" would install it.
package chart

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/fetch"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Hub is where a [Source] finds charts, values and the records of releases.
type Hub struct {
	Core corev1client.CoreV1Interface
	// Namespace is addon-deploy's.
	Namespace string

	// Awaited says why a chart is not stored yet. If it is nil, the source makes a
	// preview: it fetches such a chart itself, and writes nothing.
	Awaited func(*v1alpha1.AddOnChart) error
}

// Source renders every add-on that uses an AddOnChart. Connect it first.
type Source struct {
	hub Hub

	mu       sync.Mutex
	archives map[string]*cachedArchive // By the name of the AddOnChart.
}

type cachedArchive struct {
	sync.Mutex
	name string
	store.Archive
}

// Connect gives the source its hub, before the first rendering.
func (s *Source) Connect(hub Hub) { s.hub = hub }

// Describe implements [source.Source].
func (*Source) Describe() source.Description {
	return source.Description{
		Configs:        []schema.GroupVersionResource{v1alpha1.AddOnCharts, config.DeploymentConfigs},
		Health:         source.Prober{Type: source.ProbeWorkloads},
		NoRegistration: true,
		ClusterKey: func(cluster *clusterv1.ManagedCluster) string {
			return cluster.Status.Version.Kubernetes + "\n" + cluster.Annotations[clusterv1.ClusterImageRegistriesAnnotationKey]
		},
	}
}

// Render implements [source.Source].
func (s *Source) Render(ctx context.Context, in source.Input) (source.Output, error) {
	named, ok := in.Configs.First(v1alpha1.AddOnCharts.GroupResource())
	if !ok {
		return source.Output{}, source.Permanent(errors.New(
			"no AddOnChart is named: set a defaultConfig in the ClusterManagementAddOn, or spec.configs in the add-on"))
	}
	out, err := s.render(ctx, named, in)
	if err != nil {
		return source.Output{}, fmt.Errorf("%s: %w", named.Ref, err)
	}
	return out, nil
}

func (s *Source) render(ctx context.Context, named config.Config, in source.Input) (source.Output, error) {
	if s.hub.Core == nil {
		return source.Output{}, source.Permanent(errors.New("the chart source is not connected to a hub"))
	}
	chart := &v1alpha1.AddOnChart{}
	if err := named.Decode(chart); err != nil {
		return source.Output{}, source.Permanent(err)
	}
	archive, err := s.archive(ctx, chart)
	if err != nil {
		return source.Output{}, err
	}
	j, err := s.prepare(ctx, chart.Spec, archive, in)
	if err != nil {
		return source.Output{}, err
	}
	return s.release(ctx, j)
}

func (s *Source) store() store.Store {
	return store.Store{Secrets: s.hub.Core.Secrets(s.hub.Namespace)}
}

// archive reads a chart once for all of its clusters.
func (s *Source) archive(ctx context.Context, chart *v1alpha1.AddOnChart) (store.Archive, error) {
	s.mu.Lock()
	if s.archives == nil {
		s.archives = map[string]*cachedArchive{}
	}
	if s.archives[chart.Name] == nil {
		s.archives[chart.Name] = &cachedArchive{}
	}
	cached := s.archives[chart.Name]
	s.mu.Unlock()

	cached.Lock()
	defer cached.Unlock()
	name := store.ArchiveName(chart)
	if cached.name == name {
		return cached.Archive, nil
	}
	archive, err := s.store().Archive(ctx, name)
	if errors.Is(err, store.ErrAbsent) || errors.Is(err, store.ErrDamaged) {
		if s.hub.Awaited != nil {
			return archive, s.hub.Awaited(chart)
		}
		archive.Content, err = fetch.Archive(ctx, s.hub.Core, s.hub.Namespace, chart.Spec.Source)
		archive.Digest = fetch.Digest(archive.Content)
	}
	if err == nil {
		cached.name, cached.Archive = name, archive
	}
	return archive, err
}

// Forget drops what the source remembers of an AddOnChart's archive.
func (s *Source) Forget(chart string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.archives, chart)
}
