// Package hub is addon-deploy's view of the hub: the caches that its controllers
// share, trimmed to what they read, and the patchers that keep those current.
package hub

import (
	"context"
	"slices"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

type (
	// AddOn is an add-on on one cluster.
	AddOn = addonv1alpha1.ManagedClusterAddOn
	// Definition is an add-on for the whole fleet.
	Definition = addonv1alpha1.ClusterManagementAddOn
)

// Indexes of the caches.
const (
	// ByName finds an add-on on every cluster.
	ByName = "name"
	// ByHosting finds the add-ons that name a hosting cluster.
	ByHosting = "hosting"
	// ByConfig finds the add-ons and definitions that name a config, by its key.
	ByConfig = "config"

	byAddOn   = "addon"
	byCluster = "cluster"
)

// Hub holds the caches, and the means to write.
type Hub struct {
	Client *kubeclient.Cluster
	Events *events.Recorder

	// AddOns and Works have only those of this replica's clusters.
	AddOns      *informer.Cache[*AddOn]
	Definitions *informer.Cache[*Definition]
	Clusters    *informer.Cache[*clusterv1.ManagedCluster]
	// Works are trimmed: read them with [Hub.WorksOf].
	Works      *informer.Cache[*workv1.ManifestWork]
	Configs    *Configs
	Placements *Placements
	Rollouts   *Rollouts

	PatchAddOn      *patcher.Patcher[*AddOn]
	PatchDefinition *patcher.Patcher[*Definition]
	PatchWork       *patcher.Patcher[*workv1.ManifestWork]

	// essential are the caches without which nothing can be decided.
	essential []watched
}

// watched is a cache of any type.
type watched interface {
	Err() error
	OnHealth(func(error))
}

// Watch registers with svc the caches that the sources need. With placements, it
// also follows the decisions of stock's placements.
func Watch(ctx context.Context, svc *app.Service, sources []source.Source, placements bool) (*Hub, error) {
	if err := svc.Require(ctx, svc.Hub, kubeclient.ManagedClusters, kubeclient.ManifestWorks,
		kubeclient.ManagedClusterAddOns, kubeclient.ClusterManagementAddOns); err != nil {
		return nil, err
	}
	addonClient, workClient := svc.Hub.Addon.AddonV1alpha1(), svc.Hub.Work.WorkV1()
	h := &Hub{Client: svc.Hub, Events: svc.Events(svc.Hub)}

	h.AddOns = shard.Divide(svc.Shard, addonClient.ManagedClusterAddOns(""), informer.Options[*AddOn]{
		Indexes: map[string]func(*AddOn) []string{
			ByName:    nameOf,
			ByHosting: func(a *AddOn) []string { return []string{a.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey]} },
			ByConfig:  configsOf,
		},
	}, (*AddOn).GetNamespace)
	h.Definitions = informer.New(addonClient.ClusterManagementAddOns(), informer.Options[*Definition]{
		Indexes: map[string]func(*Definition) []string{
			ByConfig:     func(d *Definition) []string { return configKeys(config.NamedBy(d)) },
			ByDependency: dependsOn,
		},
	})
	h.Clusters = informer.New(svc.Hub.Cluster.ClusterV1().ManagedClusters(), informer.Options[*clusterv1.ManagedCluster]{Trim: trimCluster})
	h.Works = shard.Divide(svc.Shard, workClient.ManifestWorks(""), informer.Options[*workv1.ManifestWork]{
		LabelSelector: addonv1alpha1.AddonLabelKey,
		Trim:          trimWork,
		Indexes:       map[string]func(*workv1.ManifestWork) []string{byAddOn: workIndex},
	}, ClusterOfWork)
	svc.Watch(h.AddOns, h.Definitions, h.Clusters, h.Works)
	h.essential = []watched{h.AddOns, h.Definitions, h.Clusters, h.Works}

	h.PatchAddOn = patcher.New(addonClient.ManagedClusterAddOns, h.AddOns)
	h.PatchDefinition = patcher.NewFixed(addonClient.ClusterManagementAddOns(), h.Definitions)
	h.PatchWork = patcher.New(workClient.ManifestWorks, h.Works)

	var err error
	if h.Configs, err = watchConfigs(ctx, svc, sources); err != nil || !placements {
		return h, err
	}
	if h.Placements, err = watchPlacements(ctx, svc); h.Placements != nil {
		h.essential = append(h.essential, h.Placements.decisions)
	}
	return h, err
}

// Blind reports whether a cache is known to be out of date. A controller must then
// rest. Acting could undo what another replica did on newer input, and no
// precondition would object: the object that is written need not be the stale one.
func (h *Hub) Blind() bool {
	return slices.ContainsFunc(h.essential, func(cache watched) bool { return cache.Err() != nil })
}

// OnSight calls handle each time that the hub stops being [Hub.Blind].
func (h *Hub) OnSight(handle func(telemetry.Cause)) {
	for _, cache := range h.essential {
		cache.OnHealth(func(error) {
			if !h.Blind() {
				handle(telemetry.Because("watches restored"))
			}
		})
	}
}

// Fleets returns a cache that follows some add-ons on every cluster, for a controller that
// is sharded by add-on. It has the indexes [ByName] and [ByConfig].
func (h *Hub) Fleets(svc *app.Service, trim func(*AddOn), onCurrent func(name string, cause telemetry.Cause)) *informer.Named[*AddOn] {
	fleets := informer.NewNamed(h.Client.Addon.AddonV1alpha1().ManagedClusterAddOns(""), informer.Options[*AddOn]{
		Name: "add-ons by name", Trim: trim, Indexes: map[string]func(*AddOn) []string{ByName: nameOf, ByConfig: configsOf},
	}, func(name string) { onCurrent(name, telemetry.Because("the add-on's clusters are listed")) })
	svc.Watch(fleets)
	return fleets
}

// ClusterOfWork returns the cluster of a work's add-on. For a hosted one, that is not where the work goes.
func ClusterOfWork(work *workv1.ManifestWork) string { return works.AddOnOf(work).Namespace }

func nameOf(a *AddOn) []string { return []string{a.Name} }

func configsOf(a *AddOn) []string { return configKeys(config.Resolve(nil, a, nil)) }

func configKeys(refs []config.Ref) []string {
	keys := make([]string, len(refs))
	for i, ref := range refs {
		keys[i] = ref.Key()
	}
	return keys
}

// DefinitionChanged reports whether a definition came or went, or changed in its
// spec or in one of some annotations.
func DefinitionChanged(change informer.Change[*Definition], annotations ...string) bool {
	return change.Added() || change.Deleted() || change.Old.Generation != change.New.Generation ||
		slices.ContainsFunc(annotations, func(name string) bool {
			before, had := change.Old.Annotations[name]
			after, has := change.New.Annotations[name]
			return before != after || had != has
		})
}
