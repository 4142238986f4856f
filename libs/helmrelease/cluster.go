package helmrelease

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/libs/wire"
)

// maxListed bounds what one call of lookup may list.
const maxListed = 5000

// Cluster is a managed cluster as one release may use it.
type Cluster struct {
	Dynamic   dynamic.Interface
	discovery *discovery.DiscoveryClient
	core      corev1client.CoreV1Interface
	metadata  metadata.Interface
}

// Connect makes no request. With a ServiceAccount in spec, all later ones are made as it.
func Connect(config *rest.Config, client *http.Client, spec v1alpha1.ChartReleaseSpec) (*Cluster, error) {
	if spec.ServiceAccountName != "" {
		as := transport.ImpersonationConfig{UserName: "system:serviceaccount:" + spec.Namespace + ":" + spec.ServiceAccountName}
		client = &http.Client{Transport: transport.NewImpersonatingRoundTripper(as, client.Transport)}
	}
	c := &Cluster{}
	var errs [4]error
	c.Dynamic, errs[0] = wire.Dynamic(config, client)
	c.discovery, errs[1] = discovery.NewDiscoveryClientForConfigAndClient(config, client)
	c.core, errs[2] = corev1client.NewForConfigAndClient(config, client)
	c.metadata, errs[3] = metadata.NewForConfigAndClient(config, client)
	return c, errors.Join(errs[:]...)
}

// History returns Helm's records of a release.
func (c *Cluster) History(release types.NamespacedName) History {
	return History{release.Name, c.core.Secrets(release.Namespace), c.metadata.Resource(Secrets).Namespace(release.Namespace)}
}

// Secrets is the resource that holds Helm's records.
var Secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// Survey is what a cluster served at one moment.
type Survey struct {
	render.Cluster
	client dynamic.Interface
	kinds  map[schema.GroupVersionKind]metav1.APIResource
	// silent are the APIs that are registered and did not answer.
	silent map[schema.GroupVersion]error
}

// Survey asks the cluster afresh. As in Helm, an API that does not answer is no obstacle.
func (c *Cluster) Survey(ctx context.Context) (*Survey, error) {
	version, err := c.discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's version: %w", err)
	}
	s := &Survey{
		Cluster: render.Cluster{Version: version.GitVersion, Major: version.Major, Minor: version.Minor, Discovered: true},
		client:  c.Dynamic, kinds: map[schema.GroupVersionKind]metav1.APIResource{},
	}
	groups, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		s.silent = partial.Groups
	} else if err != nil {
		return nil, fmt.Errorf("reading the cluster's APIs: %w", err)
	}
	for _, group := range groups {
		for _, version := range group.Versions {
			s.APIs = append(s.APIs, version.GroupVersion)
		}
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if s.APIs = append(s.APIs, list.GroupVersion+"/"+resource.Kind); !strings.Contains(resource.Name, "/") {
				s.kinds[schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)] = resource
			}
		}
	}
	return s, nil
}

// Client returns the client for what a query names, or nil if its kind is not served.
func (s *Survey) Client(q render.Query) (client dynamic.ResourceInterface, namespaced bool) {
	kind := schema.FromAPIVersionAndKind(q.APIVersion, q.Kind)
	resource, served := s.kinds[kind]
	if !served {
		return nil, false
	}
	all := s.client.Resource(kind.GroupVersion().WithResource(resource.Name))
	if resource.Namespaced {
		return all.Namespace(q.Namespace), true
	}
	return all, false
}

// Lookup is Helm's function of that name.
func (s *Survey) Lookup(ctx context.Context, q render.Query) (map[string]any, error) {
	client, namespaced := s.Client(q)
	switch {
	case client == nil:
		return nil, s.silent[schema.FromAPIVersionAndKind(q.APIVersion, q.Kind).GroupVersion()]
	case q.Name == "":
		list, err := client.List(ctx, metav1.ListOptions{Limit: maxListed})
		if err != nil {
			return nil, err
		} else if list.GetContinue() != "" {
			return nil, fmt.Errorf("there are more than the limit of %d", maxListed)
		}
		return list.UnstructuredContent(), nil
	case namespaced && q.Namespace == "":
		return nil, nil
	}
	object, err := client.Get(ctx, q.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return object.Object, nil
}
