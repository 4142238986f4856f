package controller

import (
	"k8s.io/apimachinery/pkg/runtime"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/libs/traceid"
)

// causeOf starts a trace at a change to an object, but continues chart-release's
// from the status of a ChartRelease.
func causeOf(ref objectwatch.Ref, state objectwatch.State) telemetry.Cause {
	cause := ref.Observed()
	if ref.Resource != v1alpha1.ChartReleases {
		return cause
	}
	var release v1alpha1.ChartRelease
	content, err := state.Content()
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(content, &release) != nil {
		return cause
	}
	if note := traceid.NoteIn(release.Status.Conditions); note.Generation == release.Generation {
		return cause.Under(note.Span)
	}
	return cause
}

// awaited says why a work's objects have not arrived, or returns "".
func awaited(reports []readiness.Report) string {
	objects := make([]readiness.Named, len(reports))
	for i, report := range reports {
		objects[i].Report = report
	}
	return readiness.Sum(objects).Awaited()
}
