// Package chart is the source that renders an AddOnChart: a Helm chart, as "helm
// install" and "helm upgrade" would install it. With renderOn: Cluster, it gives only a
// ChartRelease, and chart-release does the rest.
package chart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/parcel"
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

	// StockAgents says that stock OCM's work agents apply the works.
	StockAgents bool

	// RenderAt, if set, is asked to have a cluster's add-ons rendered again at a time.
	RenderAt func(cluster string, at time.Time)
}

// Source renders every add-on that uses an AddOnChart. Connect it first.
type Source struct {
	hub Hub

	mu       sync.Mutex
	archives map[string]*cachedArchive // By name. Several versions of a chart may be in use.
}

type cachedArchive struct {
	sync.Mutex
	chart string
	store.Archive
}

// Connect gives the source its hub, before the first rendering.
func (s *Source) Connect(hub Hub) { s.hub = hub }

// Describe implements [source.Source].
func (*Source) Describe() source.Description {
	return source.Description{
		Configs:              []schema.GroupVersionResource{v1alpha1.AddOnCharts, config.DeploymentConfigs},
		Health:               source.Prober{Type: source.ProbeWorkloads},
		NoRegistration:       true, // A rendering writes, so there must be none during a pause.
		FirstOnly:            true,
		KnownAnnotationsOnly: true,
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
	out, err := s.render(ctx, in)
	if err != nil {
		return source.Output{}, fmt.Errorf("%s: %w", named.Ref, err)
	}
	return out, nil
}

func (s *Source) render(ctx context.Context, in source.Input) (source.Output, error) {
	if s.hub.Core == nil {
		return source.Output{}, source.Permanent(errors.New("the chart source is not connected to a hub"))
	}
	j, err := s.prepare(ctx, in)
	if err != nil {
		return source.Output{}, err
	}
	out, err := s.release(ctx, j)
	if len(j.spec.Registration) > 0 {
		out.Registration = &source.Registration{Credentials: j.spec.Registration}
	}
	return out, err
}

func (s *Source) previews() bool { return s.hub.Awaited == nil }

func (s *Source) renderAt(j *job, at time.Time) {
	if s.hub.RenderAt != nil {
		s.hub.RenderAt(j.in.AddOn.Namespace, at)
	}
}

func (s *Source) store() store.Store {
	return store.Store{Secrets: s.hub.Core.Secrets(s.hub.Namespace)}
}

// archive reads a chart once for all of its clusters.
func (s *Source) archive(ctx context.Context, chart *v1alpha1.AddOnChart) (store.Archive, error) {
	name := store.ArchiveName(chart)
	s.mu.Lock()
	if s.archives == nil {
		s.archives = map[string]*cachedArchive{}
	}
	if s.archives[name] == nil {
		s.archives[name] = &cachedArchive{chart: chart.Name}
	}
	cached := s.archives[name]
	s.mu.Unlock()

	cached.Lock()
	defer cached.Unlock()
	if cached.Content != nil {
		return cached.Archive, nil
	}
	archive, err := s.store().Archive(ctx, name)
	if parcel.Lost(err) {
		if !s.previews() {
			return archive, s.hub.Awaited(chart)
		}
		archive.Content, err = fetch.Archive(ctx, s.hub.Core, s.hub.Namespace, chart.Spec.Source)
		archive.Digest = parcel.Digest(archive.Content)
	}
	if err == nil {
		cached.Archive = archive
	}
	return archive, err
}

// Forget drops what the source remembers of an AddOnChart's archives.
func (s *Source) Forget(chart string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.archives, func(_ string, cached *cachedArchive) bool { return cached.chart == chart })
}
