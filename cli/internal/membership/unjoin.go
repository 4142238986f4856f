package membership

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/enroll"
	"pennant.dev/pennant/libs/heartbeat"
)

// Unjoin is the plan for taking a cluster out of the fleet.
type Unjoin struct {
	Cluster string
	// Available is false for a cluster that is gone.
	Available bool
	// Abandon leaves the cluster as it is, and waits for nothing from it.
	Abandon bool
	Deliveries

	hub *hub.Hub
}

// PlanUnjoin changes nothing. It returns nil if there is nothing left to remove.
func PlanUnjoin(ctx context.Context, h *hub.Hub, name string, abandon bool) (*Unjoin, error) {
	cluster, err := hub.Find(ctx, h.Clusters.Get, name)
	if err != nil {
		return nil, err
	}
	if cluster != nil && hub.Stock(cluster) {
		return nil, fmt.Errorf("%s joined through stock OCM, so it must leave that way: \"kubectl delete managedcluster %s\"", name, name)
	}
	u := &Unjoin{Cluster: name, Available: cluster != nil && hub.Available(cluster) && api.Standing(cluster) == api.Admitted, hub: h}
	u.Abandon = abandon || !u.Available
	if u.Deliveries, err = deliveriesOf(ctx, h, name); err != nil {
		return nil, err
	}
	if cluster == nil && len(u.AddOns)+len(u.works) == 0 {
		if account, err := hub.Find(ctx, h.Core.ServiceAccounts(name).Get, enroll.ServiceAccount); account == nil {
			return nil, err
		}
	}
	return u, nil
}

// Run carries the plan out, and tells of each step when it is done. A cluster
// that cleans up needs its rights until it has; any other loses them first.
func (u *Unjoin) Run(ctx context.Context, done func(string)) error {
	if err := markDetached(ctx, u.hub, u.Cluster, "*"); err != nil {
		return err
	}
	if !u.Abandon {
		for _, step := range []func(context.Context) (string, error){u.removeAddOns, u.removeWorks} {
			if err := await(ctx, step); err != nil {
				return fmt.Errorf("%w. The cluster is still joined: run unjoin again to go on, with --abandon to leave the rest there", err)
			}
		}
		done("The cluster has removed what was deployed.")
	}
	if err := (enroll.Hub{Core: u.hub.Core, Dynamic: u.hub.Dynamic}).Revoke(ctx, u.Cluster); err != nil {
		return err
	}
	done("Its credentials and rights are revoked.")
	for _, step := range []func(context.Context) (string, error){u.dropAddOns, u.dropWorks, u.dropCluster} {
		if err := await(ctx, step); err != nil {
			return err
		}
	}
	done("The hub has forgotten " + u.Cluster + ".")
	return nil
}

func (u *Unjoin) removeAddOns(ctx context.Context) (string, error) {
	return sweep[*hub.AddOn](ctx, "add-on", u.hub.AddOns(u.Cluster), metav1.ListOptions{}, nil)
}

// removeWorks follows removeAddOns, whose hooks may need what the works hold. It
// leaves those of hosted add-ons, which addon-deploy would only put back.
func (u *Unjoin) removeWorks(ctx context.Context) (string, error) {
	return sweep[*hub.Work](ctx, "work", u.hub.Works(u.Cluster), hub.Labelled("!"+addonv1alpha1.AddonNamespaceLabelKey), nil)
}

func (u *Unjoin) dropAddOns(ctx context.Context) (string, error) {
	waitingFor, err := sweep[*hub.AddOn](ctx, "add-on", u.hub.AddOns(u.Cluster), metav1.ListOptions{}, []string{
		addonv1alpha1.AddonPreDeleteHookFinalizer, addonv1alpha1.AddonDeprecatedPreDeleteHookFinalizer,
		addonv1alpha1.AddonHostingPreDeleteHookFinalizer, addonv1alpha1.AddonDeprecatedHostingPreDeleteHookFinalizer,
		addonv1alpha1.AddonHostingManifestFinalizer, addonv1alpha1.AddonDeprecatedHostingManifestFinalizer, api.DependentsFinalizer,
	})
	if err != nil || waitingFor != "" {
		return waitingFor, err
	}
	// A hosting cluster is still there to clean up, so these keep their finalizers.
	hosted, err := hub.List[*hub.Work](ctx, u.hub.Works(""), hub.Labelled(addonv1alpha1.AddonNamespaceLabelKey+"="+u.Cluster))
	for _, work := range hosted {
		if err := hub.IgnoreGone(u.hub.Works(work.Namespace).Delete(ctx, work.Name, exactly(work))); err != nil {
			return "", err
		}
	}
	return "", err
}

func (u *Unjoin) dropWorks(ctx context.Context) (string, error) {
	// First, or addon-deploy would put back the works of add-ons that the cluster hosts.
	if err := hub.IgnoreGone(u.hub.Clusters.Delete(ctx, u.Cluster, metav1.DeleteOptions{})); err != nil {
		return "", err
	}
	return sweep[*hub.Work](ctx, "work", u.hub.Works(u.Cluster), metav1.ListOptions{}, []string{workv1.ManifestWorkFinalizer})
}

func (u *Unjoin) dropCluster(ctx context.Context) (string, error) {
	cluster, err := hub.Find(ctx, u.hub.Clusters.Get, u.Cluster)
	if err != nil {
		return "", err
	} else if cluster != nil {
		return describe("ManagedCluster", cluster), nil
	}
	return "", hub.IgnoreGone(u.hub.Leases(u.Cluster).Delete(ctx, heartbeat.LeaseName, metav1.DeleteOptions{}))
}

// markDetached keeps cluster selectors from installing an add-on, or with "*" any.
func markDetached(ctx context.Context, h *hub.Hub, name, addon string) error {
	return await(ctx, func(ctx context.Context) (string, error) {
		cluster, err := hub.Find(ctx, h.Clusters.Get, name)
		if cluster == nil || api.Detached(cluster, addon) {
			return "", err
		}
		names := slices.DeleteFunc([]string{cluster.Annotations[api.DetachedAnnotation], addon}, func(s string) bool { return s == "" })
		_, err = hub.Merge(ctx, h.Clusters.Patch, name, map[string]any{"metadata": map[string]any{
			"resourceVersion": cluster.ResourceVersion,
			"annotations":     map[string]string{api.DetachedAnnotation: strings.Join(names, ",")},
		}})
		return "", err
	})
}
