// Package local reads and writes the member cluster's ClusterSets and
// ClusterClaims, in whichever version its CRDs serve. Both versions decode
// into v1alpha2's types, which have the fields of both.
package local

import (
	"context"
	"fmt"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha1"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/wire"
)

// Client is a typed client for one resource in the service's namespace.
//
// Until v1alpha2 has answered, each list, watch and patch tries it first, so
// an upgrade of the CRDs is followed. It never goes back: with Antrea's CRDs, a
// write through v1alpha1 would drop spec.clusterID.
type Client[T informer.Object, L runtime.Object] struct {
	older, newer *gentype.ClientWithList[T, L]
	upgraded     atomic.Bool
}

// ClusterSets is the Client for ClusterSets.
type ClusterSets = Client[*v1alpha2.ClusterSet, *v1alpha2.ClusterSetList]

// Claims is the Client for ClusterClaims.
type Claims = Client[*v1alpha2.ClusterClaim, *v1alpha2.ClusterClaimList]

// NewClusterSets fails if the cluster serves neither version.
func NewClusterSets(ctx context.Context, svc *app.Service) (*ClusterSets, error) {
	const resource = "clustersets"
	upgraded, err := svc.Serves(ctx, svc.Local, v1alpha2.GroupVersion.WithResource(resource))
	if err == nil && !upgraded {
		err = svc.Require(ctx, svc.Local, v1alpha1.GroupVersion.WithResource(resource))
	}
	if err != nil {
		return nil, err
	}
	c, err := newClient(svc, resource,
		func() *v1alpha2.ClusterSet { return &v1alpha2.ClusterSet{} },
		func() *v1alpha2.ClusterSetList { return &v1alpha2.ClusterSetList{} })
	if err != nil {
		return nil, err
	}
	c.upgraded.Store(upgraded)
	return c, nil
}

// NewClaims does not ask for the CRD, which only a set without spec.clusterID needs.
func NewClaims(svc *app.Service) (*Claims, error) {
	return newClient(svc, "clusterclaims",
		func() *v1alpha2.ClusterClaim { return &v1alpha2.ClusterClaim{} },
		func() *v1alpha2.ClusterClaimList { return &v1alpha2.ClusterClaimList{} })
}

func newClient[T informer.Object, L runtime.Object](svc *app.Service, resource string, object func() T, list func() L) (*Client[T, L], error) {
	var clients []*gentype.ClientWithList[T, L]
	for _, version := range []schema.GroupVersion{v1alpha1.GroupVersion, v1alpha2.GroupVersion} {
		scheme := runtime.NewScheme()
		scheme.AddKnownTypes(version, object(), list())
		metav1.AddToGroupVersion(scheme, version)
		client, err := restClient(svc.Local, version, scheme)
		if err != nil {
			return nil, fmt.Errorf("building a client for %s: %w", resource, err)
		}
		clients = append(clients, gentype.NewClientWithList(resource, client, runtime.NewParameterCodec(scheme), svc.Namespace, object, list))
	}
	return &Client[T, L]{older: clients[0], newer: clients[1]}, nil
}

func restClient(cluster *kubeclient.Cluster, version schema.GroupVersion, scheme *runtime.Scheme) (rest.Interface, error) {
	config := rest.CopyConfig(cluster.Config)
	config.APIPath, config.GroupVersion = "/apis", &version
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = wire.Codecs(scheme)
	return rest.RESTClientForConfigAndClient(config, cluster.HTTP)
}

// GroupVersion returns the version in use.
func (c *Client[T, L]) GroupVersion() schema.GroupVersion {
	return c.current().GetClient().APIVersion()
}

func (c *Client[T, L]) current() *gentype.ClientWithList[T, L] {
	if c.upgraded.Load() {
		return c.newer
	}
	return c.older
}

// fallBack takes the outcome of a request to v1alpha2, and reports whether to try v1alpha1.
func (c *Client[T, L]) fallBack(err error) bool {
	if err == nil {
		c.upgraded.Store(true)
	}
	return apierrors.IsNotFound(err) && !c.upgraded.Load()
}

// List implements informer.Client.
func (c *Client[T, L]) List(ctx context.Context, options metav1.ListOptions) (L, error) {
	list, err := c.newer.List(ctx, options)
	if c.fallBack(err) {
		return c.older.List(ctx, options)
	}
	return list, err
}

// Watch implements informer.Client.
func (c *Client[T, L]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	// The watch itself cannot tell: client-go opens an empty one if the connection is lost.
	if !c.upgraded.Load() {
		if _, err := c.newer.List(ctx, metav1.ListOptions{Limit: 1}); !c.fallBack(err) && err != nil {
			return nil, err
		}
	}
	return c.current().Watch(ctx, options)
}

// Create implements patcher.Client.
func (c *Client[T, L]) Create(ctx context.Context, object T, options metav1.CreateOptions) (T, error) {
	return c.current().Create(ctx, object, options)
}

// Patch implements patcher.Client.
func (c *Client[T, L]) Patch(ctx context.Context, name string, kind types.PatchType, patch []byte, options metav1.PatchOptions, subresources ...string) (T, error) {
	patched, err := c.newer.Patch(ctx, name, kind, patch, options, subresources...)
	if c.fallBack(err) {
		return c.older.Patch(ctx, name, kind, patch, options, subresources...)
	}
	return patched, err
}

// Delete implements patcher.Client.
func (c *Client[T, L]) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	return c.current().Delete(ctx, name, options)
}
