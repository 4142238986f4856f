// Package keeper is the part of the chart source that runs only in addon-deploy.
// It fetches and stores the chart of each AddOnChart, renders again when values
// change, lets clusters read what they render themselves, and deletes what is stored for charts and add-ons that are gone. It
// watches only the metadata of Secrets and ConfigMaps, in its own namespace.
package keeper

import (
	"context"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/gentype"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/chart"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/source"
)

type (
	addOnChart = v1alpha1.AddOnChart
	metadata   = metav1.PartialObjectMetadata
)

// byChart indexes the Secrets that hold archives.
const byChart = "chart"

type keeper struct {
	*chart.Source
	hub       *kubeclient.Cluster
	shared    *hub.Hub
	namespace string
	store     store.Store
	changed   func(config.Ref, telemetry.Cause)

	client     *gentype.ClientWithList[*addOnChart, *v1alpha1.AddOnChartList]
	charts     *informer.Cache[*addOnChart]
	secrets    *informer.Cache[*metadata]
	configMaps *informer.Cache[*metadata]
	patch      *patcher.Patcher[*addOnChart]
	queue      *queue.Queue[string]
}

// Attach makes the chart source among sources a deployer.Watcher, and returns them.
func Attach(sources []source.Source) []source.Source {
	for i, src := range sources {
		if charts, ok := src.(*chart.Source); ok {
			sources[i] = &keeper{Source: charts}
		}
	}
	return sources
}

// Read gives it the service's caches, before it watches.
func (k *keeper) Read(shared *hub.Hub) { k.shared = shared }

// Watch implements deployer.Watcher.
func (k *keeper) Watch(_ context.Context, svc *app.Service, changed func(config.Ref, telemetry.Cause)) (err error) {
	k.hub, k.namespace, k.changed = svc.Hub, svc.Namespace, changed
	k.store = store.Store{Secrets: svc.Hub.Kube.CoreV1().Secrets(svc.Namespace)}
	k.Connect(chart.Hub{Core: svc.Hub.Kube.CoreV1(), Namespace: svc.Namespace, Awaited: k.awaited, RenderAt: k.renderAt, StockAgents: svc.Mode == app.BesideOCM})
	if k.client, err = kubeclient.Typed(svc.Hub, v1alpha1.AddOnCharts, v1alpha1.AddToScheme, &addOnChart{}, &v1alpha1.AddOnChartList{}); err != nil {
		return err
	}

	k.charts = informer.New(k.client, informer.Options[*addOnChart]{Trim: func(c *addOnChart) {
		kept := v1alpha1.AddOnChartSpec{Source: c.Spec.Source}
		for _, ref := range c.Spec.ValuesReferences() {
			kept.ValuesFrom = append(kept.ValuesFrom, *ref)
		}
		c.Spec = kept
	}})
	k.secrets = k.watchOwn("secrets", map[string]func(*metadata) []string{byGrantee: granteeOf, byChart: func(secret *metadata) []string {
		if owner, _, ok := store.ArchiveOf(secret); ok {
			return []string{owner.Name}
		}
		return nil
	}})
	k.configMaps = k.watchOwn("configmaps", nil)
	svc.Watch(k.charts, k.secrets, k.configMaps)
	k.patch = patcher.NewFixed(k.client, k.charts)
	k.queue = app.Queue(svc, queue.Controller[string]{
		Name:      "chart",
		Reconcile: k.reconcile,
		Keys:      k.chartNames,
		ShardKey:  func(name string) string { return "chart/" + name }, // No cluster has such a name.
		Timeout:   reconcileTimeout,
	})

	k.charts.OnChange(k.chartChanged)
	k.secrets.OnChange(func(change informer.Change[*metadata]) { k.objectChanged("Secret", change) })
	k.configMaps.OnChange(func(change informer.Change[*metadata]) { k.objectChanged("ConfigMap", change) })
	k.sweepReleases(svc)
	k.grantAccess(svc)
	return nil
}

func (k *keeper) watchOwn(resource string, indexes map[string]func(*metadata) []string) *informer.Cache[*metadata] {
	client := k.hub.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(k.namespace)
	return informer.New(client, informer.Options[*metadata]{Name: resource, Trim: trimMetadata, Indexes: indexes})
}

// trimMetadata drops others' annotations, in which some tools keep a copy of the data.
func trimMetadata(object *metadata) {
	object.Labels = nil
	maps.DeleteFunc(object.Annotations, func(key, _ string) bool { return key != store.GrantsAnnotation && key != store.MoveAnnotation })
}

// chartNames lists the charts that exist, or have left an archive.
func (k *keeper) chartNames() []string {
	names := k.charts.Names()
	for _, secret := range k.secrets.List() {
		if owner, _, ok := store.ArchiveOf(secret); ok {
			names = append(names, owner.Name)
		}
	}
	return names
}

func (k *keeper) renderAt(cluster string, at time.Time) {
	time.AfterFunc(time.Until(at), func() { k.changed(config.Ref{Namespace: cluster}, telemetry.Because("a chart's wait ended")) })
}

func refTo(chart string) config.Ref {
	return config.Ref{Group: v1alpha1.AddOnCharts.Group, Resource: v1alpha1.AddOnCharts.Resource, Name: chart}
}

func (k *keeper) chartChanged(change informer.Change[*addOnChart]) {
	name, cause := change.Object().Name, change.Observed()
	if change.Added() || change.Deleted() || change.Old.Generation != change.New.Generation {
		k.queue.Add(name, cause)
	}
	switch {
	case change.Deleted():
		k.Forget(name)
	case change.Added() || outcome(change.Old) != outcome(change.New):
		k.Forget(name)
		k.changed(refTo(name), cause)
	}
}

// objectChanged finds the few charts that name an object by looking at all.
func (k *keeper) objectChanged(kind string, change informer.Change[*metadata]) {
	name, cause := change.Object().Name, change.Observed()
	if owner, _, ok := store.ArchiveOf(change.Object()); ok {
		k.queue.Add(owner.Name, cause)
		if !change.Deleted() { // Any part may be the one that was lacking.
			k.Forget(owner.Name)
			k.changed(refTo(owner.Name), cause)
		}
		return
	}
	dot := strings.LastIndex(name, ".")
	cluster := name[dot+1:]
	if k.shared.Rollouts.NamesClusterValues(kind, name[:max(dot, 0)]) {
		k.changed(config.Ref{Namespace: cluster}, cause) // The chart itself may name them no longer.
	}
	for _, c := range k.charts.List() {
		from := c.Spec.Source
		if kind == "Secret" && from.SecretName == name || kind == "ConfigMap" && from.ConfigMap != nil && from.ConfigMap.Name == name {
			k.queue.Add(c.Name, cause)
		}
		for _, ref := range c.Spec.ValuesFrom {
			switch {
			case ref.Kind != kind || chart.ValuesName(ref, cluster) != name:
			case ref.PerCluster:
				k.changed(config.Ref{Namespace: cluster}, cause)
			default:
				k.changed(refTo(c.Name), cause)
			}
		}
	}
}
