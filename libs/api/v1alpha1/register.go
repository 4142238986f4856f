// Package v1alpha1 holds version v1alpha1 of Pennant's own API group.
//
// +kubebuilder:object:generate=true
// +groupName=pennant.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/api"
)

var (
	// GroupVersion is the group and version of this package's kinds.
	GroupVersion = schema.GroupVersion{Group: api.Group, Version: "v1alpha1"}

	// AddOnCharts is the resource of [AddOnChart].
	AddOnCharts = GroupVersion.WithResource("addoncharts")

	// ChartReleases is the resource of [ChartRelease].
	ChartReleases = GroupVersion.WithResource("chartreleases")
	// ChartReleaseKind is its kind.
	ChartReleaseKind = GroupVersion.WithKind("ChartRelease")

	// AddOnRollouts is the resource of [AddOnRollout].
	AddOnRollouts = GroupVersion.WithResource("addonrollouts")
	// AddOnRevisions is the resource of [AddOnRevision].
	AddOnRevisions = GroupVersion.WithResource("addonrevisions")
	// AddOnLedgers is the resource of [AddOnLedger].
	AddOnLedgers = GroupVersion.WithResource("addonledgers")
	// AddOnApprovals is the resource of [AddOnApproval].
	AddOnApprovals = GroupVersion.WithResource("addonapprovals")
)

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &AddOnChart{}, &AddOnChartList{}, &ChartRelease{}, &ChartReleaseList{})
	scheme.AddKnownTypes(GroupVersion, &AddOnRollout{}, &AddOnRolloutList{}, &AddOnRevision{}, &AddOnRevisionList{},
		&AddOnLedger{}, &AddOnLedgerList{}, &AddOnApproval{}, &AddOnApprovalList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
