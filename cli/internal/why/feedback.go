package why

import (
	"fmt"
	"strconv"
	"strings"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// standing puts into words how an applied object stands. It shows where a verdict
// came from, and never replaces it: the chain ends in the add-on's own condition.
func standing(object works.Object, report readiness.Report) (State, string) {
	detail := values(object)
	if ready, desired, counted := object.Pods(); counted {
		detail = fmt.Sprintf("has %d of %d pods ready", ready, desired)
	}
	// Each message goes on from the object's name.
	says := func(c readiness.Cause) string { return strings.TrimPrefix(c.Message, "it ") }
	switch progress := report.ProgressCause; {
	case report.Health == readiness.Unavailable, report.Health == readiness.Degraded:
		if report.Progress == readiness.Failed && progress != report.HealthCause && !works.Runs(object.ID) {
			return Broken, says(report.HealthCause) + "; its rollout has failed"
		}
		return Broken, says(report.HealthCause)
	case report.Progress == readiness.Failed:
		return Broken, join(detail, ", but ", says(progress))
	case report.Health == readiness.Unknown:
		return Waiting, says(report.HealthCause)
	case report.Progress == readiness.UnderWay && progress.Reason == readiness.ReasonRollingOut && works.RollsOut(object.GroupKind):
		return Waiting, join(detail, ", but ", "its latest version has not taken over")
	case report.Progress == readiness.UnderWay:
		return Waiting, join(detail, ", but ", says(progress))
	}
	return OK, join(detail, "; ", report.ProgressCause.Message)
}

func join(first, separator, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + separator + second
}

func values(object works.Object) string {
	if object.GroupKind == readiness.ChartRelease {
		return "" // Its feedback is its report.
	}
	var parts []string
	for _, value := range object.Feedback {
		if !strings.HasPrefix(value.Name, works.RolloutPrefix) {
			parts = append(parts, value.Name+"="+screen.Truncate(text(value.Value), 60))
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
