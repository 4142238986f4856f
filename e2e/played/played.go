// Package played stands in for the agents of clusters that exist only on the hub. It
// answers a work in the one status write that says all that work-apply and work-status would.
package played

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/readiness"
)

// BadImage is the report on a workload whose new pod cannot start, beside an old one that serves.
var BadImage = readiness.Report{
	Health: readiness.Serving, Progress: readiness.Failed,
	ProgressCause: readiness.Cause{Reason: readiness.ReasonImagePull, Message: "the played image cannot be pulled"},
}

// Follow calls handle, which must not block, for each new spec of an add-on's works, until ctx ends.
func Follow(ctx context.Context, hub workclient.Interface, addon string, handle func(*workv1.ManifestWork)) {
	works := informer.New(hub.WorkV1().ManifestWorks(""), informer.Options[*workv1.ManifestWork]{LabelSelector: addonv1alpha1.AddonLabelKey + "=" + addon})
	works.OnChange(func(change informer.Change[*workv1.ManifestWork]) {
		if change.Added() || !change.Deleted() && change.Old.Generation != change.New.Generation {
			handle(change.New)
		}
	})
	go works.Run(ctx)
}

// Answer reports that a work is applied, and that each of its objects stands as report says.
func Answer(ctx context.Context, hub workclient.Interface, work *workv1.ManifestWork, report readiness.Report) error {
	holding := func(kinds ...string) (list []metav1.Condition) {
		for _, kind := range kinds {
			conditions.Set(&list, conditions.For(work.Generation, conditions.True(kind, "Played", "")))
		}
		return list
	}
	status := workv1.ManifestWorkStatus{Conditions: holding(workv1.WorkApplied, workv1.WorkAvailable, readiness.JudgedCondition)}
	for i, manifest := range work.Spec.Workload.Manifests {
		var object metav1.PartialObjectMetadata
		if err := json.Unmarshal(manifest.Raw, &object); err != nil {
			return err
		}
		kind := object.GroupVersionKind()
		entry := workv1.ManifestCondition{Conditions: holding(workv1.ManifestApplied, workv1.ManifestAvailable), ResourceMeta: workv1.ManifestResourceMeta{
			Ordinal: int32(i), Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Resource: strings.ToLower(kind.Kind) + "s",
			Namespace: object.Namespace, Name: object.Name,
		}}
		if report != readiness.Ready {
			report.Write(&entry.Conditions, readiness.OnManifest, time.Now())
		}
		status.ResourceStatus.Manifests = append(status.ResourceStatus.Manifests, entry)
	}
	patch, err := json.Marshal(map[string]any{"status": status})
	if err == nil {
		_, err = hub.WorkV1().ManifestWorks(work.Namespace).Patch(ctx, work.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}
