package chart

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/podsettings"
)

const applyPodSettings = "set applyPodSettings: true in the AddOnChart"

// podSettingsOf returns nil if nothing is asked of the pods.
func podSettingsOf(mirrors []addonv1alpha1.ImageMirror, placement *addonv1alpha1.NodePlacement) *v1alpha1.PodSettings {
	if placement != nil && len(placement.NodeSelector)+len(placement.Tolerations) == 0 {
		placement = nil
	}
	if len(mirrors) == 0 && placement == nil {
		return nil
	}
	return &v1alpha1.PodSettings{Mirrors: mirrors, Placement: placement}
}

// appliedPods returns the settings that the renderer is to give every pod, or nil.
func (j *job) appliedPods() *v1alpha1.PodSettings {
	if !j.spec.ApplyPodSettings {
		return nil
	}
	return j.pods
}

// unplaced names the first object whose pods lack the settings, as the chart does
// not read the values that carry them.
func (j *job) unplaced(objects []*unstructured.Unstructured) []string {
	if j.pods == nil || j.spec.ApplyPodSettings {
		return nil
	}
	for _, object := range objects {
		if lacks, _ := podsettings.Apply(*j.pods, object.DeepCopy()); lacks {
			return []string{fmt.Sprintf("the image mirrors or the node placement do not reach the pods of %s %s: %s", object.GetKind(), object.GetName(), applyPodSettings)}
		}
	}
	return nil
}

// placementWarning is for a chart that is rendered on the cluster, whose pods the
// hub does not see.
func (j *job) placementWarning() []string {
	if j.pods == nil || j.pods.Placement == nil || j.spec.ApplyPodSettings {
		return nil
	}
	return []string{"the node placement reaches the chart's pods only if it reads the values tolerations and global.nodeSelector: otherwise " + applyPodSettings}
}
