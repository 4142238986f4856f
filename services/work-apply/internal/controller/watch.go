package controller

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/services/work-apply/internal/drift"
	"pennant.dev/pennant/services/work-apply/internal/record"
)

// Metadata is enough to tell that an object changed, so no watch fetches more.
var (
	// lifecycle is all that matters of an object whose content is not ours to repair.
	lifecycle = objectwatch.Fields{
		{"metadata", "ownerReferences"}, {"metadata", "deletionTimestamp"}, {"metadata", "annotations", api.PausedAnnotation},
	}
	// everyWrite suits kinds without a generation, where any write may be drift.
	everyWrite = objectwatch.Fields{{"metadata", "resourceVersion"}, {"metadata", "annotations", api.PausedAnnotation}}
	// everyEdit lets drift tell an edit from a change of status.
	everyEdit = objectwatch.Fields{
		{"metadata", "ownerReferences"}, {"metadata", "deletionTimestamp"}, {"metadata", "annotations"},
		{"metadata", "labels"}, {"metadata", "generation"}, {"metadata", "resourceVersion"},
	}
)

// watch follows the objects that a work applies, and those that it is releasing.
func (c *controller) watch(ctx context.Context, work string, tasks []task, releasing []record.Entry) error {
	objects := make(map[objectwatch.Ref]objectwatch.Fields, len(tasks)+len(releasing))
	for _, t := range tasks {
		switch ref := t.ref(); {
		case t.finished:
		case t.strategy.Type == workv1.UpdateStrategyTypeReadOnly, t.strategy.Type == workv1.UpdateStrategyTypeCreateOnly:
			objects[ref] = lifecycle
		case t.Meta.Group == rbacv1.GroupName, t.Meta.Group == "" && t.Meta.Kind != "Pod":
			objects[ref] = everyWrite
		default:
			objects[ref] = everyEdit
		}
	}
	for _, entry := range releasing {
		resource := resourceOf(entry)
		// The recorded version may have been retired. A failed lookup fails the release too.
		if serving, served, err := c.kinds.Serving(ctx, resource); err == nil && served {
			resource = serving
		}
		objects[objectwatch.Ref{Resource: resource, Namespace: entry.Namespace, Name: entry.Name}] = lifecycle
	}
	return c.objects.Track(ctx, work, objects)
}

func (c *controller) objectChanged(work string, ref objectwatch.Ref, state objectwatch.State) {
	content, err := state.Content()
	if state.Err != nil || err != nil {
		return // The object is reported again when it can be read.
	}
	seen := &unstructured.Unstructured{Object: content}
	seen.SetUID(state.UID)
	seen.SetResourceVersion(state.ResourceVersion)
	sighting := drift.Sighting{ResourceVersion: state.ResourceVersion}
	if state.Exists {
		sighting = drift.Sight(seen)
	}
	id := workv1.ResourceIdentifier{Group: ref.Resource.Group, Resource: ref.Resource.Resource, Namespace: ref.Namespace, Name: ref.Name}
	if c.memory.observe(work, id, sighting) {
		c.queue.Add(work, ref.Observed())
	}
}

func (t task) ref() objectwatch.Ref {
	return objectwatch.Ref{Resource: t.Resource(), Namespace: t.Meta.Namespace, Name: t.Meta.Name}
}

func resourceOf(entry record.Entry) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: entry.Group, Version: entry.Version, Resource: entry.Resource}
}
