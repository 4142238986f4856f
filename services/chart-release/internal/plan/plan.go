// Package plan holds chart-release's decisions: what to do about a release as a whole,
// and which revision comes next. All of it is pure.
package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

// Course is what is to become of a release.
type Course int

const (
	// Run installs, upgrades and repairs.
	Run Course = iota
	// Pause changes nothing.
	Pause
	// Detach leaves the objects and Helm's history to whoever wants them.
	Detach
	// HandToHub leaves the objects to the add-on's works, and tells the hub so.
	HandToHub
	// Abandon ends a release that is between the hub and us: its objects stay.
	Abandon
	// Uninstall removes the release, with its hooks.
	Uninstall
)

// Decide chooses the course. crdGoing says that the CRD of ChartRelease is being deleted,
// which takes every ChartRelease with it, and is nobody's wish to uninstall anything.
func Decide(release *v1alpha1.ChartRelease, crdGoing bool) Course {
	deleted, handover := release.DeletionTimestamp != nil, release.Spec.Handover
	switch {
	case !Delivered(release), deleted && crdGoing:
		return Detach
	case release.Annotations[api.PausedAnnotation] == "true":
		return Pause
	case deleted && handover != nil:
		return Abandon
	case deleted:
		return Uninstall
	case handover != nil && handover.To == v1alpha1.OnHub:
		return HandToHub
	}
	return Run
}

// Delivered reports whether a work owns a ChartRelease. Only then does it speak for the hub.
func Delivered(release *v1alpha1.ChartRelease) bool {
	return release.Annotations[api.HeldByAnnotation] != "" || slices.ContainsFunc(release.OwnerReferences, IsWork)
}

// IsWork reports whether an owner is an applied work.
func IsWork(owner metav1.OwnerReference) bool { return owner.Kind == "AppliedManifestWork" }
