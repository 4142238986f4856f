package applier

import (
	"slices"
	"time"

	"pennant.dev/pennant/libs/applier/internal/ignorefields"
	"pennant.dev/pennant/libs/applier/internal/object"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/kubeclient"
)

// The errors of an [Outcome] that are told apart.
var (
	// ErrPaused says that the object is annotated to be left alone.
	ErrPaused = object.ErrPaused
	// ErrAwaitingJob says that a changed Job waits for the one before it.
	ErrAwaitingJob = object.ErrAwaitingJob
)

type (
	// Conflict is the error for an object that is somebody else's.
	Conflict = object.Conflict
	// IgnoreFieldsError is the error for a rule of ignoreFields that cannot be followed.
	IgnoreFieldsError = ignorefields.Error
	// Truce leaves one field to another controller.
	Truce = inventory.Truce
)

// Outcome is what became of one manifest.
type Outcome struct {
	// Err never holds a Secret's values.
	Err error
	// Pending says that the cluster has not answered yet, or only with an error that may pass.
	Pending bool
	// Truces are the fields that differ from the manifest, because a controller
	// kept changing them back.
	Truces []Truce
	// Note, if not empty, says that the object is shared, and with whom.
	Note string
	// Gone says that a Job has run and has been deleted. Run is how it ended, if that was seen.
	Gone bool
	Run  inventory.End
	// HandedOver says that the works of the release's add-on have taken the object.
	HandedOver bool
}

// doubt keeps an error that may pass from counting as a failure.
func (o *Outcome) doubt(lasted time.Duration) {
	if kubeclient.MayPass(o.Err, lasted) {
		o.Err, o.Pending = nil, true
	}
}

// Result is how a set stands after an Apply.
type Result struct {
	// Outcomes are in the order of the manifests.
	Outcomes []Outcome
	Removal
	// Slowed are the objects whose repairs have just begun to slow down, because
	// another writer keeps undoing them.
	Slowed []manifest.ID

	// establishing says that the set's own CRD is about to be served.
	establishing bool
}

// Removal is how far the removal of objects has got.
type Removal struct {
	// Done says that none is left to remove.
	Done bool
	// Notes tell of the objects that are still there, and why.
	Notes []string
	// RecheckAt, unless it is zero, is when to call again.
	RecheckAt time.Time
}

func (r *Removal) recheckAt(t time.Time) {
	if !t.IsZero() && (r.RecheckAt.IsZero() || t.Before(r.RecheckAt)) {
		r.RecheckAt = t
	}
}

// Accepted reports whether every manifest is applied.
func (r Result) Accepted() bool {
	return !slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.Err != nil || o.Pending })
}

// Undecided reports whether it is too early to tell success from failure.
func (r Result) Undecided() bool {
	failed := slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.Err != nil })
	return r.establishing || !failed && !r.Accepted()
}
