package decide

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/services/addon-deploy/internal/registration"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Plan is what to do about an add-on, in the order of its fields. The status,
// which [Plan.Status] gives, is written just before the Departure.
type Plan struct {
	// Render asks for a rendering of the current input. Its arrival is an event.
	Render bool
	// Postponed is true if the add-on needs more than this plan does.
	Postponed bool

	// AbsentClusters are missing from the cache. The hub must confirm that.
	AbsentClusters []string
	// Metadata, if set, has the add-on's new owners, finalizers and annotations.
	Metadata     *metav1.ObjectMeta
	Registration *Registration
	Changes
	Departure *Departure

	// What the status is made from.
	seen      Seen
	now       time.Time
	halt      *status.Halt
	rendered  *status.Rendered
	delivery  works.Plan
	steps     stepping
	preDelete preDeleting
}

// Changes is what to do to an add-on's works.
type Changes struct {
	// ConfirmAddOn asks the hub first whether the add-on is still as it was seen,
	// and ConfirmStep whether its position among its hooks is.
	ConfirmAddOn, ConfirmStep bool
	// StopRepairs are deploy works that the cluster must no longer repair.
	StopRepairs []*works.Work
	// Clears are hook works to delete.
	Clears []*works.Work
	Writes []Write
	// Prunes are deploy works to delete, if all Writes have succeeded. What goes
	// may be what the add-on runs on, until its successor is there.
	Prunes []*works.Work
	// RecheckAt is when to decide again, if nothing happens before.
	RecheckAt time.Time
}

// Write is a work to create or to replace.
type Write struct {
	works.Write
	// Intent is the same for writes that should be needed only once. If they are
	// needed again and again, another writer is at work. "" says that they may be.
	Intent string
}

// Registration is what to do for the agent's access to the hub.
type Registration struct {
	Plan registration.Plan
	// Invalid says why there is no Plan.
	Invalid error
	// Bind is false if the agent's rights stay as they are, and only its requests
	// for certificates are answered.
	Bind bool
}

// Departure lets an add-on go. Hooks run while their finalizer is there, so that goes
// before their work does. In the other order, a restart would run them again.
type Departure struct {
	First []string // Finalizers to remove.
	Works []*works.Work
	Last  []string
}

func (c *Changes) add(more Changes) {
	c.ConfirmAddOn, c.ConfirmStep = c.ConfirmAddOn || more.ConfirmAddOn, c.ConfirmStep || more.ConfirmStep
	c.StopRepairs, c.Clears = append(c.StopRepairs, more.StopRepairs...), append(c.Clears, more.Clears...)
	c.Writes, c.Prunes = append(c.Writes, more.Writes...), append(c.Prunes, more.Prunes...)
	c.RecheckAt = Earlier(c.RecheckAt, more.RecheckAt)
}

// Earlier returns the earlier of two times to look again, of which zero means never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Idle reports whether the plan leaves the add-on's metadata and works as they are.
func (p Plan) Idle() bool {
	return p.Metadata == nil && p.Departure == nil && len(p.StopRepairs)+len(p.Clears)+len(p.Writes)+len(p.Prunes) == 0
}

// needsManifests reports whether the plan needs a whole rendering. Hooks do not
// begin on a remembered one, whose revision another replica may have replaced.
func (p Plan) needsManifests() bool { return len(p.Writes) > 0 || p.steps.begins() }
