// Package layout does to a rendered chart what Helm does as it installs one: it
// gives objects their namespace, sets hooks apart and orders them, and marks what
// must outlive the release. All of it is pure.
package layout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

var namespaceKind = schema.GroupKind{Kind: "Namespace"}

// layout is one call of [Arrange].
type layout struct {
	spec    v1alpha1.AddOnChartSpec
	release render.Release
	hosted  bool
	// kept are the objects to orphan, besides those that keeps picks.
	kept map[*unstructured.Unstructured]bool
}

// Options describe the works that a chart goes into.
type Options struct {
	// Hosted says that the add-on names a hosting cluster.
	Hosted bool
	// SizeLimit is the most that a work holds. It defaults to [works.DefaultSizeLimit].
	SizeLimit int
}

// Arrange turns a rendered chart, which it takes over, into a source's output
// that lacks only the name of its revision.
func Arrange(chart render.Result, spec v1alpha1.AddOnChartSpec, release render.Release, options Options) (source.Output, error) {
	l := layout{spec: spec, release: release, kept: map[*unstructured.Unstructured]bool{}}
	all := slices.Concat(chart.CRDs, chart.Objects)
	render.Place(all, release.Namespace)

	objects := slices.Clone(chart.CRDs)
	var hooks []*unstructured.Unstructured
	for _, object := range chart.Objects {
		if render.IsHook(object) {
			hooks = append(hooks, object)
		} else {
			objects = append(objects, object)
		}
	}
	out := source.Output{
		Objects:         objects,
		ManifestConfigs: slices.Clone(spec.ManifestConfigs),
		UpdateStrategy:  ServerSide(),
		Warnings:        l.shrinkCRDs(all, cmp.Or(options.SizeLimit, works.DefaultSizeLimit)),
		Orphan:          l.keeps,
		Namespace:       release.Namespace,
		SupportsHosting: slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return works.Location(o) != "" }),
	}
	l.hosted = options.Hosted && out.SupportsHosting
	l.addNamespace(&out)

	var err error
	out.Hooks, err = l.arrangeHooks(hooks, chart.CRDs)
	return out, err
}

// ServerSide returns the strategy for a chart's objects. It has force, or an edit on the
// cluster would block both repairs and upgrades.
func ServerSide() *workv1.UpdateStrategy {
	return &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeServerSideApply, ServerSideApply: &workv1.ServerSideApplyConfig{Force: true}}
}

// Strategies reduces configs to their update strategies.
func Strategies(configs []workv1.ManifestConfigOption) (reduced []workv1.ManifestConfigOption) {
	for _, config := range configs {
		if config.UpdateStrategy != nil {
			reduced = append(reduced, workv1.ManifestConfigOption{ResourceIdentifier: config.ResourceIdentifier, UpdateStrategy: config.UpdateStrategy})
		}
	}
	return reduced
}

// shrinkCRDs drops descriptions where the spec asks for it, or a CRD would fit no work.
func (l layout) shrinkCRDs(objects []*unstructured.Unstructured, limit int) (warnings []string) {
	var shrunk []string
	for _, object := range objects {
		tooLarge := render.IsCRD(object) && !l.spec.StripCRDDescriptions && sizeOf(object) > limit
		if tooLarge {
			shrunk = append(shrunk, object.GetName())
		}
		if tooLarge || l.spec.StripCRDDescriptions {
			render.StripDescriptions(object)
		}
	}
	if len(shrunk) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the descriptions of CRD %s are dropped, as a work holds at most %d bytes: "+
		"set renderOn: Cluster to keep them, or stripCRDDescriptions to agree", strings.Join(shrunk, ", "), limit)}
}

func sizeOf(object *unstructured.Unstructured) int {
	encoded, _ := json.Marshal(object.Object) // It was parsed from JSON.
	return works.SizeOf(encoded)
}

func (l layout) keeps(object *unstructured.Unstructured) bool {
	if render.IsHook(object) && works.Runs(works.IDOf(object)) {
		return false // It could never run again.
	}
	return l.kept[object] || render.Kept(object) || render.Outlives(object.GroupVersionKind().GroupKind(), l.spec.DeleteKinds)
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
