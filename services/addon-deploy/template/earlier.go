package template

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// spareRunningPods chooses between two renderings of a template whose spec.registration is
// empty. Earlier versions of addon-deploy gave that no HUB_KUBECONFIG, and a workload that
// runs so gets it only with a change that restarts its pods anyway.
func spareRunningPods(earlier, current source.Output, deployed []*workv1.ManifestWork) source.Output {
	running := map[works.ID]any{}
	for _, work := range deployed {
		for _, manifest := range work.Spec.Workload.Manifests {
			if object := new(unstructured.Unstructured); object.UnmarshalJSON(manifest.Raw) == nil {
				running[works.IDOf(object)] = podTemplate(object)
			}
		}
	}
	spared := false
	for i, object := range earlier.Objects {
		switch pods := podTemplate(object); {
		case pods == nil:
		case reflect.DeepEqual(pods, running[works.IDOf(object)]):
			spared = true
		default:
			earlier.Objects[i] = current.Objects[i]
		}
	}
	if spared {
		return earlier
	}
	return current
}

// podTemplate is nil for an object whose pods get no variables.
func podTemplate(object *unstructured.Unstructured) any {
	if kind := works.IDOf(object).GroupKind; kind != works.Deployment && kind != works.DaemonSet {
		return nil
	}
	object = object.DeepCopy()
	works.Normalize(object)
	pods, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template")
	return pods
}
