package applier

import (
	"context"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/internal/drift"
	"pennant.dev/pennant/libs/applier/internal/object"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/objectwatch"
)

// Metadata is enough to tell that an object changed, so only a Job's watch fetches more.
var (
	// lifecycle is all that matters of an object whose content is not ours to repair.
	lifecycle = objectwatch.Fields{
		{"metadata", "ownerReferences"}, {"metadata", "deletionTimestamp"}, {"metadata", "finalizers"},
		{"metadata", "annotations", api.PausedAnnotation}, {"metadata", "annotations", api.HeldByAnnotation},
	}
	// everyWrite suits kinds without a generation, where any write may be drift.
	everyWrite = objectwatch.Fields{{"metadata", "resourceVersion"}, {"metadata", "annotations", api.PausedAnnotation}}
	// everyEdit lets drift tell an edit from a change of status.
	everyEdit = objectwatch.Fields{
		{"metadata", "ownerReferences"}, {"metadata", "deletionTimestamp"}, {"metadata", "annotations"},
		{"metadata", "labels"}, {"metadata", "generation"}, {"metadata", "resourceVersion"},
	}
	jobEnd = slices.Concat(everyEdit, objectwatch.Fields{{"metadata", "uid"}, {"status", "conditions"}})
)

func isJob(id manifest.ID) bool { return id.Group == "batch" && id.Resource == "jobs" }

// watch follows the objects that a set applies, and those that it is removing.
func (a *Applier) watch(ctx context.Context, key string, tasks []task, removing []Entry) error {
	objects := make(map[objectwatch.Ref]objectwatch.Fields, len(tasks)+len(removing))
	for _, t := range tasks {
		switch ref := t.ref(); {
		case t.policy.Done:
		case isJob(t.ID()) && !t.readOnly():
			objects[ref] = jobEnd
		case t.readOnly(), t.policy.Strategy.Type == workv1.UpdateStrategyTypeCreateOnly:
			objects[ref] = lifecycle
		case t.Meta.Group == rbacv1.GroupName, t.Meta.Group == "" && t.Meta.Kind != "Pod":
			objects[ref] = everyWrite
		default:
			objects[ref] = everyEdit
		}
	}
	for _, entry := range removing {
		resource := entry.GroupVersionResource()
		// The listed version may have been retired. A failed lookup fails the removal too.
		if serving, served, err := a.kinds.Serving(ctx, resource); err == nil && served {
			resource = serving
		}
		ref := objectwatch.Ref{Resource: resource, Namespace: entry.Namespace, Name: entry.Name}
		if objects[ref] = lifecycle; isJob(entry.ID) {
			objects[ref] = jobEnd
		}
	}
	return a.objects.Track(ctx, key, objects)
}

func (a *Applier) objectChanged(key string, ref objectwatch.Ref, state objectwatch.State) {
	content, err := state.Content()
	if state.Err != nil || err != nil {
		return // The object is reported again when it can be read.
	}
	id := manifest.ID{Group: ref.Resource.Group, Resource: ref.Resource.Resource, Namespace: ref.Namespace, Name: ref.Name}
	seen := &unstructured.Unstructured{Object: content}
	seen.SetUID(state.UID)
	seen.SetResourceVersion(state.ResourceVersion)
	sighting := drift.Sighting{ResourceVersion: state.ResourceVersion}
	if isJob(id) {
		seen.SetKind("Job")
	}
	if state.Exists {
		sighting = drift.Sight(seen)
	}
	job, end := seen, object.EndOf(seen)
	if final, _ := state.Final(); isJob(id) && len(final) > 0 {
		job = &unstructured.Unstructured{Object: final}
		job.SetKind("Job")
		end = object.LastEndOf(job)
	}
	// Any event matters for an object that is being removed.
	matters := true
	a.memory.update(objectKey{key, id}, func(known *recollection) {
		if end != "" {
			known.ended, known.endedUID = end, job.GetUID()
		}
		matters = known.history.Observe(sighting, time.Now()) || !known.wanted || known.endUntold()
	})
	if matters {
		a.options.OnChange(key, ref.Observed())
	}
}

func (t task) ref() objectwatch.Ref {
	return objectwatch.Ref{Resource: t.Resource(), Namespace: t.Meta.Namespace, Name: t.Meta.Name}
}
