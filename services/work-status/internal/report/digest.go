package report

import (
	"crypto/sha256"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

// Digest is equal for statuses that say the same, whenever and in whatever
// order their conditions were set.
func Digest(status workv1.ManifestWorkStatus) string {
	timeless := status.DeepCopy()
	conditions.Remove(&timeless.Conditions, api.TraceCondition)
	normalize(timeless.Conditions)
	for _, entry := range timeless.ResourceStatus.Manifests {
		normalize(entry.Conditions)
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(timeless) // Neither a status nor a hash can fail.
	return string(hash.Sum(nil))
}

func normalize(list []metav1.Condition) {
	slices.SortFunc(list, byType)
	for i := range list {
		list[i].LastTransitionTime = metav1.Time{}
	}
}
