// Package hooks decides the next step for an add-on's pre-delete hooks, from the
// work that runs them. It is pure, and keeps no count of attempts: the backoff
// follows from the times on the add-on and the work.
package hooks

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/works"
)

const (
	firstRetry = 5 * time.Second
	maxRetry   = 5 * time.Minute

	// Condition is the type of the condition that reports on hooks.
	Condition = addonv1alpha1.ManagedClusterAddOnHookManifestCompleted

	// WayOut tells how to end a deletion that waits.
	WayOut = "To delete the add-on without waiting, annotate it with " + api.SkipPreDeleteAnnotation + "=true."
)

// State is how far the hooks of one work have come.
type State struct {
	Complete bool
	// Failure names a hook that has ended without success, or is "".
	Failure string
	// RetryAt is when to run the hooks again, after a failure.
	RetryAt time.Time
}

// Judge reads the work of an add-on whose deletion began at deleted.
func Judge(work *works.Work, deleted time.Time) State {
	state := State{Complete: work.Available != nil && work.Available.Status == metav1.ConditionTrue && len(work.Objects) > 0}
	for _, object := range work.Objects {
		succeeded, failed := outcome(object)
		state.Complete = state.Complete && succeeded
		if failed && state.Failure == "" {
			// Waiting as long as the deletion had lasted doubles the wait each time.
			started := work.CreationTimestamp.Time
			state.Failure = object.String() + " failed"
			state.RetryAt = started.Add(min(max(started.Sub(deleted), firstRetry), maxRetry))
		}
	}
	return state
}

func outcome(object works.Object) (succeeded, failed bool) {
	if object.GroupKind == works.Pod {
		phase, _ := object.Feedback.Text("PodPhase")
		return phase == "Succeeded", phase == "Failed"
	}
	complete, _ := object.Feedback.Text("JobComplete")
	failure, _ := object.Feedback.Text(works.FeedbackJobFailed)
	return complete == "True", failure == "True"
}

// Completed is the condition of hooks that have all succeeded.
func Completed(work string) metav1.Condition {
	return conditions.True(Condition, "HookManifestIsCompleted", fmt.Sprintf("hook manifestWork %s is completed.", work))
}

// Running is the condition of hooks that have yet to end. obstacle, if any, says
// what keeps them from it.
func Running(work, obstacle string) metav1.Condition {
	message := fmt.Sprintf("hook manifestWork %s is not completed.", work)
	if obstacle != "" {
		message += fmt.Sprintf(" It is stuck: %s. %s", conditions.Shorten(obstacle, 1024), WayOut)
	}
	return conditions.False(Condition, "HookManifestIsNotCompleted", message)
}

// Failed is the condition of hooks that will run again.
func Failed(work, failure string) metav1.Condition {
	return conditions.False(Condition, api.ReasonHookFailed,
		fmt.Sprintf("hook manifestWork %s is not completed. %s, and is retried with backoff. %s", work, failure, WayOut))
}
