package source

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"
)

// Hooks are steps that run on the managed cluster, one at a time, around the
// delivery and the removal of [Output.Objects].
type Hooks struct {
	// Revision names this version of the add-on. The steps before and after the
	// delivery run once for each. It is at most 63 bytes, has no slash, and is never
	// used again.
	Revision string

	// Install says that the add-on has yet to be through its installation. If it is
	// deleted before any object was sent, the [PreDelete] steps do not run.
	Install bool

	// Start is the first of the steps around the delivery that has yet to run. The
	// others ran under a hub that was lost.
	Start int
	// Steps are in the order of their phases, and then in the order to run.
	Steps []Step

	// ManifestConfigs go into the work that runs the steps.
	ManifestConfigs []workv1.ManifestConfigOption
}

// Step is done when its objects are applied, and its Jobs and Pods have
// succeeded. An object is then removed, unless the next step of the phase lists
// it too, or [Output.Orphan] keeps it.
type Step struct {
	Phase   Phase
	Objects []*unstructured.Unstructured
}

// Phase says when a step runs.
type Phase int

const (
	// Before steps hold back the objects: what is deployed stays as it is.
	Before Phase = iota
	// After steps start once the cluster has applied the objects.
	After
	// PreDelete steps run when the add-on is deleted. Nothing is repaired meanwhile.
	PreDelete
)
