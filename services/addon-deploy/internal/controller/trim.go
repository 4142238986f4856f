package controller

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// trimCluster keeps what sources and health depend on, so that any difference
// between two trimmed versions matters.
func trimCluster(cluster *clusterv1.ManagedCluster) {
	maps.DeleteFunc(cluster.Labels, func(key, _ string) bool { return strings.HasPrefix(key, source.HealthLabelPrefix) })
	cluster.Spec = clusterv1.ManagedClusterSpec{}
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
	reports := hash(work.Status.ResourceStatus)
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

func workIndex(cached *workv1.ManifestWork) []string {
	if len(cached.Spec.Workload.Manifests) == 0 {
		return nil
	}
	return []string{works.AddOnOf(cached).String()}
}

// workSet is an add-on's works as they were cached at one moment. Writes are
// made against these versions, so that none rests on a decision about another.
type workSet struct {
	all    []*works.Work
	cached map[*works.Work]*workv1.ManifestWork
}

func (c *Controller) worksOf(addon types.NamespacedName) workSet {
	set := workSet{cached: map[*works.Work]*workv1.ManifestWork{}}
	for _, cached := range c.works.ByIndex(byAddOn, addon.String()) {
		work := summaryOf(cached)
		set.all, set.cached[work] = append(set.all, work), cached
	}
	// In order, so that messages name the same work each time.
	slices.SortFunc(set.all, func(a, b *works.Work) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return set
}

func hash(value any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(value) // Only API types and strings come here.
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
