package config

import (
	"encoding/json"
	"fmt"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/podsettings"
)

const registriesAnnotation = clusterv1.ClusterImageRegistriesAnnotationKey

// Mirrors returns the config's registries, or else the cluster's.
func Mirrors(settings addonv1alpha1.AddOnDeploymentConfigSpec, cluster *clusterv1.ManagedCluster) ([]addonv1alpha1.ImageMirror, error) {
	annotation := cluster.Annotations[registriesAnnotation]
	if len(settings.Registries) > 0 || annotation == "" {
		return settings.Registries, nil
	}
	var parsed struct {
		Registries []addonv1alpha1.ImageMirror `json:"registries"`
	}
	if err := json.Unmarshal([]byte(annotation), &parsed); err != nil {
		return nil, fmt.Errorf("reading the annotation %s of cluster %s: %w", registriesAnnotation, cluster.Name, err)
	}
	return parsed.Registries, nil
}

// Mirrored returns the name of an image at the last mirror that has it.
func Mirrored(mirrors []addonv1alpha1.ImageMirror, image string) string {
	return podsettings.Mirrored(mirrors, image)
}
