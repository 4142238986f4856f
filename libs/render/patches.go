package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/filters/patchstrategicmerge"
	kustomize "sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/podsettings"
)

// editor changes what a chart has printed: first the pods, and then by the patches.
type editor struct {
	namespace string
	pods      *v1alpha1.PodSettings
	patches   []*patch
}

type patch struct {
	name                string
	ids                 *kustomize.SelectorRegex
	labels, annotations labels.Selector
	// body is JSON: a list of operations, or an object to merge.
	body    string
	matched bool
}

// maxTarget bounds the expressions and selectors of one target together.
const maxTarget = 4096

func newEditor(r Request) (*editor, error) {
	e := &editor{namespace: r.Release.Namespace, pods: r.Pods}
	for _, given := range r.Patches {
		target, _ := json.Marshal(given.Target) // Strings always encode.
		if len(target) > maxTarget {
			return nil, fmt.Errorf("the target of a patch has %d bytes, and the limit is %d", len(target), maxTarget)
		}
		p := &patch{name: "the patch for " + strings.NewReplacer(`"`, "", ":", ": ", ",", ", ").Replace(string(target))}
		if err := p.compile(given); err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		e.patches = append(e.patches, p)
	}
	return e, nil
}

func (p *patch) compile(given v1alpha1.Patch) error {
	t := given.Target
	body, bodyErr := yaml.YAMLToJSONStrict([]byte(given.Patch))
	if p.body = string(body); bodyErr == nil && !strings.HasPrefix(p.body, "{") && !strings.HasPrefix(p.body, "[") {
		bodyErr = errors.New("it is neither an object to merge nor a list of operations")
	}
	var idsErr, labelsErr, annotationsErr error
	p.ids, idsErr = kustomize.NewSelectorRegex(&kustomize.Selector{
		ResId: resid.ResId{Gvk: resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}, Namespace: t.Namespace, Name: t.Name},
	})
	p.labels, labelsErr = labels.Parse(t.LabelSelector)
	p.annotations, annotationsErr = labels.Parse(t.AnnotationSelector)
	return cmp.Or(bodyErr, idsErr, labelsErr, annotationsErr)
}

func (p *patch) selects(object *unstructured.Unstructured, namespace string) bool {
	kind := object.GroupVersionKind()
	return p.ids.MatchGvk(resid.Gvk{Group: kind.Group, Version: kind.Version, Kind: kind.Kind}) &&
		p.ids.MatchName(object.GetName()) && p.ids.MatchNamespace(cmp.Or(object.GetNamespace(), namespace)) &&
		p.labels.Matches(labels.Set(object.GetLabels())) && p.annotations.Matches(labels.Set(object.GetAnnotations()))
}

// apply returns nil for an object that the patch deletes.
func (p *patch) apply(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	encoded, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	node, err := kyaml.Parse(string(encoded))
	if err != nil {
		return nil, err
	}
	filter, err := p.filter(object)
	if err != nil {
		return nil, err
	}
	nodes, err := filter.Filter([]*kyaml.RNode{node})
	if err != nil || len(nodes) == 0 || nodes[0].IsNilOrEmpty() {
		return nil, err
	}
	unquote(nodes[0].YNode())
	if encoded, err = nodes[0].MarshalJSON(); err != nil {
		return nil, err
	}
	patched := &unstructured.Unstructured{}
	return patched, utiljson.Unmarshal(encoded, &patched.Object)
}

// unquote keeps a number a number where it replaces a text, whose quotes a merge passes on to it.
func unquote(node *kyaml.Node) {
	if node.Kind == kyaml.ScalarNode && node.Tag != kyaml.NodeTagString && node.Tag != "" {
		node.Style = 0
	}
	for _, child := range node.Content {
		unquote(child)
	}
}

func (p *patch) filter(object *unstructured.Unstructured) (kio.Filter, error) {
	if strings.HasPrefix(p.body, "[") {
		return patchjson6902.Filter{Patch: p.body}, nil
	}
	// The target says which object is meant, whatever the patch calls itself.
	merged := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal([]byte(p.body), &merged.Object); err != nil {
		return nil, err
	}
	merged.SetGroupVersionKind(object.GroupVersionKind())
	merged.SetNamespace(object.GetNamespace())
	merged.SetName(object.GetName())
	encoded, err := json.Marshal(merged.Object)
	if err != nil {
		return nil, err
	}
	node, err := kyaml.Parse(string(encoded))
	return patchstrategicmerge.Filter{Patch: node}, err
}

// objects returns the edited objects, and whether they differ from those given.
func (e *editor) objects(given []*unstructured.Unstructured) (edited []*unstructured.Unstructured, changed bool, err error) {
	for _, object := range given {
		if e.pods != nil {
			placed, err := podsettings.Apply(*e.pods, object)
			if err != nil {
				return nil, false, err
			}
			changed = changed || placed
		}
		for _, p := range e.patches {
			if object == nil || !p.selects(object, e.namespace) {
				continue
			}
			name := object.GetKind() + " " + object.GetName()
			p.matched, changed = true, true
			if object, err = p.apply(object); err != nil {
				return nil, false, patchError{fmt.Sprintf("%s cannot be applied to %s", p.name, name), err}
			}
		}
		if object != nil {
			edited = append(edited, object)
		}
	}
	return edited, changed, nil
}

// patchError keeps its cause apart, which may quote the object.
type patchError struct {
	what  string
	cause error
}

func (e patchError) Error() string { return e.what + ": " + e.cause.Error() }

// files edits the printed text itself, so that Helm's record of the release holds
// what is applied. A document that needs no change stays as it is.
func (e *editor) files(files map[string]string, verbatim bool) error {
	if e.pods == nil && len(e.patches) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, notesFile) {
			continue
		}
		documents, edited := documentsOf(files[name]), false
		for i, document := range documents {
			objects, err := parseAsInstalled(document, verbatim)
			if err != nil {
				continue // Reading the objects reports that.
			}
			objects, changed, err := e.objects(objects)
			if err == nil && changed {
				edited = true
				documents[i], err = printed(objects)
			}
			if err != nil {
				return err
			}
		}
		if edited {
			files[name] = strings.Join(documents, "---\n")
		}
	}
	return nil
}

func documentsOf(file string) (documents []string) {
	byKey := releaseutil.SplitManifests(file)
	order := slices.Collect(maps.Keys(byKey))
	sort.Sort(releaseutil.BySplitManifestsOrder(order))
	for _, key := range order {
		documents = append(documents, byKey[key])
	}
	return documents
}

func printed(objects []*unstructured.Unstructured) (string, error) {
	var documents []string
	for _, object := range objects {
		text, err := yaml.Marshal(object.Object)
		if err != nil {
			return "", err
		}
		// The comment also ends a final block of text, which no later line break then joins.
		documents = append(documents, string(text)+"# Patched by Pennant.\n")
	}
	return strings.Join(documents, "---\n"), nil
}

// unmatched fails if a patch has had no object, as after a chart renames one.
func (e *editor) unmatched() error {
	for _, p := range e.patches {
		if !p.matched {
			return fmt.Errorf("%s matches no object of the chart", p.name)
		}
	}
	return nil
}
