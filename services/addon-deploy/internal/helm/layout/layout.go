// Package layout does to a rendered chart what Helm does as it installs one: it
// gives objects their namespace, sets hooks apart and orders them, and marks what
// must outlive the release. All of it is pure.
package layout

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/engine"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

const resourcePolicyAnnotation = "helm.sh/resource-policy"

// layout is one call of [Arrange].
type layout struct {
	spec    v1alpha1.AddOnChartSpec
	release engine.Release
	hosted  bool
	// kept are the objects to orphan, besides those that keeps picks.
	kept map[*unstructured.Unstructured]bool
}

// Arrange turns a rendered chart, which it takes over, into a source's output
// that lacks only the name of its revision. hosted says that the add-on names a
// hosting cluster.
func Arrange(chart engine.Result, spec v1alpha1.AddOnChartSpec, release engine.Release, hosted bool) (source.Output, error) {
	l := layout{spec: spec, release: release, hosted: hosted, kept: map[*unstructured.Unstructured]bool{}}
	all := slices.Concat(chart.CRDs, chart.Objects)
	place(all, release.Namespace)

	objects := slices.Clone(chart.CRDs)
	var hooks []*unstructured.Unstructured
	for _, object := range chart.Objects {
		if _, hook := object.GetAnnotations()[hookAnnotation]; hook {
			hooks = append(hooks, object)
		} else {
			objects = append(objects, object)
		}
	}
	if spec.StripCRDDescriptions {
		for _, object := range all {
			stripDescriptions(object)
		}
	}
	out := source.Output{
		Objects:         objects,
		ManifestConfigs: slices.Clone(spec.ManifestConfigs),
		// With force, or an edit on the cluster would block both repairs and upgrades.
		UpdateStrategy:  &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeServerSideApply, ServerSideApply: &workv1.ServerSideApplyConfig{Force: true}},
		Orphan:          l.keeps,
		Namespace:       release.Namespace,
		SupportsHosting: slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return works.Location(o) != "" }),
	}
	l.hosted = hosted && out.SupportsHosting
	l.addNamespace(&out)

	var err error
	out.Hooks, err = l.arrangeHooks(hooks, chart.CRDs)
	return out, err
}

func (l layout) keeps(object *unstructured.Unstructured) bool {
	annotations := object.GetAnnotations()
	if _, hook := annotations[hookAnnotation]; hook && works.Runs(works.IDOf(object)) {
		return false // It could never run again.
	}
	kind := object.GroupVersionKind().GroupKind()
	return l.kept[object] ||
		strings.EqualFold(strings.TrimSpace(annotations[resourcePolicyAnnotation]), "keep") ||
		(kind == crdKind || kind == namespaceKind || kind == claimKind) && !slices.Contains(l.spec.DeleteKinds, kind.Kind)
}

// addNamespace is "helm install --create-namespace", unless the chart has the
// namespace itself.
func (l layout) addNamespace(out *source.Output) {
	added := []*unstructured.Unstructured{l.namespace()}
	if slices.ContainsFunc(out.Objects, func(o *unstructured.Unstructured) bool {
		return o.GroupVersionKind().GroupKind() == namespaceKind && o.GetName() == l.release.Namespace
	}) {
		return
	}
	if l.hosted {
		added = append(added, l.namespace())
		added[1].SetAnnotations(map[string]string{addonv1alpha1.HostedManifestLocationAnnotationKey: addonv1alpha1.HostedManifestLocationHostingValue})
	}
	out.Objects = append(added, out.Objects...)
	out.ManifestConfigs = append(out.ManifestConfigs, l.namespaceConfig())
}

// namespace is never deleted, as it may be anybody's.
func (l layout) namespace() *unstructured.Unstructured {
	namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	namespace.SetName(l.release.Namespace)
	l.kept[namespace] = true
	return namespace
}

// namespaceConfig keeps a bare namespace from clearing the labels that another
// work has applied to it.
func (l layout) namespaceConfig() workv1.ManifestConfigOption {
	return workv1.ManifestConfigOption{
		ResourceIdentifier: workv1.ResourceIdentifier{Resource: "namespaces", Name: l.release.Namespace},
		UpdateStrategy:     &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeCreateOnly},
	}
}

func kindAndName(object *unstructured.Unstructured) string {
	return fmt.Sprintf("%s/%s", object.GetKind(), object.GetName())
}
