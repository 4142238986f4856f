package status

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// setHeld tells of the works that a cluster holds back, and of what it has that the hub has lost.
func (f *Facts) setHeld(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	var held metav1.Condition
	for _, reason := range slices.Backward(api.HoldReasons) {
		for _, work := range f.Works {
			if work.DeletionTimestamp == nil && work.Held() && work.Applied.Reason == reason {
				held = conditions.True(api.HeldCondition, reason, conditions.Shorten(work.Applied.Message, maxDetail))
			}
		}
	}
	// Hooks that the cluster lets run end in new deploy works, so the old ones' hold is no news.
	underWay := slices.ContainsFunc(f.Works, func(w *works.Work) bool { return w.Steps && w.Applied != nil && !w.Held() })
	held.Type = api.HeldCondition
	setWhile(status, held.Reason == api.ReasonHubBehind || held.Reason != "" && !underWay, held)

	var lost []string
	for _, work := range f.allDeployed() {
		if work.Unknown != nil {
			lost = append(lost, work.Unknown.Message)
		}
	}
	setWhile(status, len(lost) > 0, conditions.True(api.UnknownToHubCondition, api.ReasonObjectsKept, conditions.Shorten(strings.Join(lost, "; "), maxDetail)))
}
