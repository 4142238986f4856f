// Package config works out which configuration objects an add-on uses on one
// cluster, and hashes them as stock OCM does. It reads specs only: a managed
// cluster can write its add-ons' status, so status never selects a config.
package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

// The config kinds that OCM defines.
var (
	Templates         = schema.GroupVersionResource{Group: addonv1alpha1.GroupName, Version: "v1alpha1", Resource: "addontemplates"}
	DeploymentConfigs = Templates.GroupVersion().WithResource("addondeploymentconfigs")
)

// Ref names a config object.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Inherited marks a config that another one replaces, and of which only the
	// variables still count. It appears in no status and in no hash annotation.
	Inherited bool `json:"inherited,omitempty"`
}

// NewRef joins the two halves in which OCM's API names a config.
func NewRef(kind addonv1alpha1.ConfigGroupResource, object addonv1alpha1.ConfigReferent) Ref {
	return Ref{Group: kind.Group, Resource: kind.Resource, Namespace: object.Namespace, Name: object.Name}
}

// Kind returns the group and resource of the object.
func (r Ref) Kind() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}

// Key identifies the object, in the form that a work's hash annotation uses.
func (r Ref) Key() string {
	return r.Kind().String() + "/" + r.Namespace + "/" + r.Name
}

// String names the object for people.
func (r Ref) String() string {
	return r.Resource + " " + path.Join(r.Namespace, r.Name)
}

// Config is a config object and its hash. Object is shared: do not change it.
type Config struct {
	Ref
	Object *unstructured.Unstructured
	Hash   string
}

// New hashes object, which ref names.
func New(ref Ref, object *unstructured.Unstructured) (Config, error) {
	// A typed struct would add empty fields, and hash differently from stock.
	content := maps.Clone(object.Object)
	for _, field := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, field)
	}
	hashed, err := json.Marshal(content)
	if err != nil {
		return Config{}, fmt.Errorf("hashing %s: %w", ref, err)
	}
	sum := sha256.Sum256(hashed)
	return Config{Ref: ref, Object: object, Hash: hex.EncodeToString(sum[:])}, nil
}

// Decode fills a typed object from the config.
func (c Config) Decode(into runtime.Object) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(c.Object.Object, into); err != nil {
		return fmt.Errorf("reading %s: %w", c.Ref, err)
	}
	return nil
}

// TemplateVersion returns a template's first image, without its registry, or else its
// name. It is "" for a config of another kind.
func (c Config) TemplateVersion() string {
	if c.Kind() != Templates.GroupResource() {
		return ""
	}
	manifests, _, _ := unstructured.NestedFieldNoCopy(c.Object.Object, "spec", "agentSpec", "workload", "manifests")
	list, _ := manifests.([]any)
	for _, manifest := range list {
		object, _ := manifest.(map[string]any)
		containers, _, _ := unstructured.NestedSlice(object, "spec", "template", "spec", "containers")
		for _, container := range containers {
			fields, _ := container.(map[string]any)
			if image, _ := fields["image"].(string); image != "" {
				return path.Base(image)
			}
		}
	}
	return c.Name
}

// Set is the configs of one add-on on one cluster, in the order of [Resolve].
type Set []Config

// First returns the config of a kind that rendering uses.
func (s Set) First(kind schema.GroupResource) (Config, bool) {
	for _, c := range s {
		if c.Kind() == kind && !c.Inherited {
			return c, true
		}
	}
	return Config{}, false
}

// Deployment returns the spec of the AddOnDeploymentConfig in force, with the
// variables that it inherits. Without one, it returns the zero value.
func (s Set) Deployment() (addonv1alpha1.AddOnDeploymentConfigSpec, error) {
	var own addonv1alpha1.AddOnDeploymentConfig
	first, ok := s.First(DeploymentConfigs.GroupResource())
	if !ok {
		return own.Spec, nil
	}
	if err := first.Decode(&own); err != nil {
		return own.Spec, err
	}
	defined := map[string]bool{}
	for _, variable := range own.Spec.CustomizedVariables {
		defined[variable.Name] = true
	}
	for _, c := range s {
		if !c.Inherited {
			continue
		}
		var replaced addonv1alpha1.AddOnDeploymentConfig
		if err := c.Decode(&replaced); err != nil {
			return own.Spec, err
		}
		for _, variable := range replaced.Spec.CustomizedVariables {
			if !defined[variable.Name] {
				defined[variable.Name] = true
				own.Spec.CustomizedVariables = append(own.Spec.CustomizedVariables, variable)
			}
		}
	}
	return own.Spec, nil
}
