// Package podsettings gives the pods of any object the image mirrors and the node
// placement of an AddOnDeploymentConfig.
package podsettings

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

// podSpecs says where each of Kubernetes' kinds has its pod.
var podSpecs = map[string]string{
	"Pod": "spec", "ReplicationController": "spec.template.spec",
	"Deployment.apps": "spec.template.spec", "StatefulSet.apps": "spec.template.spec",
	"DaemonSet.apps": "spec.template.spec", "ReplicaSet.apps": "spec.template.spec",
	"Job.batch": "spec.template.spec", "CronJob.batch": "spec.jobTemplate.spec.template.spec",
}

// Apply edits an object's pod, if it has one, and reports whether that changed it.
// The placement is added to the pod's own, which may keep it off nodes that cannot run it.
func Apply(settings v1alpha1.PodSettings, object *unstructured.Unstructured) (changed bool, err error) {
	path := podSpecs[object.GroupVersionKind().GroupKind().String()]
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	pod, ok := field.(map[string]any)
	if !ok {
		return false, nil
	}
	before := runtime.DeepCopyJSON(pod)
	mirror(pod, settings.Mirrors, mirroredInFull)
	if settings.Placement != nil {
		if err := place(pod, settings.Placement); err != nil {
			return false, fmt.Errorf("placing the pods of %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return !reflect.DeepEqual(before, pod), nil
}

// ApplyAsStock edits the pod of a template as stock OCM does, so that it stays the same
// when Pennant adopts the add-on. The placement replaces the pod's own, and an image is
// matched only as it is written.
func ApplyAsStock(settings v1alpha1.PodSettings, pod map[string]any) error {
	mirror(pod, settings.Mirrors, Mirrored)
	if settings.Placement == nil {
		return nil
	}
	placement, err := runtime.DefaultUnstructuredConverter.ToUnstructured(settings.Placement)
	if err != nil {
		return err
	}
	// Only a config with a node selector clears the template's placement.
	if settings.Placement.NodeSelector != nil {
		delete(pod, "nodeSelector")
		delete(pod, "tolerations")
	}
	maps.Copy(pod, placement)
	return nil
}

func mirror(pod map[string]any, mirrors []addonv1alpha1.ImageMirror, rename func([]addonv1alpha1.ImageMirror, string) string) {
	for _, list := range []string{"initContainers", "containers"} {
		containers, _ := pod[list].([]any)
		for _, item := range containers {
			container, _ := item.(map[string]any)
			if image, ok := container["image"].(string); ok {
				container["image"] = rename(mirrors, image)
			}
		}
	}
}

func place(pod map[string]any, placement *addonv1alpha1.NodePlacement) error {
	for key, value := range placement.NodeSelector {
		if pod["nodeSelector"] == nil {
			pod["nodeSelector"] = map[string]any{}
		}
		if err := unstructured.SetNestedField(pod, value, "nodeSelector", key); err != nil {
			return err
		}
	}
	for _, toleration := range placement.Tolerations {
		wanted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&toleration)
		if err != nil {
			return err
		}
		tolerations, _ := pod["tolerations"].([]any)
		if !slices.ContainsFunc(tolerations, func(had any) bool { return reflect.DeepEqual(had, wanted) }) {
			pod["tolerations"] = append(tolerations, wanted)
		}
	}
	return nil
}

// mirroredInFull also knows an image by its full name, as charts tend to leave
// Docker Hub's out.
func mirroredInFull(mirrors []addonv1alpha1.ImageMirror, image string) string {
	host, _, nested := strings.Cut(image, "/")
	if mirrored := Mirrored(mirrors, image); mirrored != image || nested && (strings.ContainsAny(host, ".:") || host == "localhost") {
		return mirrored
	}
	full := "docker.io/" + image
	if !nested {
		full = "docker.io/library/" + image
	}
	if mirrored := Mirrored(mirrors, full); mirrored != full {
		return mirrored
	}
	return image
}

// Mirrored returns the name of an image at the last mirror that has it.
func Mirrored(mirrors []addonv1alpha1.ImageMirror, image string) string {
	for _, m := range slices.Backward(mirrors) {
		from, to := strings.TrimSuffix(m.Source, "/"), strings.TrimSuffix(m.Mirror, "/")
		switch {
		case from == "" && to == "":
		case from == "":
			return to + "/" + image[strings.LastIndex(image, "/")+1:]
		case strings.HasPrefix(image, from):
			return strings.TrimPrefix(to+strings.TrimPrefix(image, from), "/")
		}
	}
	return image
}
