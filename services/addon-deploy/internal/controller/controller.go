// Package controller connects addon-deploy's decisions to the hub. One queue has
// a key for each add-on on each cluster, sharded by cluster; another has one for
// each ClusterManagementAddOn, for what concerns the whole fleet.
package controller

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/registrar"
	"pennant.dev/pennant/services/addon-deploy/source"
)

type (
	addOn      = addonv1alpha1.ManagedClusterAddOn
	definition = addonv1alpha1.ClusterManagementAddOn
)

// Options are the service's flags and mode, resolved.
type Options struct {
	Sources       []source.Source
	WorkSizeLimit int
	MaxRemovals   int
	// Core makes us do the part of stock's add-on manager too. Without it, that
	// manager runs, and we take only the add-ons that are handed to us.
	Core bool
	// Registration makes us issue hub credentials to the agents that ask for them.
	Registration bool
}

// Controller deploys add-ons.
type Controller struct {
	options Options
	hub     *kubeclient.Cluster
	events  *events.Recorder

	addons      *informer.Cache[*addOn]
	definitions *informer.Cache[*definition]
	clusters    *informer.Cache[*clusterv1.ManagedCluster]
	works       *informer.Cache[*workv1.ManifestWork]
	configs     *configStore
	placements  *placementStore
	// registrar is nil without Options.Registration.
	registrar *registrar.Registrar

	patchAddOn      *patcher.Patcher[*addOn]
	patchDefinition *patcher.Patcher[*definition]
	patchWork       *patcher.Patcher[*workv1.ManifestWork]

	// essential are the caches without which nothing can be decided.
	essential []watched

	addonQueue *queue.Queue[types.NamespacedName]
	fleetQueue *queue.Queue[string]

	// Losing any of these costs time, and nothing else.
	renders  table[types.NamespacedName, *rendering]
	fleets   table[string, fleetMemory]
	rewrites *contest.Tracker[types.NamespacedName]
}

// Indexes of the caches.
const (
	byName    = "name"
	byHosting = "hosting"
	byConfig  = "config"
	byAddOn   = "addon"
	byCluster = "cluster"
)

// Setup registers the controller's caches and queues with svc.
func Setup(ctx context.Context, svc *app.Service, options Options) (*Controller, error) {
	if err := svc.Require(ctx, svc.Hub, kubeclient.ManagedClusters, kubeclient.ManifestWorks,
		kubeclient.ManagedClusterAddOns, kubeclient.ClusterManagementAddOns); err != nil {
		return nil, err
	}
	addonClient, workClient := svc.Hub.Addon.AddonV1alpha1(), svc.Hub.Work.WorkV1()
	c := &Controller{options: options, hub: svc.Hub, events: svc.Events(svc.Hub), rewrites: contest.New[types.NamespacedName]("addon")}

	c.addons = informer.New(addonClient.ManagedClusterAddOns(""), informer.Options[*addOn]{
		Indexes: map[string]func(*addOn) []string{
			byName:    func(a *addOn) []string { return []string{a.Name} },
			byHosting: func(a *addOn) []string { return []string{a.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey]} },
			byConfig:  func(a *addOn) []string { return configKeys(config.Resolve(nil, a, nil)) },
		},
	})
	c.definitions = informer.New(addonClient.ClusterManagementAddOns(), informer.Options[*definition]{
		Indexes: map[string]func(*definition) []string{byConfig: func(d *definition) []string { return configKeys(namedBy(d)) }},
	})
	c.clusters = informer.New(svc.Hub.Cluster.ClusterV1().ManagedClusters(), informer.Options[*clusterv1.ManagedCluster]{Trim: trimCluster})
	c.works = informer.New(workClient.ManifestWorks(""), informer.Options[*workv1.ManifestWork]{
		LabelSelector: addonv1alpha1.AddonLabelKey,
		Trim:          trimWork,
		Indexes:       map[string]func(*workv1.ManifestWork) []string{byAddOn: workIndex},
	})
	svc.Watch(c.addons, c.definitions, c.clusters, c.works)
	c.patchAddOn = patcher.New(addonClient.ManagedClusterAddOns, c.addons)
	c.patchDefinition = patcher.NewFixed(addonClient.ClusterManagementAddOns(), c.definitions)
	c.patchWork = patcher.New(workClient.ManifestWorks, c.works)

	c.addonQueue = app.Queue(svc, queue.Controller[types.NamespacedName]{
		Name:      "addon",
		Reconcile: c.reconcile,
		Keys:      c.addonKeys,
		ShardKey:  func(key types.NamespacedName) string { return key.Namespace },
		Release: func(key types.NamespacedName) {
			// A short outage of the hub must not end in rendering the whole fleet.
			if _, exists := c.addons.Get(key.Namespace, key.Name); !exists || !svc.Shard.View().Assigned(key.Namespace) {
				c.renders.delete(key)
			}
		},
	})
	c.fleetQueue = app.Queue(svc, queue.Controller[string]{
		Name:      "fleet",
		Reconcile: c.reconcileFleet,
		Keys:      c.definitions.Names,
		ShardKey:  func(name string) string { return "fleet/" + name }, // No cluster has such a name.
		Release:   c.fleets.delete,
	})
	c.addons.OnChange(c.addonChanged)
	c.definitions.OnChange(c.definitionChanged)
	c.clusters.OnChange(c.clusterChanged)
	c.works.OnChange(c.workChanged)
	c.dependOn(c.addons, c.definitions, c.clusters, c.works)
	if options.Registration {
		c.registrar = registrar.New(svc, c.events, c.addonQueue.Add)
	}

	var err error
	if c.configs, err = watchConfigs(ctx, svc, options.Sources, c.configChanged); err != nil {
		return nil, err
	}
	if !options.Core {
		c.placements, err = watchPlacements(ctx, svc, c.enqueueCluster)
	}
	if c.placements != nil {
		c.dependOn(c.placements.decisions)
	}
	return c, err
}

// namedBy returns every config that a ClusterManagementAddOn names.
func namedBy(cma *definition) []config.Ref {
	refs := config.Defaults(cma)
	for _, placement := range cma.Spec.InstallStrategy.Placements {
		for _, c := range placement.Configs {
			refs = append(refs, config.NewRef(c.ConfigGroupResource, c.ConfigReferent))
		}
	}
	return refs
}

func configKeys(refs []config.Ref) []string {
	keys := make([]string, len(refs))
	for i, ref := range refs {
		keys[i] = ref.Key()
	}
	return keys
}

// table is a map for concurrent use. An absent key has the zero value.
type table[K comparable, V any] struct{ entries sync.Map }

func (t *table[K, V]) get(key K) V {
	entry, _ := t.entries.Load(key)
	value, _ := entry.(V)
	return value
}

func (t *table[K, V]) set(key K, value V) { t.entries.Store(key, value) }

func (t *table[K, V]) delete(key K) { t.entries.Delete(key) }
