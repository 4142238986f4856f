package render

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// crdsOf reads crds/, of the subcharts too.
func crdsOf(chart *chartv2.Chart, origins Files) ([]*unstructured.Unstructured, error) {
	files := map[string]string{}
	for _, crd := range chart.CRDObjects() {
		files[crd.Filename] = string(crd.File.Data)
	}
	return objectsOf(files, true, origins)
}

// objectsOf parses files, and sorts their objects as Helm installs them. Helm's
// own sorter will not do: it drops a hook that it does not know. It notes each
// object's file in origins.
func objectsOf(files map[string]string, verbatim bool, origins Files) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	size := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, notesFile) {
			continue
		}
		if size += len(files[name]); size > outputLimit {
			return nil, plain{fmt.Errorf("the chart renders more than the limit of %d MiB", outputLimit>>20)}
		}
		for _, document := range documentsOf(files[name]) {
			found, err := parseAsInstalled(document, verbatim)
			if safe, ok := errors.AsType[plain](err); ok {
				return nil, plain{fmt.Errorf("%s: %w", name, safe.error)}
			} else if err != nil {
				return nil, fmt.Errorf("%s does not give valid YAML: %w", name, err)
			}
			for _, object := range found {
				objects, origins[fileKey(object)] = append(objects, object), name
			}
		}
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.GetKind(), b.GetKind()))
	})
	return objects, nil
}

func rank(object *unstructured.Unstructured) int {
	if i := slices.Index(releaseutil.InstallOrder, object.GetKind()); i >= 0 {
		return i
	}
	return len(releaseutil.InstallOrder)
}

// parseAsInstalled gives a text at the end of a document the line breaks that it has
// in Helm, which puts one after each manifest, and after a hook that lacks one.
func parseAsInstalled(document string, verbatim bool) ([]*unstructured.Unstructured, error) {
	if verbatim {
		return parse(document)
	}
	objects, err := parse(document + "\n")
	if strings.HasSuffix(document, "\n") && slices.ContainsFunc(objects, IsHook) {
		return parse(document)
	}
	return objects, err
}

func parse(document string) ([]*unstructured.Unstructured, error) {
	encoded, err := yaml.YAMLToJSON([]byte(document))
	if err != nil {
		return nil, err
	}
	var content map[string]any
	if err := utiljson.Unmarshal(encoded, &content); err != nil {
		return nil, plain{errors.New("a document is not a Kubernetes object")}
	}
	if len(content) == 0 {
		return nil, nil
	}
	return flatten(content)
}

// flatten checks an object, or takes a list apart.
func flatten(content map[string]any) (objects []*unstructured.Unstructured, err error) {
	object := &unstructured.Unstructured{Object: content}
	if items, listed := content["items"]; object.GetKind() == "List" || listed && strings.HasSuffix(object.GetKind(), "List") {
		list, _ := items.([]any)
		for _, item := range list {
			content, _ := item.(map[string]any)
			found, err := flatten(content)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
		// Helm looks at the document, so a list that is a hook makes one of each item.
		hook := object.GetAnnotations()
		if maps.DeleteFunc(hook, func(key, _ string) bool { return !strings.HasPrefix(key, releasev1.HookAnnotation) }); len(hook) > 0 {
			for _, item := range objects {
				item.SetAnnotations(labels.Merge(item.GetAnnotations(), hook))
			}
		}
		return objects, nil
	}
	if object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName()+object.GetGenerateName() == "" {
		return nil, plain{errors.New("an object needs an apiVersion, a kind and a name")}
	}
	// One annotation that is not text would hide all others, those that mark a hook too.
	annotations, _, _ := unstructured.NestedFieldNoCopy(content, "metadata", "annotations")
	fields, _ := annotations.(map[string]any)
	for key, value := range fields {
		if _, text := value.(string); !text && value != nil {
			return nil, plain{fmt.Errorf("the annotation %s of a %s is not a string: quote it", key, object.GetKind())}
		}
	}
	return []*unstructured.Unstructured{object}, nil
}

// Parse reads the objects of a manifest in Helm's record of a revision.
func Parse(manifest string) ([]*unstructured.Unstructured, error) {
	objects, err := objectsOf(map[string]string{"the manifest": strings.TrimSuffix(manifest, "\n") + "\n"}, true, Files{})
	if _, safe := errors.AsType[plain](err); err != nil && !safe {
		return nil, errors.New("the manifest is not valid YAML") // The cause may quote a secret.
	}
	return objects, err
}
