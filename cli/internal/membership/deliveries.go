package membership

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Deliveries is what the hub has deployed to a cluster.
type Deliveries struct {
	AddOns []Delivery
	// Works belong to no add-on.
	Works []Delivery
	// Hosted are other clusters' add-ons that run on this one.
	Hosted []Delivery

	works []*hub.Work
}

// Delivery is an add-on or a work, and the number of objects that it delivers.
type Delivery struct {
	Name    string
	Objects int
	Hooks   bool

	addon *hub.AddOn
}

func deliveriesOf(ctx context.Context, h *hub.Hub, cluster string) (Deliveries, error) {
	addons, err := hub.List[*hub.AddOn](ctx, h.AddOns(cluster), metav1.ListOptions{})
	if err != nil {
		return Deliveries{}, err
	}
	var all Deliveries
	if all.works, err = hub.List[*hub.Work](ctx, h.Works(cluster), metav1.ListOptions{}); err != nil {
		return Deliveries{}, err
	}
	for _, addon := range addons {
		hooks := slices.ContainsFunc(addon.Finalizers, func(name string) bool { return strings.HasSuffix(name, "addon-pre-delete") })
		all.AddOns = append(all.AddOns, Delivery{Name: addon.Name, Hooks: hooks, addon: addon})
	}
	for _, work := range all.works {
		list, name := &all.Works, work.Name
		switch owner := works.AddOnOf(work); {
		case owner.Namespace != cluster:
			list, name = &all.Hosted, owner.String()
		case slices.ContainsFunc(all.AddOns, named(owner.Name)):
			list, name = &all.AddOns, owner.Name
		}
		if !slices.ContainsFunc(*list, named(name)) {
			*list = append(*list, Delivery{Name: name})
		}
		(*list)[slices.IndexFunc(*list, named(name))].Objects += len(work.Spec.Workload.Manifests)
	}
	return all, nil
}

func named(name string) func(Delivery) bool {
	return func(d Delivery) bool { return d.Name == name }
}

// Host returns the cluster that hosts an add-on's agent, or "".
func (h Delivery) Host() string {
	if h.addon == nil {
		return ""
	}
	return h.addon.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey]
}

type collection[T hub.Object, L runtime.Object] interface {
	hub.Client[L]
	Delete(context.Context, string, metav1.DeleteOptions) error
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)
}

// sweep deletes objects, and takes the given finalizers off those that are held.
// It names the objects that were still there.
func sweep[T hub.Object, L runtime.Object](ctx context.Context, noun string, client collection[T, L], selection metav1.ListOptions, finalizers []string) (string, error) {
	objects, err := hub.List[T](ctx, client, selection)
	if err != nil {
		return "", err
	}
	var left []string
	for _, object := range objects {
		others := slices.DeleteFunc(slices.Clone(object.GetFinalizers()), func(name string) bool { return slices.Contains(finalizers, name) })
		if object.GetDeletionTimestamp() == nil {
			err = client.Delete(ctx, object.GetName(), metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(object.GetUID()))})
		} else if len(others) < len(object.GetFinalizers()) {
			_, err = hub.Merge(ctx, client.Patch, object.GetName(), map[string]any{
				"metadata": map[string]any{"resourceVersion": object.GetResourceVersion(), "finalizers": others},
			})
		}
		if err = hub.IgnoreGone(err); err != nil {
			return "", fmt.Errorf("removing %s %s: %w", noun, object.GetName(), err)
		}
		left = append(left, describe(noun, object))
	}
	return some(left), nil
}

func describe(noun string, object metav1.Object) string {
	text := noun + " " + object.GetName()
	if finalizers := object.GetFinalizers(); len(finalizers) > 0 {
		text += " (held by " + strings.Join(finalizers, ", ") + ")"
	}
	return text
}

// exactly deletes an object only as it was read.
func exactly(object metav1.Object) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}}
}
