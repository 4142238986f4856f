package api

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// HealthLabelPrefix starts the cluster labels that mirror add-on health.
const HealthLabelPrefix = "feature.open-cluster-management.io/addon-"

const maxSelectorBytes = 4096

// ParseClusterSelector reads a selector of clusters by their labels. An empty one
// selects all. The error completes a sentence that starts with the selector's name.
func ParseClusterSelector(text string) (labels.Selector, error) {
	if len(text) > maxSelectorBytes {
		return nil, fmt.Errorf("is longer than %d bytes", maxSelectorBytes)
	}
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("is not a label selector: %w", err)
	}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if strings.HasPrefix(requirement.Key(), HealthLabelPrefix) {
			return nil, fmt.Errorf("uses %s, which follows an add-on's health and would change the add-on in a loop", requirement.Key())
		}
	}
	return selector, nil
}
