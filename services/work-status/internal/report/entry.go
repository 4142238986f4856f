package report

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/utils/ptr"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

const (
	feedbackSynced = "StatusFeedbackSynced"

	absentMessage   = "Resource is not available"
	withheldMessage = "The work's executor has not applied this resource"

	// maxFeedbackBytes keeps a work with 500 KiB of manifests under etcd's limit
	// on an object. Past that limit, none of the status could be written.
	maxFeedbackBytes = 512 << 10
	// shortMessage is the length of message that there is always room for.
	shortMessage = 256
)

func (p *pass) updateEntry(ctx context.Context, entry *workv1.ManifestCondition, t Target, o Observation) {
	available, results := availability(t, o), p.ruleConditions(ctx, entry.Conditions, t, o)

	// A rule named Available speaks in place of mere existence.
	if i := slices.IndexFunc(results, func(c metav1.Condition) bool { return c.Type == workv1.ManifestAvailable }); i >= 0 {
		if o.Exists {
			available = results[i]
		}
		results = slices.Delete(results, i, i+1)
	}
	p.set(&entry.Conditions, available)

	switch {
	case o.Exists:
		p.updateFeedback(entry, t, o.Content)
	case o.Err == nil || t.withheld:
		entry.StatusFeedbacks.Values = nil
	}
	p.setRuleConditions(&entry.Conditions, results)
}

func availability(t Target, o Observation) metav1.Condition {
	_, ran := t.finished(o)
	switch {
	case ran:
		return conditions.True(workv1.ManifestAvailable, "ResourceAvailable", "The Job has run, and has been cleaned up")
	case !t.Readable():
		return conditions.Unknown(workv1.ManifestAvailable, "IncompleteResourceMeta", "Resource meta is incomplete")
	case o.Err != nil:
		return conditions.Unknown(workv1.ManifestAvailable, api.ReasonFetchFailed, fmt.Sprintf("Failed to fetch resource: %v", o.Err))
	case !o.Exists:
		return conditions.False(workv1.ManifestAvailable, "ResourceNotAvailable", absentMessage)
	default:
		return conditions.True(workv1.ManifestAvailable, "ResourceAvailable", "Resource is available")
	}
}

func (p *pass) updateFeedback(entry *workv1.ManifestCondition, t Target, content map[string]any) {
	values, synced := p.readFeedback(entry, t, content)
	if !equality.Semantic.DeepEqual(values, entry.StatusFeedbacks.Values) {
		// The condition's time tells readers when the values last changed.
		conditions.Remove(&entry.Conditions, feedbackSynced)
		entry.StatusFeedbacks.Values = values
	}
	p.set(&entry.Conditions, synced)
}

func (p *pass) readFeedback(entry *workv1.ManifestCondition, t Target, content map[string]any) ([]workv1.FeedbackValue, metav1.Condition) {
	if len(t.feedback) == 0 {
		return nil, conditions.True(feedbackSynced, "NoStatusFeedbackSynced", "")
	}
	if t.withheld {
		return nil, conditions.False(feedbackSynced, "StatusFeedbackWithheld", withheldMessage)
	}
	values, errs := p.Feedback.Read(t.kind, t.feedback, content, entry.StatusFeedbacks.Values)
	values, tooLong := p.fit(values)
	if err := utilerrors.NewAggregate(append(errs, tooLong...)); err != nil {
		failed := conditions.False(feedbackSynced, "StatusFeedbackSyncFailed", fmt.Sprintf("Sync status feedback failed with error %v", err))
		return values, p.keepWording(entry.Conditions, failed)
	}
	return values, conditions.True(feedbackSynced, feedbackSynced, "")
}

// fit drops the values that the work has no room for.
func (p *pass) fit(values []workv1.FeedbackValue) (kept []workv1.FeedbackValue, errs []error) {
	for _, value := range values {
		size := len(ptr.Deref(value.Value.String, "")) + len(ptr.Deref(value.Value.JsonRaw, ""))
		if size > p.room {
			errs = append(errs, fmt.Errorf("the value for %s would take the work's feedback past %d bytes", value.Name, maxFeedbackBytes))
			continue
		}
		p.room -= size
		kept = append(kept, value)
	}
	return kept, errs
}
