package rollout

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/waves"
)

type (
	addOn      = addonv1alpha1.ManagedClusterAddOn
	definition = addonv1alpha1.ClusterManagementAddOn
)

// byAddOn indexes revisions, and the add-ons on clusters, by the add-on's name.
const byAddOn = "addon"

// hub holds the caches, trimmed to what a decision reads, and the means to write.
type hub struct {
	rollouts    *informer.Cache[*v1alpha1.AddOnRollout]
	revisions   *informer.Cache[*v1alpha1.AddOnRevision]
	ledgers     *informer.Cache[*v1alpha1.AddOnLedger]
	approvals   *informer.Cache[*v1alpha1.AddOnApproval]
	definitions *informer.Cache[*definition]
	// addons follows those whose rollouts are this replica's.
	addons   *informer.Named[*addOn]
	clusters *informer.Cache[*clusterv1.ManagedCluster]
	// deployers are the replicas of addon-deploy in our namespace.
	deployers *shard.Roster
	caches    []cache

	patchRollout  *patcher.Patcher[*v1alpha1.AddOnRollout]
	patchRevision *patcher.Patcher[*v1alpha1.AddOnRevision]
	patchLedger   *patcher.Patcher[*v1alpha1.AddOnLedger]
}

type cache interface {
	app.Cache
	OnHealth(func(error))
}

// watch calls listed for an add-on once it has that on every cluster.
func watch(ctx context.Context, svc *app.Service, listed func(addon string)) (*hub, error) {
	if err := svc.Require(ctx, svc.Hub, kubeclient.ManagedClusters, kubeclient.ManagedClusterAddOns, kubeclient.ClusterManagementAddOns,
		v1alpha1.AddOnRollouts, v1alpha1.AddOnRevisions, v1alpha1.AddOnLedgers, v1alpha1.AddOnApprovals); err != nil {
		return nil, err
	}
	clients, err := waves.NewClients(svc.Hub)
	if err != nil {
		return nil, err
	}
	addons := svc.Hub.Addon.AddonV1alpha1()
	h := &hub{
		rollouts:  informer.New(clients.Rollouts, informer.Options[*v1alpha1.AddOnRollout]{}),
		ledgers:   informer.New(clients.Ledgers, informer.Options[*v1alpha1.AddOnLedger]{}),
		approvals: informer.New(clients.Approvals, informer.Options[*v1alpha1.AddOnApproval]{}),
		revisions: informer.New(clients.Revisions, informer.Options[*v1alpha1.AddOnRevision]{
			Trim:    func(r *v1alpha1.AddOnRevision) { r.Spec.Definition, r.Spec.Configs, r.Spec.Changes = nil, nil, nil },
			Indexes: map[string]func(*v1alpha1.AddOnRevision) []string{byAddOn: waves.AddOnOf},
		}),
		definitions: informer.New(addons.ClusterManagementAddOns(), informer.Options[*definition]{
			Trim: func(d *definition) { d.Status = addonv1alpha1.ClusterManagementAddOnStatus{} },
		}),
		addons: informer.NewNamed(addons.ManagedClusterAddOns(metav1.NamespaceAll), informer.Options[*addOn]{
			Trim:    trimAddOn,
			Indexes: map[string]func(*addOn) []string{byAddOn: func(a *addOn) []string { return []string{a.Name} }},
		}, listed),
		clusters:  informer.New(svc.Hub.Cluster.ClusterV1().ManagedClusters(), informer.Options[*clusterv1.ManagedCluster]{Trim: trimCluster}),
		deployers: shard.NewRoster(svc.Hub.Kube.CoordinationV1().Leases(svc.Namespace), shard.Group{Service: "addon-deploy"}),
	}
	h.caches = []cache{h.rollouts, h.revisions, h.ledgers, h.approvals, h.definitions, h.addons, h.clusters, h.deployers.Leases}
	for _, c := range h.caches {
		svc.Watch(c)
	}
	h.patchRollout = patcher.NewFixed(clients.Rollouts, h.rollouts)
	h.patchRevision = patcher.NewFixed(clients.Revisions, h.revisions)
	h.patchLedger = patcher.NewFixed(clients.Ledgers, h.ledgers)
	return h, nil
}

// blind reports whether a cache is known to be out of date. A deadline or a soak must
// not end on old news.
func (h *hub) blind() bool {
	return slices.ContainsFunc(h.caches, func(c cache) bool { return c.Err() != nil })
}

func trimAddOn(addon *addOn) {
	paused := addon.Annotations[api.PausedAnnotation] == "true"
	addon.Labels, addon.Annotations, addon.Finalizers, addon.OwnerReferences = nil, nil, nil, nil
	if paused {
		addon.Annotations = map[string]string{api.PausedAnnotation: "true"}
	}
	addon.Spec = addonv1alpha1.ManagedClusterAddOnSpec{}
	addon.Status = addonv1alpha1.ManagedClusterAddOnStatus{Conditions: addon.Status.Conditions, HealthCheck: addon.Status.HealthCheck}
}

func trimCluster(cluster *clusterv1.ManagedCluster) {
	cluster.Annotations, cluster.Finalizers, cluster.OwnerReferences = nil, nil, nil
	cluster.Spec = clusterv1.ManagedClusterSpec{HubAcceptsClient: cluster.Spec.HubAcceptsClient}
	cluster.Status = clusterv1.ManagedClusterStatus{Conditions: cluster.Status.Conditions}
}
