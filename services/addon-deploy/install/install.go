// Package install decides which clusters get an add-on, from the cluster selector
// of its ClusterManagementAddOn. It is pure.
package install

import (
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
)

// Selector is a valid cluster selector.
type Selector struct {
	addon  string
	labels labels.Selector
}

// SelectorOf returns the cluster selector of cma, or nil if it has none. An
// empty one selects every cluster.
func SelectorOf(cma *addonv1alpha1.ClusterManagementAddOn) (*Selector, error) {
	text, ok := cma.Annotations[api.ClusterSelectorAnnotation]
	if !ok {
		return nil, nil
	}
	parsed, err := api.ParseClusterSelector(text)
	if err != nil {
		return nil, fmt.Errorf("%s %w", api.ClusterSelectorAnnotation, err)
	}
	return &Selector{cma.Name, parsed}, nil
}

// Installs reports whether a cluster that lacks the add-on should get it.
func (s *Selector) Installs(cluster *clusterv1.ManagedCluster) bool {
	return cluster.DeletionTimestamp == nil && s.labels.Matches(labels.Set(cluster.Labels)) && !api.Detached(cluster, s.addon) &&
		!strings.EqualFold(cluster.Annotations[addonv1alpha1.DisableAddonAutomaticInstallationAnnotationKey], "true")
}

// Removes reports whether an add-on should go from its cluster.
func (s *Selector) Removes(addon *addonv1alpha1.ManagedClusterAddOn, cluster *clusterv1.ManagedCluster) bool {
	return addon.Labels[api.InstalledBySelectorLabel] == "true" && addon.DeletionTimestamp == nil &&
		addon.Annotations[api.PausedAnnotation] != "true" && !s.labels.Matches(labels.Set(cluster.Labels))
}

// Held is [Unconfirmed] with no earlier removals.
//
// Deprecated: Use Unconfirmed.
func Held(cma *addonv1alpha1.ClusterManagementAddOn, removals, limit int) string {
	return Unconfirmed(cma, removals, 0, limit)
}

// Unconfirmed says why the add-on may not be removed from so many clusters, or returns "".
// Those that it has left lately count toward the limit, and need no confirmation.
func Unconfirmed(cma *addonv1alpha1.ClusterManagementAddOn, removals, earlier, limit int) string {
	confirmed, err := strconv.Atoi(cma.Annotations[api.ConfirmRemovalAnnotation])
	if removals == 0 || removals+earlier <= limit || err == nil && removals <= confirmed {
		return ""
	}
	count := fmt.Sprintf("%d clusters", removals)
	if earlier > 0 {
		count = fmt.Sprintf("%d clusters, counting the %d that it has left lately", removals+earlier, earlier)
	} else if removals == 1 {
		count = "1 cluster"
	}
	return fmt.Sprintf("the add-on would be removed from %s, which is more than %d. If that is meant, run: "+
		"kubectl annotate --overwrite clustermanagementaddon %s %s=%d", count, limit, cma.Name, api.ConfirmRemovalAnnotation, removals)
}

// NewAddOn returns the add-on that a selector creates on a cluster.
func NewAddOn(cma *addonv1alpha1.ClusterManagementAddOn, cluster string) *addonv1alpha1.ManagedClusterAddOn {
	return &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{
		Namespace:       cluster,
		Name:            cma.Name,
		Labels:          map[string]string{api.InstalledBySelectorLabel: "true"},
		OwnerReferences: []metav1.OwnerReference{Owner(cma)},
	}}
}

// Owner returns the reference by which an add-on belongs to cma.
func Owner(cma *addonv1alpha1.ClusterManagementAddOn) metav1.OwnerReference {
	return *metav1.NewControllerRef(cma, schema.GroupVersion(addonv1alpha1.GroupVersion).WithKind("ClusterManagementAddOn"))
}
