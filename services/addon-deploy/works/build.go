package works

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/lineage"
)

const addOnKind = "ManagedClusterAddOn"

// HookWork returns the work that runs a side's pre-delete hooks.
func (b *Bundle) HookWork(s Side) *workv1.ManifestWork {
	return b.build(Slot{Cluster: b.sides[s].cluster, Side: s, Hook: true}, b.sides[s].hooks, nil)
}

// SameConfigs reports whether a work was built from the bundle's configs.
func (b *Bundle) SameConfigs(work *Work) bool {
	return work.Annotations[workv1.ManifestConfigSpecHashAnnotationKey] == b.hashes
}

func (b *Bundle) build(slot Slot, manifests []manifest, existing []*Work) *workv1.ManifestWork {
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{
		Namespace:   slot.Cluster,
		Name:        slot.WorkName(b.addon),
		Labels:      map[string]string{addonv1alpha1.AddonLabelKey: b.addon.Name},
		Annotations: maps.Clone(b.options.Annotations),
	}}
	if slot.Cluster == b.addon.Namespace {
		owner := &metav1.ObjectMeta{Name: b.addon.Name, UID: b.uid}
		work.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, schema.GroupVersion(addonv1alpha1.GroupVersion).WithKind(addOnKind))}
	} else {
		work.Labels[addonv1alpha1.AddonNamespaceLabelKey] = b.addon.Namespace
	}
	if slot.Hook {
		stamp{hashes: b.hashes}.put(work)
	}

	identify := b.identifiers(slot.Cluster, existing)
	work.Spec.Executor = b.authored.Executor
	if slot.Hook {
		// No delete option: a hook that failed must go before it can run again.
		work.Spec.ManifestConfigs = b.manifestConfigs(manifests, identify, hookRules)
	} else {
		// A work has only the rules of its own objects, so that it changes only with them. One
		// that gives an object away needs none for it: no agent deletes what another work has.
		configs := b.withoutOthers(b.manifestConfigs(manifests, identify, b.probeRules), slot.Side, manifests, identify)
		work.Spec.ManifestConfigs = slices.Concat(configs, b.defaultStrategies(manifests, identify))
		work.Spec.DeleteOption = withOrphans(b.authored.DeleteOption.DeepCopy(), manifests, identify)
	}
	work.Spec.Workload.Manifests = make([]workv1.Manifest, len(manifests))
	for i, m := range manifests {
		work.Spec.Workload.Manifests[i].Raw = m.raw
	}
	return work
}

// matches reports whether a work is already what built, with manifests, would make it.
func (w *Work) matches(built *workv1.ManifestWork, manifests []manifest) bool {
	return w.hasSpec(built, manifests) && equality.Semantic.DeepEqual(w.ObjectMeta, MergeMeta(w.ObjectMeta, built.ObjectMeta))
}

func (w *Work) hasSpec(built *workv1.ManifestWork, manifests []manifest) bool {
	return w.hasManifests(manifests) && w.options == optionsDigest(built.Spec)
}

func (w *Work) hasManifests(manifests []manifest) bool {
	return slices.EqualFunc(w.Objects, manifests, func(o Object, m manifest) bool { return o.digest == m.digest })
}

// MergeMeta returns a work's current metadata with the deployer's part taken from
// built. Labels, annotations and owners that others added stay.
func MergeMeta(current, built metav1.ObjectMeta) metav1.ObjectMeta {
	merged := *current.DeepCopy()
	for _, key := range []string{
		workv1.ManifestConfigSpecHashAnnotationKey, lineage.MemoAnnotation, lineage.SerialAnnotation, lineage.PartsAnnotation,
		api.HoldPruningAnnotation, api.TakeOverAnnotation, api.RecreateAnnotation,
	} {
		delete(merged.Annotations, key)
	}
	for key, value := range built.Annotations {
		metav1.SetMetaDataAnnotation(&merged, key, value)
	}
	for key, value := range built.Labels {
		metav1.SetMetaDataLabel(&merged, key, value)
	}
	for _, owner := range built.OwnerReferences {
		// By UID alone: stock writes the owner in either API version.
		if !slices.ContainsFunc(merged.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == owner.UID }) {
			merged.OwnerReferences = append(slices.DeleteFunc(merged.OwnerReferences, isAddOn), owner)
		}
	}
	return merged
}

// Orphaned reports whether a deploy work in its add-on's namespace has lost its
// owner reference, as "kubectl delete --cascade=orphan" leaves it.
func (w *Work) Orphaned() bool {
	return !w.Hook && w.Cluster == AddOnOf(w).Namespace && !slices.ContainsFunc(w.OwnerReferences, isAddOn)
}

func isAddOn(owner metav1.OwnerReference) bool { return owner.Kind == addOnKind }
