package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/services/addon-deploy/config"
)

// resourceRule sets the resources of the containers whose
// <resource>:<workload>:<container> it matches.
type resourceRule struct {
	containers *regexp.Regexp
	resources  corev1.ResourceRequirements
}

func compileResourceRules(requirements []addonv1alpha1.ContainerResourceRequirements) ([]resourceRule, error) {
	rules := make([]resourceRule, len(requirements))
	for i, requirement := range requirements {
		containers, err := config.Containers(requirement.ContainerID)
		if err != nil {
			return nil, err
		}
		rules[i] = resourceRule{containers, requirement.Resources}
	}
	return rules, nil
}

func setResources(rules []resourceRule, workload *unstructured.Unstructured, container map[string]any) error {
	id := fmt.Sprintf("%ss:%s:%v", strings.ToLower(workload.GetKind()), workload.GetName(), container["name"])
	for _, rule := range slices.Backward(rules) {
		if rule.containers.MatchString(id) {
			resources, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&rule.resources)
			container["resources"] = resources
			return err
		}
	}
	return nil
}
