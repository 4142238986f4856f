package why

import (
	"fmt"
	"strconv"
	"strings"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// workload puts an object's feedback into words. It shows where a verdict came
// from, and never replaces it: the chain ends in the add-on's own condition.
func workload(object works.Object) (State, string) {
	number := func(names ...string) (int64, bool) {
		for _, name := range names {
			if value, ok := object.Feedback.Integer(name); ok {
				return value, true
			}
		}
		return 0, false
	}
	wanted, counted := number(works.FeedbackDesired, "Replicas", "DesiredNumberScheduled")
	if !counted || !works.RollsOut(object.GroupKind) {
		return OK, values(object)
	}
	// Kubernetes leaves a count of zero out of a status.
	ready, _ := number("ReadyReplicas", "NumberReady", works.FeedbackReady)
	updated, _ := number(works.FeedbackUpdated)
	current, _ := number(works.FeedbackCurrent)
	_, versioned := number(works.FeedbackGeneration)

	detail := fmt.Sprintf("has %d of %d pods ready", ready, wanted)
	switch {
	case ready < wanted && (ready == 0 || object.GroupKind == works.DaemonSet):
		return Broken, detail
	case versioned && (updated < wanted || current > updated):
		return Waiting, detail + ", but its latest version has not taken over"
	}
	return OK, detail
}

func values(object works.Object) string {
	var parts []string
	for _, value := range object.Feedback {
		if !strings.HasPrefix(value.Name, works.RolloutPrefix) {
			parts = append(parts, value.Name+"="+screen.Shorten(text(value.Value), 60))
		}
	}
	return strings.Join(parts, ", ")
}

func text(value workv1.FieldValue) string {
	switch {
	case value.Integer != nil:
		return strconv.FormatInt(*value.Integer, 10)
	case value.Boolean != nil:
		return strconv.FormatBool(*value.Boolean)
	case value.String != nil:
		return *value.String
	case value.JsonRaw != nil:
		return *value.JsonRaw
	}
	return ""
}
