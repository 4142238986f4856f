package chart

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// deployment is what an add-on's deploy works hold. The cluster can edit them.
type deployment struct {
	// objects are all but the ChartRelease.
	objects []*unstructured.Unstructured
	// own are those of them that are not somebody else's on the cluster.
	own []*unstructured.Unstructured
	// digest is of all manifests, or "" if there is no work.
	digest string
	// mayHaveRun is true if they hold a ChartRelease, unless the cluster reports that it
	// refused it or that chart-release has never taken it up.
	mayHaveRun bool
}

func (j *job) deployed(ctx context.Context) (d deployment, err error) {
	all, err := j.in.Deployed(ctx)
	var manifests []workv1.Manifest
	for _, work := range slices.SortedFunc(slices.Values(all), func(a, b *workv1.ManifestWork) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}) {
		summary, ours := works.Summarize(work)
		owner := metav1.GetControllerOf(work)
		if !ours || summary.Hook || work.DeletionTimestamp != nil || owner != nil && owner.UID != j.in.AddOn.UID {
			continue
		}
		manifests = append(manifests, work.Spec.Workload.Manifests...)
		for i, manifest := range work.Spec.Workload.Manifests {
			object := &unstructured.Unstructured{}
			switch {
			case object.UnmarshalJSON(manifest.Raw) != nil:
			case isChartRelease(object):
				d.mayHaveRun = mayHaveRun(summary.Objects[i])
			case summary.Objects[i].AppliedReason == api.ReasonOwnershipConflict:
				d.objects = append(d.objects, object)
			default:
				d.objects, d.own = append(d.objects, object), append(d.own, object)
			}
		}
	}
	if len(manifests) > 0 {
		d.digest = digest(manifests)
	}
	return d, err
}

func isChartRelease(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().GroupKind() == v1alpha1.ChartReleaseKind.GroupKind()
}

func mayHaveRun(release works.Object) bool {
	reported := v1alpha1.ReleaseFromFeedback(release.Feedback)
	return reported.Status.ObservedGeneration > 0 || reported.Generation == 0 && release.Problem == ""
}
