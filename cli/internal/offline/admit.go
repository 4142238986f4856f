package offline

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/cli/internal/conform"
	"pennant.dev/pennant/cli/internal/files"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/crds"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// ocmKinds are checked against their Go types, as their CRDs are not ours to ship.
var ocmKinds = map[string]struct {
	typed      runtime.Object
	namespaced bool
	// namespaceField of the spec is the one default that a rendering depends on.
	namespaceField string
}{
	"ManagedCluster":         {typed: &clusterv1.ManagedCluster{}},
	"ClusterManagementAddOn": {typed: &addonv1alpha1.ClusterManagementAddOn{}},
	"AddOnTemplate":          {typed: &addonv1alpha1.AddOnTemplate{}},
	"ManagedClusterAddOn":    {&addonv1alpha1.ManagedClusterAddOn{}, true, "installNamespace"},
	"AddOnDeploymentConfig":  {&addonv1alpha1.AddOnDeploymentConfig{}, true, "agentInstallNamespace"},
}

// Admit is [files.API.Admit] with the schemas that this program is built with. It
// keeps a cluster's status, which has its version and claims.
func Admit(object files.Object) (schema.GroupResource, error) {
	kind := object.GroupVersionKind()
	resource := schema.GroupResource{Group: kind.Group, Resource: strings.ToLower(kind.Kind) + "s"}
	known, ok := ocmKinds[kind.Kind]
	switch {
	case !ok && kind.Group != api.Group:
		return resource, fmt.Errorf("a hub has no such kind in %s", kind.GroupVersion())
	case !known.namespaced:
		object.SetNamespace("")
	case object.GetNamespace() == "":
		return resource, errors.New("it needs a metadata.namespace")
	}
	if err := conform.Metadata(object.Unstructured, apivalidation.NameIsDNSSubdomain); err != nil {
		return resource, err
	}
	if !ok {
		return resource, fitOwn(object, resource)
	}
	if err := conform.Typed(object.Unstructured, known.typed); err != nil {
		return resource, err
	}
	if _, set, _ := unstructured.NestedString(object.Object, "spec", known.namespaceField); known.namespaceField != "" && !set {
		return resource, unstructured.SetNestedField(object.Object, source.DefaultNamespace, "spec", known.namespaceField)
	}
	return resource, checkManifests(object)
}

// fitOwn checks one of Pennant's kinds against its CRD, and fills in the defaults.
func fitOwn(object files.Object, resource schema.GroupResource) error {
	text, err := fs.ReadFile(crds.Files, resource.Group+"_"+resource.Resource+".yaml")
	if err != nil {
		return fmt.Errorf("a hub has no such kind in %s", object.GetAPIVersion())
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	shape, err := files.Structural(crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
	if err != nil {
		return err
	}
	delete(object.Object, "status")
	return files.Fit(object.Object, shape)
}

// checkManifests refuses, as the hub does, a template's manifest whose namespace or
// label is a {{VARIABLE}}.
func checkManifests(object files.Object) error {
	manifests, _, _ := unstructured.NestedSlice(object.Object, "spec", "agentSpec", "workload", "manifests")
	for i, manifest := range manifests {
		fields, _ := manifest.(map[string]any)
		if err := conform.Metadata(&unstructured.Unstructured{Object: fields}, func(string, bool) []string { return nil }); err != nil {
			return fmt.Errorf("spec.agentSpec.workload.manifests[%d].%w", i, err)
		}
	}
	return nil
}
