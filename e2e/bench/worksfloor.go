package main

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"
)

// measureWorksFloor creates each work's objects and reports them in one write. Such works could
// never be removed, so it then times others with the three more writes that OCM's API asks for.
func measureWorksFloor(ctx context.Context, r *rig) error {
	if err := r.startManaged(ctx); err != nil {
		return err
	}
	report := func(name string, replicas int64) error { return r.reportWork(ctx, name, replicas) }
	w, err := newWorkLoad(ctx, r, "work")
	if err != nil {
		return err
	}
	err = w.apply(ctx, "apply", allAvailable, func(work *workv1.ManifestWork) error {
		if _, err := r.createObjects(ctx, work); err != nil {
			return err
		}
		return report(work.Name, 0)
	})
	if err != nil {
		return err
	}
	if err := w.measureChanges(ctx, report); err != nil {
		return err
	}
	if w, err = newWorkLoad(ctx, r, "listed"); err != nil {
		return err
	}
	return w.apply(ctx, "apply and list", "the same works, with the API's 6 writes each", func(work *workv1.ManifestWork) error {
		if err := r.createListedObjects(ctx, work); err != nil {
			return err
		}
		return report(work.Name, 0)
	})
}

func (r *rig) reportWork(ctx context.Context, name string, replicas int64) error {
	patch := fmt.Appendf(nil, `{"status":{"conditions":[%s,%s],"resourceStatus":{"manifests":[{"conditions":[%[1]s,%[2]s],
"resourceMeta":{"ordinal":0},"statusFeedback":{"values":[{"name":"Replicas","fieldValue":{"type":"Integer","integer":%[3]d}}]}}]}}}`,
		conditionJSON(workv1.WorkApplied, "True", "Applied"), conditionJSON(workv1.WorkAvailable, "True", "Available"), replicas)
	_, err := r.hub.Works.WorkV1().ManifestWorks(managedName).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// createObjects returns the server's answers for a work's Deployment and ConfigMap.
func (r *rig) createObjects(ctx context.Context, work *workv1.ManifestWork) (created [2][]byte, err error) {
	for i, path := range []string{"/apis/apps/v1/namespaces/%s/deployments", "/api/v1/namespaces/%s/configmaps"} {
		request := r.managed.Kube.Discovery().RESTClient().Post().AbsPath(fmt.Sprintf(path, addonNamespace))
		if created[i], err = request.SetHeader("Content-Type", "application/json").Body(work.Spec.Workload.Manifests[i].Raw).DoRaw(ctx); err != nil {
			break
		}
	}
	return created, err
}

// createListedObjects also gives the work its finalizer, and an AppliedManifestWork that lists the objects.
func (r *rig) createListedObjects(ctx context.Context, work *workv1.ManifestWork) error {
	finalizer := fmt.Appendf(nil, `{"metadata":{"finalizers":[%q]}}`, workv1.ManifestWorkFinalizer)
	if _, err := r.hub.Works.WorkV1().ManifestWorks(managedName).Patch(ctx, work.Name, types.MergePatchType, finalizer, metav1.PatchOptions{}); err != nil {
		return err
	}
	appliedWorks := r.managed.Works.WorkV1().AppliedManifestWorks()
	applied, err := appliedWorks.Create(ctx, &workv1.AppliedManifestWork{
		ObjectMeta: metav1.ObjectMeta{Name: work.Name, Finalizers: []string{workv1.AppliedManifestWorkFinalizer}},
		Spec:       workv1.AppliedManifestWorkSpec{HubHash: "hub", AgentID: "floor", ManifestWorkName: work.Name},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	created, err := r.createObjects(ctx, work)
	if err != nil {
		return err
	}
	for i, id := range []workv1.ResourceIdentifier{{Group: "apps", Resource: "deployments"}, {Resource: "configmaps"}} {
		var object metav1.PartialObjectMetadata
		if err := json.Unmarshal(created[i], &object); err != nil {
			return err
		}
		id.Namespace, id.Name = object.Namespace, object.Name
		applied.Status.AppliedResources = append(applied.Status.AppliedResources, workv1.AppliedManifestResourceMeta{ResourceIdentifier: id, Version: "v1", UID: string(object.UID)})
	}
	_, err = appliedWorks.UpdateStatus(ctx, applied, metav1.UpdateOptions{})
	return err
}
