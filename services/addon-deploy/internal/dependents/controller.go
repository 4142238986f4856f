package dependents

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/internal/mode"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// controller has a key for each add-on that others depend on, whoever deploys it.
type controller struct {
	hub   *hub.Hub
	mode  mode.Mode
	queue *queue.Queue[types.NamespacedName]
}

// Setup registers the controller with svc.
func Setup(svc *app.Service, h *hub.Hub, m mode.Mode) {
	c := &controller{hub: h, mode: m}
	c.queue = app.Queue(svc, queue.Controller[types.NamespacedName]{
		Name:      "dependents",
		Reconcile: c.reconcile,
		Keys:      func() []types.NamespacedName { return c.needed(h.AddOns.List()) },
		ShardKey:  func(key types.NamespacedName) string { return key.Namespace },
	})
	h.AddOns.OnChange(func(change informer.Change[*hub.AddOn]) {
		c.enqueueCluster(change.Object().Namespace, change.Followed())
	})
	h.Works.OnChange(func(change informer.Change[*workv1.ManifestWork]) {
		if change.Deleted() || len(change.New.OwnerReferences) == 0 {
			c.enqueueCluster(works.AddOnOf(change.Object()).Namespace, change.Observed())
		}
	})
	h.OnDependenciesChange(c.queue.Add)
	h.OnSight(c.queue.AddAll)
}

func (c *controller) enqueueCluster(name string, cause telemetry.Cause) {
	for _, key := range c.needed(c.hub.AddOns.InNamespace(name)) {
		c.queue.Add(key, cause)
	}
}

// needed picks the add-ons that have or had dependents.
func (c *controller) needed(addons []*hub.AddOn) (keys []types.NamespacedName) {
	for _, addon := range addons {
		if slices.Contains(addon.Finalizers, api.DependentsFinalizer) || len(c.hub.Definitions.ByIndex(hub.ByDependency, addon.Name)) > 0 {
			keys = append(keys, types.NamespacedName{Namespace: addon.Namespace, Name: addon.Name})
		}
	}
	return keys
}

func (c *controller) reconcile(ctx context.Context, key types.NamespacedName) (queue.Result, error) {
	addon, ok := c.hub.AddOns.Get(key.Namespace, key.Name)
	if c.hub.Blind() || !ok {
		return queue.Done, nil
	}
	names := Of(addon, c.candidates(addon))
	if len(names) == 0 && addon.DeletionTimestamp != nil {
		if err := c.confirmNoStrays(ctx, addon); err != nil {
			return queue.Done, err
		}
	}
	_, err := c.hub.PatchAddOn.Patch(ctx, addon, func(addon *hub.AddOn) {
		if len(names) == 0 {
			delete(addon.Annotations, api.DependentsAnnotation)
			addon.Finalizers = slices.DeleteFunc(addon.Finalizers, func(name string) bool { return name == api.DependentsFinalizer })
			return
		}
		metav1.SetMetaDataAnnotation(&addon.ObjectMeta, api.DependentsAnnotation, strings.Join(names, ","))
		if !slices.Contains(addon.Finalizers, api.DependentsFinalizer) {
			addon.Finalizers = append(addon.Finalizers, api.DependentsFinalizer)
		}
	})
	if apierrors.IsNotFound(err) {
		return queue.Done, nil
	}
	return queue.Done, err
}

// confirmNoStrays fails if a dependent's work has only left the cache, because of its label.
func (c *controller) confirmNoStrays(ctx context.Context, addon *hub.AddOn) error {
	if len(api.Dependents(addon)) == 0 {
		return nil
	}
	live, err := c.hub.Client.Metadata.Resource(kubeclient.ManifestWorks).Namespace(addon.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing the works of cluster %s: %w", addon.Namespace, err)
	}
	for _, work := range live.Items {
		if of := works.AddOnOf(&work); slices.Contains(api.Dependents(addon), of.Name) && shard.Stray(&work, of.Namespace) {
			return hub.Behind("work " + work.Name)
		}
	}
	return nil
}

func (c *controller) candidates(addon *hub.AddOn) (candidates []Candidate) {
	names := api.Dependents(addon)
	for _, cma := range c.hub.Definitions.ByIndex(hub.ByDependency, addon.Name) {
		names = append(names, cma.Name)
	}
	for _, name := range names {
		candidate := Candidate{Name: name, Works: c.hub.WorksOf(types.NamespacedName{Namespace: addon.Namespace, Name: name}).All}
		cma, defined := c.hub.Definitions.Get("", name)
		handed, refusal := c.mode.HandedOver(cma)
		// Two add-ons in a cycle would wait for each other for ever.
		candidate.Defined, candidate.Declared = defined, handed && refusal == nil &&
			slices.Contains(c.hub.DependsOn(name), addon.Name) && api.DependencyCycle(name, c.hub.DependsOn) == nil
		_, candidate.Installed = c.hub.AddOns.Get(addon.Namespace, name)
		candidates = append(candidates, candidate)
	}
	return candidates
}
