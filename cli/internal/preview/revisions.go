package preview

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Revisions lists what differs between two revisions of an add-on: in their configs, and in
// each manifest of a template. It renders nothing, so it is the same for every cluster.
func Revisions(from, to *v1alpha1.AddOnRevision) ([]Change, error) {
	before, err := unpack(from)
	if err != nil {
		return nil, err
	}
	after, err := unpack(to)
	if err != nil {
		return nil, err
	}
	return differences("", before, after)
}

func unpack(revision *v1alpha1.AddOnRevision) (map[place]placed, error) {
	if problem := revision.Spec.Problem; problem != "" {
		return nil, fmt.Errorf("revision %d could not be recorded: %s", revision.Spec.Number, problem)
	}
	found := map[place]placed{}
	add := func(id works.ID, object map[string]any) {
		// Two templates of one revision may hold the same object.
		for name, n := id.Name, 2; found[place{ID: id}].manifest != nil; n++ {
			id.Name = fmt.Sprintf("%s (%d)", name, n)
		}
		found[place{ID: id}] = placed{manifest: &unstructured.Unstructured{Object: object}}
	}
	if raw := revision.Spec.Definition; raw != nil {
		var choice map[string]any
		if err := utiljson.Unmarshal(raw.Raw, &choice); err != nil {
			return nil, fmt.Errorf("reading revision %d: %w", revision.Spec.Number, err)
		}
		add(works.ID{GroupKind: schema.GroupKind{Group: addonv1alpha1.GroupName, Kind: "ClusterManagementAddOn"}, Name: revision.Spec.AddOn}, choice)
	}
	for _, pinned := range revision.Spec.Configs {
		config := &unstructured.Unstructured{}
		if err := utiljson.Unmarshal(pinned.Object.Raw, &config.Object); err != nil {
			return nil, fmt.Errorf("reading revision %d: %w", revision.Spec.Number, err)
		}
		id := works.IDOf(config)
		delete(config.Object, "metadata")
		delete(config.Object, "status")
		for _, manifest := range takeManifests(config) {
			add(works.IDOf(&unstructured.Unstructured{Object: manifest}), manifest)
		}
		hidePatches(config.Object["spec"])
		add(id, config.Object)

		// A revision holds only the names of copies, which change when their content does.
		for _, values := range pinned.Values {
			add(works.ID{GroupKind: schema.GroupKind{Kind: values.Kind}, Name: values.Name}, map[string]any{"kind": "Secret", "data": map[string]any{"values": values.Copy}})
		}
		if pinned.Archive != "" {
			add(works.ID{GroupKind: schema.GroupKind{Kind: "Archive"}, Name: pinned.Name}, map[string]any{"archive": pinned.Archive})
		}
	}
	return found, nil
}

// takeManifests takes a template's manifests out of it, so that each is compared with its namesake.
func takeManifests(template *unstructured.Unstructured) (taken []map[string]any) {
	path := []string{"spec", "agentSpec", "workload", "manifests"}
	value, _, _ := unstructured.NestedFieldNoCopy(template.Object, path...)
	list, _ := value.([]any)
	for _, entry := range list {
		if manifest, ok := entry.(map[string]any); ok {
			taken = append(taken, manifest)
		}
	}
	unstructured.RemoveNestedField(template.Object, path...)
	return taken
}

var (
	dataField = regexp.MustCompile(`\b(data|stringData)\b`)
	plainKind = regexp.MustCompile(`^\w+$`)
)

// hidePatches hides each of a chart's patches that may write a Secret's values.
func hidePatches(spec any) {
	fields, _ := spec.(map[string]any)
	patches, _ := fields["patches"].([]any)
	for _, entry := range patches {
		patch, _ := entry.(map[string]any)
		text, _ := patch["patch"].(string)
		kind, _, _ := unstructured.NestedString(patch, "target", "kind")
		if dataField.MatchString(text) && (kind == "Secret" || !plainKind.MatchString(kind)) {
			// As the data of a Secret it is hidden, and still shows if it has changed.
			patch["patch"] = map[string]any{"kind": "Secret", "data": text}
		}
	}
	overrides, _ := fields["overrides"].([]any)
	for _, override := range overrides {
		hidePatches(override)
	}
}
