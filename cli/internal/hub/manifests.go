package hub

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Manifests returns those of a work's manifests that are objects.
func Manifests(work *Work) (objects []*unstructured.Unstructured) {
	for _, manifest := range work.Spec.Workload.Manifests {
		object := &unstructured.Unstructured{}
		if utiljson.Unmarshal(manifest.Raw, &object.Object) == nil && object.Object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

// ReleaseIn returns the ChartRelease in an add-on's works, with the status that its cluster
// reports, or nil.
func ReleaseIn(deployed []*Work) *v1alpha1.ChartRelease {
	for _, work := range deployed {
		summary, ours := works.Summarize(work)
		if !ours {
			continue // Anybody may give a work the add-on's label.
		}
		for _, object := range Manifests(work) {
			i := slices.IndexFunc(summary.Objects, func(o works.Object) bool { return o.ID == works.IDOf(object) })
			if object.GroupVersionKind() == v1alpha1.ChartReleaseKind && i >= 0 {
				release := &v1alpha1.ChartRelease{}
				if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, release) == nil {
					release.Status = v1alpha1.ReleaseFromFeedback(summary.Objects[i].Feedback).Status
					return release
				}
			}
		}
	}
	return nil
}
