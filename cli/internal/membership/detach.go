package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
)

// Detach is the plan for handing objects back to a cluster's owner.
type Detach struct {
	Cluster string
	// AddOn is "" for all that the cluster has.
	AddOn string
	Deliveries

	hub   *hub.Hub
	stock bool
}

// PlanDetach changes nothing. It refuses where objects could not be kept safe.
func PlanDetach(ctx context.Context, h *hub.Hub, clusterName, addon string) (*Detach, error) {
	cluster, err := h.Cluster(ctx, clusterName)
	if err != nil {
		return nil, err
	}
	d := &Detach{Cluster: clusterName, AddOn: addon, hub: h, stock: hub.Stock(cluster)}
	if d.Deliveries, err = deliveriesOf(ctx, h, clusterName); err != nil {
		return nil, err
	}
	if addon != "" {
		i := slices.IndexFunc(d.AddOns, named(addon))
		if i < 0 {
			return nil, fmt.Errorf("%s has no add-on %q", clusterName, addon)
		}
		d.Deliveries = Deliveries{AddOns: d.AddOns[i : i+1]}
	}
	if !hub.Available(cluster) {
		return nil, fmt.Errorf("%s is not available, and only its agent can let go of the objects there: bring it back first", clusterName)
	}
	for i := range d.AddOns {
		if err := d.check(ctx, &d.AddOns[i]); err != nil {
			return nil, fmt.Errorf("%s/%s cannot be detached: %w", clusterName, d.AddOns[i].Name, err)
		}
	}
	return d, nil
}

// check also counts the objects on the add-on's hosting cluster.
func (d *Detach) check(ctx context.Context, delivery *Delivery) error {
	definition, err := hub.Find(ctx, d.hub.Definitions.Get, delivery.Name)
	if err != nil {
		return err
	}
	deployed, err := d.hub.WorksOf(ctx, delivery.addon)
	if err != nil {
		return err
	}
	delivery.Objects = 0
	for _, work := range deployed {
		if work.DeletionTimestamp != nil && !orphans(work) {
			return fmt.Errorf("the objects of work %s are already being deleted", work.Name)
		}
		delivery.Objects += len(work.Spec.Workload.Manifests)
	}
	switch {
	case delivery.addon.DeletionTimestamp != nil && len(deployed) > 0:
		return errors.New("it is already being deleted")
	case !d.stock:
	case !hub.Adopted(definition):
		return errors.New("stock OCM deploys it, and would undo each step: adopt it first (\"kubectl pennant diff\" says how)")
	case definition.Spec.InstallStrategy.Type == addonv1alpha1.AddonInstallStrategyPlacements:
		return errors.New("stock OCM would install it again: set its installStrategy to Manual first")
	}
	return nil
}

// Run carries the plan out. The works go before their add-on does, because to
// delete an add-on is to delete whatever works it has, in whatever state.
func (d *Detach) Run(ctx context.Context, done func(string)) error {
	if err := markDetached(ctx, d.hub, d.Cluster, cmp.Or(d.AddOn, "*")); err != nil {
		return err
	}
	for _, delivery := range d.AddOns {
		if err := d.detachAddOn(ctx, delivery.addon); err != nil {
			return fmt.Errorf("%w. %s/%s is left paused: run detach again to finish", err, d.Cluster, delivery.Name)
		}
		done("Detached add-on " + delivery.Name + ".")
	}
	for _, delivery := range d.Works {
		if err := await(ctx, func(ctx context.Context) (string, error) {
			work, err := hub.Find(ctx, d.hub.Works(d.Cluster).Get, delivery.Name)
			if work == nil {
				return "", err
			}
			return d.orphan(ctx, work)
		}); err != nil {
			return err
		}
		done("Detached work " + delivery.Name + ".")
	}
	return nil
}

func (d *Detach) detachAddOn(ctx context.Context, addon *hub.AddOn) error {
	addons := d.hub.AddOns(d.Cluster)
	addon, err := hub.Annotate(ctx, addons.Patch, addon, map[string]*string{api.PausedAnnotation: new("true")})
	if err != nil {
		return err
	}
	if err := await(ctx, func(ctx context.Context) (string, error) {
		if addon, err = addons.Get(ctx, addon.Name, metav1.GetOptions{}); err != nil {
			return "", err
		}
		if !pauseSeen(addon) {
			return "addon-deploy to see that the add-on is paused", nil
		}
		deployed, err := d.hub.WorksOf(ctx, addon)
		var left []string
		for _, work := range deployed {
			waitingFor, err := d.orphan(ctx, work)
			if err != nil {
				return "", err
			}
			left = append(left, waitingFor)
		}
		return some(left), err
	}); err != nil {
		return err
	}
	if _, err := hub.Annotate(ctx, addons.Patch, addon, map[string]*string{api.SkipPreDeleteAnnotation: new("true")}); err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) (string, error) {
		return sweep[*hub.AddOn](ctx, "add-on", addons, hub.Named(addon.Name), nil)
	})
}

// pauseSeen is false while addon-deploy may still put a work back.
func pauseSeen(addon *hub.AddOn) bool {
	deployed := slices.ContainsFunc(addon.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == hub.Deployer })
	return !deployed || addon.DeletionTimestamp != nil || meta.IsStatusConditionTrue(addon.Status.Conditions, api.PausedCondition)
}

// orphan takes a work one step further: it is told to orphan its objects, its
// agent confirms that, and only then is it deleted.
func (d *Detach) orphan(ctx context.Context, work *hub.Work) (waitingFor string, err error) {
	client := d.hub.Works(work.Namespace)
	switch {
	case work.DeletionTimestamp != nil && !orphans(work):
		return "", fmt.Errorf("something else has deleted work %s, and its objects with it", work.Name)
	case work.DeletionTimestamp != nil:
	case !orphans(work):
		_, err = hub.Merge(ctx, client.Patch, work.Name, map[string]any{
			"metadata": map[string]any{"resourceVersion": work.ResourceVersion},
			"spec":     map[string]any{"deleteOption": map[string]any{"propagationPolicy": workv1.DeletePropagationPolicyTypeOrphan, "selectivelyOrphans": nil}},
		})
	case d.agentHasSeen(work):
		err = client.Delete(ctx, work.Name, exactly(work))
	}
	return fmt.Sprintf("the work agent of %s to let go of work %s", work.Namespace, work.Name), hub.IgnoreGone(err)
}

func orphans(work *hub.Work) bool {
	return work.Spec.DeleteOption != nil && work.Spec.DeleteOption.PropagationPolicy == workv1.DeletePropagationPolicyTypeOrphan
}

// agentHasSeen reports whether the work can go without its objects. work-apply
// also looks at the option when it removes a work, so a failed manifest does no
// harm, nor a complete work, whose status never catches up. Stock's agent lets
// go of an object only by applying it.
func (d *Detach) agentHasSeen(work *hub.Work) bool {
	applied := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
	current := applied != nil && applied.ObservedGeneration == work.Generation
	switch {
	case len(work.Spec.Workload.Manifests) == 0:
		return true
	case d.stock:
		return current && applied.Status == metav1.ConditionTrue
	}
	return current || meta.IsStatusConditionTrue(work.Status.Conditions, workv1.WorkComplete)
}
