// Package kinds finds the resource that serves a kind on the managed cluster.
// It asks only about the group versions that works use, so an unrelated API
// that is broken costs nothing, and it remembers what it has found.
package kinds

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Resource is how a kind is served.
type Resource struct {
	Name       string
	Namespaced bool
	kind       string
}

// Catalog is a cache of the cluster's discovery documents.
type Catalog struct {
	client rest.Interface

	mu       sync.Mutex
	versions map[schema.GroupVersion]*groupVersion
}

type groupVersion struct {
	mu        sync.Mutex // Held while fetching, so that workers share one request.
	fetched   time.Time
	resources []Resource
}

// NewCatalog returns a catalog that reads through a discovery client's REST client.
func NewCatalog(client rest.Interface) *Catalog {
	return &Catalog{client: client, versions: map[schema.GroupVersion]*groupVersion{}}
}

// Find returns the resource that serves a kind. It believes that there is none
// only from a document that was fetched after since.
func (c *Catalog) Find(ctx context.Context, gvk schema.GroupVersionKind, since time.Time) (Resource, error) {
	resource, found, err := c.lookup(ctx, gvk.GroupVersion(), since, func(r Resource) bool { return r.kind == gvk.Kind })
	if err == nil && !found {
		err = fmt.Errorf("the server doesn't have a resource type %q", gvk.Kind)
	}
	return resource, err
}

// Serving returns the resource in a version that is served, its own if
// possible. It returns false if the resource, and so all its objects, are gone.
func (c *Catalog) Serving(ctx context.Context, gvr schema.GroupVersionResource) (schema.GroupVersionResource, bool, error) {
	now := time.Now()
	named := func(r Resource) bool { return r.Name == gvr.Resource }
	if _, found, err := c.lookup(ctx, gvr.GroupVersion(), now, named); found || err != nil || gvr.Group == "" {
		return gvr, found, err
	}
	var group metav1.APIGroup
	if err := c.client.Get().AbsPath("/apis", gvr.Group).Do(ctx).Into(&group); err != nil && !apierrors.IsNotFound(err) {
		return gvr, false, fmt.Errorf("discovering API group %s: %w", gvr.Group, err)
	}
	for _, version := range group.Versions {
		gvr.Version = version.Version
		if _, found, err := c.lookup(ctx, gvr.GroupVersion(), now, named); found || err != nil {
			return gvr, found, err
		}
	}
	return gvr, false, nil
}

// Forget drops what is known about an API group.
func (c *Catalog) Forget(group string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for gv := range c.versions {
		if gv.Group == group {
			delete(c.versions, gv)
		}
	}
}

func (c *Catalog) lookup(ctx context.Context, gv schema.GroupVersion, since time.Time, match func(Resource) bool) (Resource, bool, error) {
	c.mu.Lock()
	entry := c.versions[gv]
	if entry == nil {
		entry = &groupVersion{}
		c.versions[gv] = entry
	}
	c.mu.Unlock()

	entry.mu.Lock()
	defer entry.mu.Unlock()
	i := slices.IndexFunc(entry.resources, match)
	if i < 0 && entry.fetched.Before(since) {
		started := time.Now()
		resources, err := c.fetch(ctx, gv)
		if err != nil {
			return Resource{}, false, err
		}
		entry.fetched, entry.resources = started, resources
		i = slices.IndexFunc(resources, match)
	}
	if i < 0 {
		return Resource{}, false, nil
	}
	return entry.resources[i], true, nil
}

func (c *Catalog) fetch(ctx context.Context, gv schema.GroupVersion) ([]Resource, error) {
	root := "/apis"
	if gv.Group == "" {
		root = "/api"
	}
	var list metav1.APIResourceList
	if err := c.client.Get().AbsPath(root, gv.Group, gv.Version).Do(ctx).Into(&list); err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("discovering API %s: %w", gv, err)
	}
	var resources []Resource
	for _, r := range list.APIResources {
		if !strings.Contains(r.Name, "/") {
			resources = append(resources, Resource{Name: r.Name, Namespaced: r.Namespaced, kind: r.Kind})
		}
	}
	return resources, nil
}
