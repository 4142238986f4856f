package config

import (
	"fmt"
	"regexp"
	"strings"
)

// Containers returns the pattern of the <resource>:<workload>:<container> names
// that the containerID of an AddOnDeploymentConfig stands for.
func Containers(id string) (*regexp.Regexp, error) {
	parts := strings.SplitN(id, ":", 3)
	for i, part := range parts {
		if part == "*" {
			part = ".+"
		}
		parts[i] = "(?:" + part + ")"
	}
	containers, err := regexp.Compile("^" + strings.Join(parts, ":") + "$")
	if err != nil {
		return nil, fmt.Errorf("reading containerID %q of the AddOnDeploymentConfig: %w", id, err)
	}
	return containers, nil
}
