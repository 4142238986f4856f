package waves

import (
	"slices"
	"strconv"
	"strings"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/traceid"
)

// Move returns the span under which a cluster moves to the revision of its standing,
// or the zero Span if it is not moved or the rollout is not traced. One write of a
// ledger moves many clusters, so addon-rollout and addon-deploy both derive it.
//
// It is the root of a trace of the cluster's own, except that the cluster whose
// failure caused an undo returns in the trace of that failure.
func Move(ledger *v1alpha1.AddOnLedger, key string, standing v1alpha1.Standing) traceid.Span {
	switch step := traceid.Annotated(ledger); {
	case !step.Valid(), standing.State == "", standing.State == v1alpha1.StateBehind, standing.State == v1alpha1.StateStranded:
		return traceid.Span{}
	case standing.State == v1alpha1.StateReturning && strings.HasPrefix(key, Culprit(&ledger.Spec)+"/"):
		return step
	}
	return traceid.Derive(string(ledger.UID), strconv.FormatInt(ledger.Spec.Attempt, 10), strconv.FormatInt(standing.Revision, 10), key)
}

// Culprit names the cluster whose failure has stopped a ledger's attempt, or returns "".
func Culprit(ledger *v1alpha1.Ledger) string {
	if len(ledger.History) == 0 || ledger.History[len(ledger.History)-1].Reason != v1alpha1.ReasonTooManyFailures {
		return ""
	}
	for _, failure := range slices.Backward(ledger.Failures) {
		if failure.Wave == ledger.Wave {
			return failure.Cluster
		}
	}
	return ""
}
