package fleet

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/install"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// installer creates the add-ons that a selector wants and a cluster lacks. Its
// keys are sharded by cluster, so that replicas share a large installation.
type installer struct {
	hub    *hub.Hub
	policy Policy
	queue  *queue.Queue[types.NamespacedName]
}

func setupInstaller(svc *app.Service, h *hub.Hub, policy Policy) {
	i := &installer{hub: h, policy: policy}
	i.queue = app.Queue(svc, queue.Controller[types.NamespacedName]{
		Name:      "install",
		Reconcile: i.reconcile,
		Keys:      func() []types.NamespacedName { return i.missing(h.Definitions.List(), h.Clusters.List()) },
		ShardKey:  func(key types.NamespacedName) string { return key.Namespace },
	})
	h.Definitions.OnChange(func(change informer.Change[*hub.Definition]) {
		if hub.DefinitionChanged(change, api.PausedAnnotation, api.ClusterSelectorAnnotation, api.ConfigsByLabelAnnotation) {
			i.enqueue([]*hub.Definition{change.New}, h.Clusters.List(), change.Observed())
		}
	})
	h.Clusters.OnChange(func(change informer.Change[*clusterv1.ManagedCluster]) {
		if !change.Deleted() && hub.ClusterChanged(change) {
			i.enqueue(h.Definitions.List(), []*clusterv1.ManagedCluster{change.New}, change.Followed())
		}
	})
	h.AddOns.OnChange(func(change informer.Change[*hub.AddOn]) {
		if change.Deleted() {
			i.queue.Add(types.NamespacedName{Namespace: change.Old.Namespace, Name: change.Old.Name}, change.Observed())
		}
	})
	h.Works.OnChange(func(change informer.Change[*workv1.ManifestWork]) {
		key := works.AddOnOf(change.Object())
		if _, installed := h.AddOns.Get(key.Namespace, key.Name); !installed {
			i.queue.Add(key, change.Observed())
		}
	})
	h.OnSight(i.queue.AddAll)
}

func (i *installer) reconcile(ctx context.Context, key types.NamespacedName) (queue.Result, error) {
	cma, _ := i.hub.Definitions.Get("", key.Name)
	cluster, known := i.hub.Clusters.Get("", key.Namespace)
	if i.hub.Blind() || !known || len(i.missing([]*hub.Definition{cma}, []*clusterv1.ManagedCluster{cluster})) == 0 {
		return queue.Done, nil
	}
	if len(i.hub.WorksOf(key).Leftovers()) > 0 {
		// They go first, or the new add-on would race the garbage collector for them.
		return queue.Done, nil
	}
	addon := install.NewAddOn(cma, key.Namespace)
	shard.Label(addon, key.Namespace)
	_, err := i.hub.PatchAddOn.Create(ctx, addon)
	if err != nil && !apierrors.IsAlreadyExists(err) && hub.Refused(err) {
		i.hub.Events.Warning(cma, "InstallFailed", err.Error())
	}
	return queue.Done, err
}

// missing returns the add-ons of some definitions that some clusters lack.
func (i *installer) missing(definitions []*hub.Definition, clusters []*clusterv1.ManagedCluster) (keys []types.NamespacedName) {
	for _, cma := range definitions {
		selector := i.policy.Selector(cma)
		if selector == nil {
			continue
		}
		for _, cluster := range clusters {
			if _, installed := i.hub.AddOns.Get(cluster.Name, cma.Name); !installed && selector.Installs(cluster) {
				keys = append(keys, types.NamespacedName{Namespace: cluster.Name, Name: cma.Name})
			}
		}
	}
	return keys
}

func (i *installer) enqueue(definitions []*hub.Definition, clusters []*clusterv1.ManagedCluster, cause telemetry.Cause) {
	for _, key := range i.missing(definitions, clusters) {
		i.queue.Add(key, cause)
	}
}
