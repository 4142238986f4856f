package devfleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/restmapper"
	addonclient "open-cluster-management.io/api/client/addon/clientset/versioned"
	clusterclient "open-cluster-management.io/api/client/cluster/clientset/versioned"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/devfleet/ref"
)

// Client reaches one API server as one identity.
type Client struct {
	Kube     kubernetes.Interface
	Dynamic  dynamic.Interface
	Addons   addonclient.Interface
	Works    workclient.Interface
	Clusters clusterclient.Interface

	mapper *restmapper.DeferredDiscoveryRESTMapper
}

// NewClient returns a client that uses the given access.
func NewClient(access Access) (*Client, error) {
	config := access.Config()
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	// The others cannot refuse a configuration that the first accepted.
	return &Client{
		Kube:     kube,
		Dynamic:  dynamic.NewForConfigOrDie(config),
		Addons:   addonclient.NewForConfigOrDie(config),
		Works:    workclient.NewForConfigOrDie(config),
		Clusters: clusterclient.NewForConfigOrDie(config),
		mapper:   restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(kube.Discovery())),
	}, nil
}

// Resource returns a client for the kind and namespace of an object.
func (c *Client) Resource(object ref.Object) (dynamic.ResourceInterface, error) {
	kind := schema.FromAPIVersionAndKind(object.APIVersion, object.Kind)
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset() // Its CRD may be new.
		mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object, err)
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.Dynamic.Resource(mapping.Resource), nil
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(object.Namespace), nil
}

// Get reads an object.
func (c *Client) Get(ctx context.Context, object ref.Object) (*unstructured.Unstructured, error) {
	resource, err := c.Resource(object)
	if err != nil {
		return nil, err
	}
	return resource.Get(ctx, object.Name, metav1.GetOptions{})
}

// Apply applies objects in order, server-side and by force.
func (c *Client) Apply(ctx context.Context, objects ...*unstructured.Unstructured) error {
	for _, object := range objects {
		resource, err := c.Resource(RefTo(object))
		if err != nil {
			return err
		}
		if _, err := resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "devfleet", Force: true}); err != nil {
			return fmt.Errorf("applying %s: %w", RefTo(object), err)
		}
	}
	return nil
}

// ApplyYAML applies the objects of a stream of YAML documents.
func (c *Client) ApplyYAML(ctx context.Context, documents string) error {
	objects, err := Decode(documents)
	if err != nil {
		return err
	}
	return c.Apply(ctx, objects...)
}

// Patch sends a merge patch, written in YAML or JSON.
func (c *Client) Patch(ctx context.Context, object ref.Object, patch string, subresource ...string) error {
	resource, err := c.Resource(object)
	if err != nil {
		return err
	}
	data, err := yaml.YAMLToJSON([]byte(patch))
	if err == nil {
		_, err = resource.Patch(ctx, object.Name, types.MergePatchType, data, metav1.PatchOptions{}, subresource...)
	}
	if err != nil {
		return fmt.Errorf("patching %s: %w", object, err)
	}
	return nil
}

// Delete asks for an object's deletion. It does not wait for finalizers.
func (c *Client) Delete(ctx context.Context, object ref.Object) error {
	resource, err := c.Resource(object)
	if err != nil {
		return err
	}
	// A Job's default, to orphan, would wait for a garbage collector.
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := resource.Delete(ctx, object.Name, options); err != nil {
		return fmt.Errorf("deleting %s: %w", object, err)
	}
	return nil
}

// EnsureNamespace creates a namespace unless it exists.
func (c *Client) EnsureNamespace(ctx context.Context, name string) error {
	return c.ApplyYAML(ctx, fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %q}", name))
}

// RefTo names an object.
func RefTo(object *unstructured.Unstructured) ref.Object {
	return ref.To(object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName())
}

// Decode parses a stream of YAML documents, and skips the empty ones.
func Decode(documents string) ([]*unstructured.Unstructured, error) {
	decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(documents))
	var objects []*unstructured.Unstructured
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("parsing object %d: %w", len(objects)+1, err)
		case object != nil:
			objects = append(objects, object)
		}
	}
}
