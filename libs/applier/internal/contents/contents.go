// Package contents looks inside what an add-on is about to delete. A Namespace takes its
// objects with it, and a CRD its custom resources. A volume would hang on its claim.
package contents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/pager"

	"pennant.dev/pennant/libs/applier/internal/ownership"
	"pennant.dev/pennant/libs/applier/manifest"
)

var claims = schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumeclaims"}

// Search is for one owner.
type Search struct {
	Owner ownership.Owner
	// Waived says that the owner has asked for Namespaces and CRDs to go, whatever they hold.
	Waived bool
	// Upgrading says that the owner stays, and with it the claims that it has not deleted by now.
	Upgrading bool
	// Client has the owner's rights, and reads claims.
	Client    dynamic.Interface
	Metadata  metadata.Interface
	Discovery discovery.DiscoveryInterface
}

// Dependent returns an object that stays and cannot do without the live one, or the zero ID.
func (s Search) Dependent(ctx context.Context, live *unstructured.Unstructured) (manifest.ID, error) {
	switch kind := live.GroupVersionKind().GroupKind().String(); {
	case s.Owner.AddOn == "": // A plain work deletes as under stock OCM.
	case kind == "PersistentVolume":
		return s.claimOf(ctx, live)
	case s.Waived:
	case kind == "Namespace":
		return s.inNamespace(ctx, live.GetName())
	case kind == "CustomResourceDefinition.apiextensions.k8s.io":
		return s.ofDefinition(ctx, live)
	}
	return manifest.ID{}, nil
}

func (s Search) claimOf(ctx context.Context, volume *unstructured.Unstructured) (manifest.ID, error) {
	ref, _, _ := unstructured.NestedStringMap(volume.Object, "spec", "claimRef")
	if ref["name"] == "" {
		return manifest.ID{}, nil
	}
	claim, err := s.Client.Resource(claims).Namespace(ref["namespace"]).Get(ctx, ref["name"], metav1.GetOptions{})
	switch {
	case unreadable(err):
	case err != nil:
		return manifest.ID{}, fmt.Errorf("reading its claim: %w", err)
	case ref["uid"] != "" && ref["uid"] != string(claim.GetUID()), claim.GetDeletionTimestamp() != nil:
	case s.Upgrading, !s.Owner.Takes(claim):
		return idOf(claims, claim), nil
	}
	return manifest.ID{}, nil
}

func (s Search) inNamespace(ctx context.Context, namespace string) (manifest.ID, error) {
	// An API that is down keeps Kubernetes, too, from deleting what it holds.
	lists, err := discovery.ServerPreferredNamespacedResources(s.Discovery)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return manifest.ID{}, fmt.Errorf("finding what it holds: %w", err)
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	if err != nil {
		return manifest.ID{}, fmt.Errorf("finding what it holds: %w", err)
	}
	for resource := range resources {
		if !slices.Contains(fleeting, resource.GroupResource().String()) {
			if id, err := s.among(ctx, resource, namespace); id.Name != "" || err != nil {
				return id, err
			}
		}
	}
	return manifest.ID{}, nil
}

func (s Search) ofDefinition(ctx context.Context, crd *unstructured.Unstructured) (manifest.ID, error) {
	plural, group, _ := strings.Cut(crd.GetName(), ".")
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	var resource schema.GroupVersionResource
	for _, version := range versions {
		// The stored version needs no conversion webhook, which may be gone by now.
		if v, _ := version.(map[string]any); v["served"] == true && (resource.Empty() || v["storage"] == true) {
			resource = schema.GroupVersionResource{Group: group, Version: fmt.Sprint(v["name"]), Resource: plural}
		}
	}
	if resource.Empty() {
		return manifest.ID{}, nil
	}
	return s.among(ctx, resource, metav1.NamespaceAll)
}

var errFound = errors.New("found")

func (s Search) among(ctx context.Context, resource schema.GroupVersionResource, namespace string) (found manifest.ID, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return s.Metadata.Resource(resource).Namespace(namespace).List(ctx, options)
	})
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(item)
		if object := (&unstructured.Unstructured{Object: content}); err == nil && stays(s.Owner, idOf(resource, object), object) {
			found, err = idOf(resource, object), errFound
		}
		return err
	})
	if err == nil || errors.Is(err, errFound) || unreadable(err) {
		return found, nil
	}
	return found, fmt.Errorf("looking for %s that would go with it: %w", resource.GroupResource(), err)
}

func unreadable(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }

func idOf(resource schema.GroupVersionResource, object metav1.Object) manifest.ID {
	return manifest.ID{Group: resource.Group, Resource: resource.Resource, Namespace: object.GetNamespace(), Name: object.GetName()}
}
