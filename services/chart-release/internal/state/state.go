// Package state is what chart-release remembers of a release across restarts, and the
// Secrets in its own namespace that hold it. With them it needs no hub to repair a
// release, to finish a revision or to uninstall one.
package state

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/readiness"
)

// State is how far one release has got.
type State struct {
	// Latest is the newest revision. Previous is the one whose objects run until the
	// latest one's are applied.
	Latest   Revision `json:"latest,omitzero"`
	Previous Revision `json:"previous,omitzero"`

	Inventory []applier.Entry `json:"inventory,omitempty"`
	// Watched are the objects whose readiness is judged, and Judged is the ID of the last
	// revision that they were all judged at.
	Watched []Watched `json:"watched,omitempty"`
	Judged  string    `json:"judged,omitempty"`

	// Retired are names that the release had before, and whose history is still there.
	Retired []types.NamespacedName `json:"retired,omitempty"`
	// Retry and Handover are the last of the spec's that have been acted on.
	Retry    string `json:"retry,omitempty"`
	Handover string `json:"handover,omitempty"`

	Removal Removal `json:"removal,omitzero"`
}

// Running returns the revision whose objects belong on the cluster, which may be none.
func (s State) Running() Revision {
	if s.Latest.Stage >= Applying {
		return s.Latest
	}
	return s.Previous
}

// Revision is one rendering of a chart. The zero Revision is none.
type Revision struct {
	// ID is never used again.
	ID      string               `json:"id"`
	Release types.NamespacedName `json:"release"`
	Number  int                  `json:"number"`
	Upgrade bool                 `json:"upgrade,omitempty"`
	// Key is that of the last spec known to give these Inputs.
	Key    string `json:"key,omitempty"`
	Inputs string `json:"inputs"`
	// Values is the digest of the values among them.
	Values string `json:"values,omitempty"`

	Stage Stage `json:"stage"`
	// Hooks is the progress of the stage's hooks.
	Hooks Progress `json:"hooks,omitzero"`
	// HooksRan says that the hub ran the revision's hooks, and then handed it over.
	HooksRan bool `json:"hooksRan,omitempty"`

	// Recorded is the revision's status in Helm's history, if it is there.
	Recorded helmrelease.Status `json:"recorded,omitempty"`
}

// Exists is false for the zero Revision.
func (r Revision) Exists() bool { return r.ID != "" }

// Stage is a step in the life of a revision. The numbers are stored.
type Stage int

// The stages, in order.
const (
	// Preparing applies the namespace and crds/ of an installation.
	Preparing Stage = 10
	PreHooks  Stage = 20
	Applying  Stage = 30
	PostHooks Stage = 40
	Deployed  Stage = 50
)

// Removal is how far an uninstallation has got.
type Removal struct {
	// Stage goes from PreHooks, through Applying for the objects, to Deployed at the end.
	Stage Stage    `json:"stage"`
	Hooks Progress `json:"hooks,omitzero"`
}

// Progress is how far the hooks of one event have got.
type Progress struct {
	// Next is the index of the hook whose turn it is, and Started says that it exists.
	Next    int  `json:"next,omitempty"`
	Started bool `json:"started,omitempty"`
	// Passed is how many hooks succeeded in an earlier attempt.
	Passed  int `json:"passed,omitempty"`
	Attempt int `json:"attempt,omitempty"`

	// Failure says why the attempt has ended. Tidied says that the delete policies have
	// been followed since.
	Failure string `json:"failure,omitempty"`
	Tidied  bool   `json:"tidied,omitempty"`

	// Since is when the hook started, or failed.
	Since time.Time `json:"since,omitzero"`
}

// Again returns the start of the next attempt.
func (p Progress) Again() Progress {
	return Progress{Passed: max(p.Passed, p.Next), Attempt: p.Attempt + 1}
}

// Watched is an object whose readiness is judged.
type Watched struct {
	Ref  objectwatch.Ref  `json:"ref"`
	Kind schema.GroupKind `json:"kind"`
	Memo readiness.Memo   `json:"memo,omitzero"`
}
