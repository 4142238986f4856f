// Package report writes the applier's part of a work's status: the list of
// manifests, Applied at both levels, and Deleting. Everything else in there
// belongs to work-status and is carried along untouched.
package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/work-apply/internal/ignorefields"
	"pennant.dev/pennant/services/work-apply/internal/object"
)

const (
	reasonWorkComplete   = "AppliedManifestWorkComplete"
	reasonWorkFailed     = "AppliedManifestWorkFailed"
	reasonWorkPaused     = "AppliedManifestWorkPaused"
	reasonManifestPaused = "AppliedManifestPaused"
	reasonDeleting       = "WorkDeleting"

	messageWorkFailed = "Failed to apply manifest work"

	// maxNotes bounds the objects that one message names.
	maxNotes = 5
	// maxMessage keeps a work with many failing manifests small enough to store.
	maxMessage = 2048
)

// Outcome is what became of one manifest.
type Outcome struct {
	Meta workv1.ManifestResourceMeta
	Err  error
}

// Applied reports the outcomes, which are in spec order. Notes tell of objects
// that left the spec and are still on the cluster.
func Applied(work *workv1.ManifestWork, outcomes []Outcome, notes []string) {
	previous := Previous(work)
	var entries []workv1.ManifestCondition
	var failed, paused int
	for _, outcome := range outcomes {
		entry := previous.For(outcome.Meta)
		entry = *entry.DeepCopy()
		entry.ResourceMeta = outcome.Meta
		applied := conditions.For(work.Generation, manifestApplied(outcome.Err))
		applied.Message = conditions.Truncate(applied.Message, maxMessage)
		if conditions.Get(entry.Conditions, applied.Type).ObservedGeneration != work.Generation {
			conditions.Remove(&entry.Conditions, applied.Type)
		}
		conditions.Set(&entry.Conditions, applied)
		entries = append(entries, entry)

		if applied.Reason == reasonManifestPaused {
			paused++
		} else if outcome.Err != nil {
			failed++
		}
	}
	work.Status.ResourceStatus.Manifests = entries

	switch {
	case failed > 0:
		set(work, conditions.False(workv1.WorkApplied, reasonWorkFailed, messageWorkFailed), notes)
	case paused > 0:
		message := fmt.Sprintf("%d of %d manifests are paused on the managed cluster", paused, len(outcomes))
		set(work, conditions.False(workv1.WorkApplied, reasonWorkPaused, message), notes)
	case len(outcomes) > 0:
		set(work, conditions.True(workv1.WorkApplied, reasonWorkComplete, "Apply manifest work complete"), notes)
	}
}

// Refused reports that no manifest could be tried.
func Refused(work *workv1.ManifestWork, cause error) {
	set(work, conditions.False(workv1.WorkApplied, reasonWorkFailed, messageWorkFailed+": "+cause.Error()), nil)
}

// Deleting reports that the work's objects are being removed. Notes tell of those that resist.
func Deleting(work *workv1.ManifestWork, notes []string) {
	set(work, conditions.True(workv1.WorkDeleting, reasonDeleting, "ManifestWork is being deleted"), notes)
}

func set(work *workv1.ManifestWork, condition metav1.Condition, notes []string) {
	parts := append([]string{condition.Message}, notes[:min(len(notes), maxNotes)]...)
	if len(notes) > maxNotes {
		parts = append(parts, fmt.Sprintf("and %d more", len(notes)-maxNotes))
	}
	condition.Message = strings.Join(parts, "; ")
	conditions.Set(&work.Status.Conditions, conditions.For(work.Generation, condition))
}

func manifestApplied(err error) metav1.Condition {
	_, badRule := errors.AsType[*ignorefields.Error](err)
	switch {
	case err == nil:
		return conditions.True(workv1.ManifestApplied, workv1.AppliedManifestComplete, "Apply manifest complete")
	case errors.Is(err, object.ErrPaused):
		return conditions.False(workv1.ManifestApplied, reasonManifestPaused, "The object is "+err.Error())
	case badRule:
		return conditions.False(workv1.ManifestApplied, workv1.AppliedManifestSSAIgnoreFieldError, "Failed to process ignoreFields: "+err.Error())
	default:
		return conditions.False(workv1.ManifestApplied, workv1.AppliedManifestFailed, "Failed to apply manifest: "+err.Error())
	}
}

// Entries is a work's status entries by object, whatever their place in the list.
type Entries map[workv1.ManifestResourceMeta][]workv1.ManifestCondition

// Previous indexes what the work's status says now.
func Previous(work *workv1.ManifestWork) Entries {
	entries := Entries{}
	for _, entry := range work.Status.ResourceStatus.Manifests {
		key := placeless(entry.ResourceMeta)
		entries[key] = append(entries[key], entry)
	}
	return entries
}

// placeless drops the resource too, which is blank while discovery fails. That
// must not lose Complete, or a finished Job would run again.
func placeless(meta workv1.ManifestResourceMeta) workv1.ManifestResourceMeta {
	meta.Ordinal, meta.Resource = 0, ""
	return meta
}

// For returns the entry that a manifest carries on from, or an empty one.
func (e Entries) For(meta workv1.ManifestResourceMeta) workv1.ManifestCondition {
	candidates := e[placeless(meta)]
	for _, entry := range candidates {
		if len(candidates) == 1 || entry.ResourceMeta.Ordinal == meta.Ordinal {
			return entry
		}
	}
	return workv1.ManifestCondition{}
}

// Concerns reports whether two statuses differ in what the applier reads or writes.
func Concerns(a, b *workv1.ManifestWorkStatus) bool {
	return !sameConditions(a.Conditions, b.Conditions) ||
		!slices.EqualFunc(a.ResourceStatus.Manifests, b.ResourceStatus.Manifests, func(x, y workv1.ManifestCondition) bool {
			return x.ResourceMeta == y.ResourceMeta && sameConditions(x.Conditions, y.Conditions)
		})
}

func sameConditions(a, b []metav1.Condition) bool {
	timeless := func(list []metav1.Condition) metav1.Condition {
		applied := conditions.Get(list, workv1.WorkApplied)
		applied.LastTransitionTime = metav1.Time{}
		return applied
	}
	return timeless(a) == timeless(b) && conditions.IsTrue(a, workv1.WorkComplete) == conditions.IsTrue(b, workv1.WorkComplete)
}
