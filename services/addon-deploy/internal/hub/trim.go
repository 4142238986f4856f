package hub

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/addon-deploy/internal/digest"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// trimCluster keeps what sources and health depend on, so that any difference
// between two trimmed versions matters.
func trimCluster(cluster *clusterv1.ManagedCluster) {
	maps.DeleteFunc(cluster.Labels, func(key, _ string) bool { return strings.HasPrefix(key, source.HealthLabelPrefix) })
	if _, known := cluster.Annotations[api.CredentialExpiresAnnotation]; known && api.RenewsItself(cluster) {
		cluster.Annotations[api.CredentialExpiresAnnotation] = "" // A renewal is no reason to render.
	}
	cluster.Spec = clusterv1.ManagedClusterSpec{HubAcceptsClient: cluster.Spec.HubAcceptsClient}
	cluster.Status = clusterv1.ManagedClusterStatus{
		Version:       cluster.Status.Version,
		ClusterClaims: cluster.Status.ClusterClaims,
		Conditions: slices.DeleteFunc(cluster.Status.Conditions, func(c metav1.Condition) bool {
			return c.Type != clusterv1.ManagedClusterConditionAvailable && c.Type != api.WorkStatusAvailable
		}),
	}
}

// summary stands in a cached work in the place of its manifests. It never
// changes, so copies share it.
type summary struct{ work *works.Work }

func (summary) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

func (s summary) DeepCopyObject() runtime.Object { return s }

// trimWork replaces a work's lists with placeholders. No real list equals one, so
// a patch computed from the cached work always sets or clears them.
func trimWork(work *workv1.ManifestWork) {
	summarized, ours := works.Summarize(work)
	if !ours {
		work.Spec, work.Status = workv1.ManifestWorkSpec{}, workv1.ManifestWorkStatus{}
		return
	}
	summarized.ObjectMeta = metav1.ObjectMeta{} // The cached work's own is newer after a delete.
	work.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Object: summary{summarized}}}}
	if len(work.Spec.ManifestConfigs) > 0 {
		work.Spec.ManifestConfigs = make([]workv1.ManifestConfigOption, 1)
	}
	// Tracing has to see whether a write changed the status.
	reports := digest.Of(work.Status.ResourceStatus)
	work.Status.ResourceStatus.Manifests = []workv1.ManifestCondition{{ResourceMeta: workv1.ManifestResourceMeta{Name: reports}}}
}

// summaryOf returns what trimWork kept, or nil if the work is not an add-on's.
func summaryOf(cached *workv1.ManifestWork) *works.Work {
	if len(cached.Spec.Workload.Manifests) == 0 {
		return nil
	}
	work := *cached.Spec.Workload.Manifests[0].Object.(summary).work
	work.ObjectMeta = cached.ObjectMeta
	return &work
}

// Failed reports whether a cached work, which may be nil, is refused or has an object that has failed.
func Failed(cached *workv1.ManifestWork) bool {
	if cached == nil {
		return false
	}
	work := summaryOf(cached)
	return work != nil && work.Current(work.Applied) && (work.Applied.Status == metav1.ConditionFalse ||
		slices.ContainsFunc(work.Objects, func(o works.Object) bool { return o.Readiness.Progress == readiness.Failed }))
}

func workIndex(cached *workv1.ManifestWork) []string {
	if len(cached.Spec.Workload.Manifests) == 0 {
		return nil
	}
	return []string{works.AddOnOf(cached).String()}
}

// WorkSet is an add-on's works as they were cached at one moment. Writes are
// made against these versions, so that none rests on a decision about another.
type WorkSet struct {
	All    []*works.Work
	Cached map[*works.Work]*workv1.ManifestWork
}

// WorksOf returns the works of an add-on, which need not exist any more.
func (h *Hub) WorksOf(addon types.NamespacedName) WorkSet {
	set := WorkSet{Cached: map[*works.Work]*workv1.ManifestWork{}}
	for _, cached := range h.Works.ByIndex(byAddOn, addon.String()) {
		work := summaryOf(cached)
		set.All, set.Cached[work] = append(set.All, work), cached
	}
	// In order, so that messages name the same work each time.
	slices.SortFunc(set.All, func(a, b *works.Work) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return set
}

// Leftovers returns those of the works that must go once their add-on is gone.
func (s WorkSet) Leftovers() []*works.Work {
	return slices.DeleteFunc(slices.Clone(s.All), func(w *works.Work) bool { return w.DeletionTimestamp != nil || w.Orphaned() })
}

// ClusterChanged reports whether a cluster came or went, or changed in what is cached of it.
func ClusterChanged(change informer.Change[*clusterv1.ManagedCluster]) bool {
	a, b := change.Old, change.New
	return change.Added() || change.Deleted() || !maps.Equal(a.Labels, b.Labels) || !maps.Equal(a.Annotations, b.Annotations) ||
		a.Spec.HubAcceptsClient != b.Spec.HubAcceptsClient || !a.DeletionTimestamp.Equal(b.DeletionTimestamp) || !equality.Semantic.DeepEqual(a.Status, b.Status)
}
