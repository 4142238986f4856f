// Package report writes the applier's part of a work's status: the list of
// manifests, Applied and the truce at both levels, and Deleting. Everything else in there
// belongs to work-status and is carried along untouched.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/work-apply/internal/hold"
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
	applier.Outcome
}

// Applied reports the outcomes, which are in spec order. Notes tell of objects
// that left the spec and are still on the cluster.
func Applied(work *workv1.ManifestWork, outcomes []Outcome, notes []string) {
	previous := Previous(work)
	var entries []workv1.ManifestCondition
	var truces []string
	// unapplied has the messages of the manifests that are not applied, by reason.
	unapplied := map[string][]string{}
	for _, outcome := range outcomes {
		entry := previous.For(outcome.Meta)
		entry = *entry.DeepCopy()
		entry.ResourceMeta = outcome.Meta
		applied := conditions.For(work.Generation, manifestApplied(outcome.Outcome))
		applied.Message = conditions.Shorten(applied.Message, maxMessage)
		if conditions.Get(entry.Conditions, applied.Type).ObservedGeneration != work.Generation {
			conditions.Remove(&entry.Conditions, applied.Type)
		}
		conditions.Set(&entry.Conditions, applied)
		own := describeTruces(outcome)
		setTruce(&entry.Conditions, work.Generation, own)
		entries, truces = append(entries, entry), append(truces, own...)
		if applied.Status != metav1.ConditionTrue {
			unapplied[applied.Reason] = append(unapplied[applied.Reason], applied.Message)
		}
	}
	work.Status.ResourceStatus.Manifests = entries
	setTruce(&work.Status.Conditions, work.Generation, truces)
	if len(outcomes) > 0 || hold.Reason(work) != "" {
		set(work, workApplied(unapplied, len(outcomes)), notes)
	}
}

func workApplied(unapplied map[string][]string, total int) metav1.Condition {
	conflicts, paused := unapplied[api.ReasonOwnershipConflict], len(unapplied[reasonManifestPaused])
	switch {
	case len(conflicts) > 0:
		return conditions.False(workv1.WorkApplied, api.ReasonOwnershipConflict, join(conflicts))
	case len(unapplied[workv1.AppliedManifestFailed])+len(unapplied[workv1.AppliedManifestSSAIgnoreFieldError]) > 0:
		return conditions.False(workv1.WorkApplied, reasonWorkFailed, messageWorkFailed)
	case paused > 0:
		return conditions.False(workv1.WorkApplied, reasonWorkPaused, fmt.Sprintf("%d of %d manifests are paused on the managed cluster", paused, total))
	case len(unapplied[api.ReasonAwaitingJob]) > 0:
		return conditions.False(workv1.WorkApplied, api.ReasonAwaitingJob, "A changed Job waits for the one before it to finish")
	}
	return conditions.True(workv1.WorkApplied, reasonWorkComplete, "Apply manifest work complete")
}

func describeTruces(outcome Outcome) []string {
	var texts []string
	for _, truce := range outcome.Truces {
		name := path.Join(outcome.Meta.Namespace, outcome.Meta.Name)
		texts = append(texts, fmt.Sprintf("%s of %s %s is left to %s, which %s",
			truce.Field, outcome.Meta.Kind, name, cmp.Or(truce.Manager, "an unnamed writer"), truce.Deed()))
	}
	return texts
}

func setTruce(list *[]metav1.Condition, generation int64, truces []string) {
	if len(truces) == 0 {
		conditions.Remove(list, api.TruceCondition)
		return
	}
	message := conditions.Shorten(join(truces), maxMessage)
	conditions.Set(list, conditions.For(generation, conditions.True(api.TruceCondition, api.ReasonFieldsYielded, message)))
}

// Held reports that a work is not applied, because it may be behind its cluster. Only the
// objects that the cluster has are listed.
func Held(work *workv1.ManifestWork, present []workv1.ManifestResourceMeta, reason, message string) {
	previous := Previous(work)
	var entries []workv1.ManifestCondition
	for _, meta := range present {
		entry := previous.For(meta)
		entry = *entry.DeepCopy()
		entry.ResourceMeta = meta
		conditions.Set(&entry.Conditions, conditions.For(work.Generation, conditions.False(workv1.ManifestApplied, reason, "The cluster keeps the version that it has")))
		entries = append(entries, entry)
	}
	work.Status.ResourceStatus.Manifests = entries
	set(work, conditions.False(workv1.WorkApplied, reason, message), nil)
}

// Unknown lists, in a work's or a cluster's conditions, what only a lost hub knew of.
func Unknown(list *[]metav1.Condition, generation int64, notes []string) {
	if len(notes) == 0 {
		conditions.Remove(list, api.UnknownToHubCondition)
		return
	}
	conditions.Set(list, conditions.For(generation, conditions.True(api.UnknownToHubCondition, api.ReasonObjectsKept, join(notes))))
}

// Objects names the first few of some objects.
func Objects(entries []applier.Entry) string {
	var names []string
	for _, entry := range entries {
		names = append(names, manifest.Describe(entry.ID))
	}
	return cmp.Or(strings.ReplaceAll(join(names), "; ", ", "), "none")
}

// Refused reports that no manifest could be tried.
func Refused(work *workv1.ManifestWork, cause error) {
	set(work, conditions.False(workv1.WorkApplied, reasonWorkFailed, messageWorkFailed+": "+cause.Error()), nil)
}

// Deleting reports that the work's objects are being removed. Notes tell of those that resist.
func Deleting(work *workv1.ManifestWork, notes []string) {
	set(work, conditions.True(workv1.WorkDeleting, reasonDeleting, "ManifestWork is being deleted"), notes)
}

// AwaitingHooks reports that a deleted work keeps its objects for its add-on's hooks.
func AwaitingHooks(work *workv1.ManifestWork) {
	set(work, conditions.True(workv1.WorkDeleting, api.ReasonAwaitingHooks, "The objects stay until the add-on's dependents have left and its pre-delete hooks have run"), nil)
}

func set(work *workv1.ManifestWork, condition metav1.Condition, notes []string) {
	if len(notes) > 0 {
		condition.Message += "; " + join(notes)
	}
	conditions.Set(&work.Status.Conditions, conditions.For(work.Generation, condition))
}

func join(notes []string) string {
	var parts []string
	for _, note := range notes[:min(len(notes), maxNotes)] {
		parts = append(parts, conditions.Shorten(note, maxMessage))
	}
	if len(notes) > maxNotes {
		parts = append(parts, fmt.Sprintf("and %d more", len(notes)-maxNotes))
	}
	return strings.Join(parts, "; ")
}

func manifestApplied(outcome applier.Outcome) metav1.Condition {
	const complete = "Apply manifest complete"
	_, badRule := errors.AsType[*applier.IgnoreFieldsError](outcome.Err)
	_, conflict := errors.AsType[*applier.Conflict](outcome.Err)
	switch err := outcome.Err; {
	case outcome.Pending:
		return conditions.Unknown(workv1.ManifestApplied, api.ReasonApplyPending, "The cluster has not answered yet")
	case errors.Is(err, applier.ErrPaused):
		return conditions.False(workv1.ManifestApplied, reasonManifestPaused, "The object is "+err.Error())
	case errors.Is(err, applier.ErrAwaitingJob):
		return conditions.False(workv1.ManifestApplied, api.ReasonAwaitingJob, "Waiting: "+err.Error())
	case conflict:
		return conditions.False(workv1.ManifestApplied, api.ReasonOwnershipConflict, err.Error())
	case badRule:
		return conditions.False(workv1.ManifestApplied, workv1.AppliedManifestSSAIgnoreFieldError, "Failed to process ignoreFields: "+err.Error())
	case err != nil:
		return conditions.False(workv1.ManifestApplied, workv1.AppliedManifestFailed, "Failed to apply manifest: "+err.Error())
	case outcome.Gone && outcome.Run == inventory.Failed:
		return conditions.True(workv1.ManifestApplied, api.ReasonJobFailed, "The Job failed and has been deleted. It runs again when its manifest changes")
	case outcome.Gone && outcome.Run == inventory.Interrupted:
		return conditions.True(workv1.ManifestApplied, api.ReasonJobRan, "The Job was deleted before it had finished. It runs again when its manifest changes")
	case outcome.Gone:
		return conditions.True(workv1.ManifestApplied, api.ReasonJobRan, "The Job has run and has been deleted. It runs again when its manifest changes")
	case outcome.Note != "":
		return conditions.True(workv1.ManifestApplied, workv1.AppliedManifestComplete, complete+": "+outcome.Note)
	}
	return conditions.True(workv1.ManifestApplied, workv1.AppliedManifestComplete, complete)
}
