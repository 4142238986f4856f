package report

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/readiness/assess"
)

const (
	// maxCauseBytes is the room for causes in one work. Past it, each is cut to briefCause.
	maxCauseBytes = 64 << 10
	briefCause    = 96
)

// Judges reports whether a work's objects are judged for readiness. A plain
// ManifestWork's are not: its status stays what stock's clients expect.
func (r Reporter) Judges(work *workv1.ManifestWork) bool {
	return r.JudgeAddOns && work.Labels[addonv1alpha1.AddonLabelKey] != ""
}

// Edited reports whether any of a work's reports may be on an earlier version of its object.
// Only the status can tell, since a judgment that was never written has changed no report.
func Edited(work *workv1.ManifestWork) bool {
	return conditions.Get(work.Status.Conditions, workv1.WorkAvailable).ObservedGeneration != work.Generation ||
		conditions.Get(work.Status.Conditions, readiness.JudgedCondition).Reason == readiness.JudgedInPartReason
}

// judgedReason keeps a work [Edited] until each object has been both applied and read.
func judgedReason(work *workv1.ManifestWork, targets []Target, observed []Observation) string {
	unapplied := slices.ContainsFunc(targets, func(t Target) bool { return t.unapplied })
	if unapplied || Edited(work) && slices.ContainsFunc(observed, func(o Observation) bool { return o.Err != nil }) {
		return readiness.JudgedInPartReason
	}
	return readiness.JudgedReason
}

// Subjects returns the objects to assess, and the index of each one's entry.
// status holds the results of the work's own rules, and edited is from [Edited].
func Subjects(status workv1.ManifestWorkStatus, targets []Target, observed []Observation, edited bool) (subjects []assess.Subject, entries []int) {
	for i, t := range targets {
		if !t.judged || !observed[i].Exists {
			continue
		}
		subjects, entries = append(subjects, assess.Subject{
			Ref: t.Ref, Kind: t.kind.GroupKind(), Object: observed[i].Content,
			Previous: t.previous, Edited: edited, Rule: override(status.ResourceStatus.Manifests[i]),
		}), append(entries, i)
	}
	return subjects, entries
}

// override finds a condition rule that takes the place of the built-in judgment.
func override(entry workv1.ManifestCondition) (rule *readiness.Rule) {
	for _, kind := range []string{"Ready", workv1.ManifestAvailable} {
		c := conditions.Get(entry.Conditions, kind)
		if strings.HasPrefix(c.Reason, ruleReasonPrefix) && c.Status != metav1.ConditionUnknown && (rule == nil || rule.Holds) {
			rule = &readiness.Rule{Holds: c.Status == metav1.ConditionTrue, Message: c.Message}
		}
	}
	return rule
}

// WriteReadiness completes a status with reports, which are by entry. In a work
// that is not judged, it takes out those of an earlier time.
func WriteReadiness(status *workv1.ManifestWorkStatus, targets []Target, observed []Observation, reports map[int]readiness.Report, now time.Time) {
	room := maxCauseBytes
	for i, t := range targets {
		report := reports[i]
		if t.judged && observed[i].Err != nil {
			continue // The last report waits for the object to be readable again.
		}
		if finished, ok := t.finished(observed[i]); ok {
			report = finished
		}
		if report == readiness.Ready {
			report = readiness.Report{}
		}
		for _, cause := range []*readiness.Cause{&report.HealthCause, &report.ProgressCause, &report.Warning} {
			if room -= len(cause.Message); room < 0 {
				cause.Message = conditions.Shorten(cause.Message, briefCause)
			}
		}
		report.Write(&status.ResourceStatus.Manifests[i].Conditions, readiness.OnManifest, now)
	}
}

// finished returns the report on a Job that has run and been cleaned up.
func (t Target) finished(o Observation) (readiness.Report, bool) {
	if !t.judged || o.Exists || o.Err != nil {
		return readiness.Report{}, false
	}
	in := readiness.Input{Kind: t.kind.GroupKind(), Previous: t.previous, Now: t.previous.Since}
	if len(o.Final) > 0 {
		in.Object = o.Final
	}
	report, known := readiness.Finished(in)
	switch {
	case t.appliedReason == api.ReasonJobFailed && report.Progress != readiness.Failed:
		return readiness.FailedRun, true
	case known:
		return report, true
	}
	return readiness.Ready, t.appliedReason == api.ReasonJobRan
}

// reportTypes are the conditions that no rule may set.
var reportTypes = slices.Concat(readiness.OnManifest.Types(), []string{readiness.JudgedCondition})
