package api

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// DependsOnAnnotation on a ClusterManagementAddOn lists with commas the
	// add-ons that must run on a cluster before this one is installed or upgraded.
	DependsOnAnnotation = Group + "/depends-on"
	// MaxDependencies bounds that list.
	MaxDependencies = 32

	// AdmittedAnnotation on an add-on that has dependencies is a digest of the
	// last input for which they were ready.
	AdmittedAnnotation = Group + "/admitted"
	// DependentsAnnotation on an add-on lists the add-ons of its cluster that
	// need it. While there are any, it holds DependentsFinalizer.
	DependentsAnnotation = Group + "/dependents"
	// DependentsFinalizer keeps an add-on until those that need it have left.
	DependentsFinalizer = Group + "/dependents"

	// DependenciesCondition is False on an add-on that waits for another, or whose
	// dependencies can never be met. It is absent otherwise.
	DependenciesCondition = Group + "/DependenciesReady"
)

// Reasons of DependenciesCondition.
const (
	// ReasonAwaitingDependency is that of Progressing too, whatever the cause of the wait.
	ReasonAwaitingDependency  = "AwaitingDependency"
	ReasonDependencyMissing   = "DependencyMissing"
	ReasonDependencyCycle     = "DependencyCycle"
	ReasonDependenciesInvalid = "DependenciesInvalid"
	// ReasonAwaitingDependents is that of an add-on whose deletion waits.
	ReasonAwaitingDependents = "AwaitingDependents"
)

// DependsOn returns the add-ons that a ClusterManagementAddOn depends on.
func DependsOn(definition metav1.Object) ([]string, error) {
	names := namesIn(definition.GetAnnotations()[DependsOnAnnotation])
	if len(names) > MaxDependencies {
		return nil, fmt.Errorf("%s lists %d add-ons, and the limit is %d", DependsOnAnnotation, len(names), MaxDependencies)
	}
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("%s lists %.80q, which is not the name of an add-on: put commas between the names", DependsOnAnnotation, name)
		}
	}
	return names, nil
}

// Dependents returns the add-ons that an add-on is kept for.
func Dependents(addon metav1.Object) []string {
	return namesIn(addon.GetAnnotations()[DependentsAnnotation])
}

// DependencyCycle returns a chain of dependencies that leads from an add-on back
// to itself, with its name at both ends, or nil.
func DependencyCycle(name string, dependsOn func(name string) []string) []string {
	visited := map[string]bool{}
	var search func(chain []string) []string
	search = func(chain []string) []string {
		for _, next := range dependsOn(chain[len(chain)-1]) {
			if next == name {
				return append(chain, name)
			}
			if !visited[next] {
				visited[next] = true
				if cycle := search(append(chain, next)); cycle != nil {
					return cycle
				}
			}
		}
		return nil
	}
	return search([]string{name})
}

// namesIn returns the items of a list with commas, sorted and once each.
func namesIn(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
