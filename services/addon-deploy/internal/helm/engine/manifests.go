package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// crdsOf reads crds/, of the subcharts too.
func crdsOf(chart *chartv2.Chart) ([]*unstructured.Unstructured, error) {
	files := map[string]string{}
	for _, crd := range chart.CRDObjects() {
		files[crd.Filename] = string(crd.File.Data)
	}
	return objectsOf(files)
}

// objectsOf parses files, and sorts their objects as Helm installs them. Helm's
// own sorter will not do: it drops a hook that it does not know.
func objectsOf(files map[string]string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	size := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		if size += len(files[name]); size > outputLimit {
			return nil, plain{fmt.Errorf("the chart renders more than the limit of %d MiB", outputLimit>>20)}
		}
		documents := releaseutil.SplitManifests(files[name])
		order := slices.Collect(maps.Keys(documents))
		sort.Sort(releaseutil.BySplitManifestsOrder(order))
		for _, key := range order {
			found, err := parse(documents[key])
			if safe, ok := errors.AsType[plain](err); ok {
				return nil, plain{fmt.Errorf("%s: %w", name, safe.error)}
			} else if err != nil {
				return nil, fmt.Errorf("%s does not give valid YAML: %w", name, err)
			}
			objects = append(objects, found...)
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
