package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	workv1 "open-cluster-management.io/api/work/v1"
)

// The status of a ChartRelease reaches the hub as a work's feedback, which every work
// agent can send.

const (
	feedbackPrefix             = "Release."
	feedbackGeneration         = feedbackPrefix + "Generation"
	feedbackObservedGeneration = feedbackPrefix + "ObservedGeneration"
	feedbackRevision           = feedbackPrefix + "Revision"
)

var releaseConditions = []string{ReleaseAvailable, ReleaseDegraded, ReleaseProgressing, ReleaseWarning}

// ReleaseFeedback returns the rule that asks for a ChartRelease's status.
func ReleaseFeedback() workv1.FeedbackRule {
	paths := []workv1.JsonPath{
		{Name: feedbackGeneration, Path: ".metadata.generation"},
		{Name: feedbackObservedGeneration, Path: ".status.observedGeneration"},
		{Name: feedbackRevision, Path: ".status.revision"},
	}
	for _, condition := range releaseConditions {
		for _, field := range [][2]string{{"Status", "status"}, {"Reason", "reason"}, {"Message", "message"}} {
			paths = append(paths, workv1.JsonPath{
				Name: feedbackPrefix + condition + "." + field[0],
				Path: fmt.Sprintf(`.status.conditions[?(@.type==%q)].%s`, condition, field[1]),
			})
		}
	}
	return workv1.FeedbackRule{Type: workv1.JSONPathsType, JsonPaths: paths}
}

// ReleaseFromFeedback returns a ChartRelease with only the generation and the status
// that a cluster reports. Its generation is 0 if there is no report yet, and its
// observed generation if chart-release has never taken it up.
func ReleaseFromFeedback(feedback []workv1.FeedbackValue) *ChartRelease {
	values := map[string]workv1.FieldValue{}
	for _, value := range feedback {
		values[value.Name] = value.Value
	}
	release := &ChartRelease{}
	release.Generation = ptr.Deref(values[feedbackGeneration].Integer, 0)
	release.Status.ObservedGeneration = ptr.Deref(values[feedbackObservedGeneration].Integer, 0)
	release.Status.Revision = ptr.Deref(values[feedbackRevision].Integer, 0)
	for _, condition := range releaseConditions {
		text := func(field string) string { return ptr.Deref(values[feedbackPrefix+condition+"."+field].String, "") }
		if status := text("Status"); status != "" {
			release.Status.Conditions = append(release.Status.Conditions, metav1.Condition{
				Type: condition, Status: metav1.ConditionStatus(status), Reason: text("Reason"), Message: text("Message"),
			})
		}
	}
	return release
}
