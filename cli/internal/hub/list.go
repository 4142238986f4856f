package hub

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

const pageSize = 1000

// Object is a pointer to an API type.
type Object interface {
	metav1.Object
	runtime.Object
}

// Client is the part of a typed client that reads many objects.
type Client[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Named selects the objects with one name, or with "" all.
func Named(name string) metav1.ListOptions {
	if name == "" {
		return metav1.ListOptions{}
	}
	return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
}

// Labelled selects objects by a label selector.
func Labelled(selector string) metav1.ListOptions { return metav1.ListOptions{LabelSelector: selector} }

// List reads objects page by page.
func List[T Object, L runtime.Object](ctx context.Context, client Client[L], options metav1.ListOptions) ([]T, error) {
	var all []T
	for options.Limit = pageSize; ; {
		page, err := client.List(ctx, options)
		if err != nil {
			return nil, err
		}
		if err := meta.EachListItem(page, func(item runtime.Object) error {
			all = append(all, item.(T))
			return nil
		}); err != nil {
			return nil, err
		}
		list, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		if options.Continue = list.GetContinue(); options.Continue == "" {
			return all, nil
		}
	}
}

// WorksOf returns the works that are labelled as an add-on's, on its cluster and
// on its hosting cluster.
func (h *Hub) WorksOf(ctx context.Context, addon *AddOn) ([]*Work, error) {
	own := labels.Set{addonv1alpha1.AddonLabelKey: addon.Name}.String()
	// Works that name another cluster are those that this one hosts.
	found, err := List[*Work](ctx, h.Works(addon.Namespace), Labelled(own+",!"+addonv1alpha1.AddonNamespaceLabelKey))
	if err != nil {
		return nil, err
	}
	host := addon.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey]
	if host == "" {
		return found, nil
	}
	hosted, err := List[*Work](ctx, h.Works(host), Labelled(own+","+addonv1alpha1.AddonNamespaceLabelKey+"="+addon.Namespace))
	return append(found, hosted...), err
}
