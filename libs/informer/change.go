package informer

import "pennant.dev/pennant/libs/telemetry"

// Change is one event of a watch. Old is nil for an object that was added, and
// New for one that was deleted. An object that was replaced under the same name
// is deleted and then added.
type Change[T Object] struct {
	Old, New T
	// Listed is set if a list found the change, so that it may be of any age.
	Listed bool
}

// Added reports whether the object is new to the cache.
func (c Change[T]) Added() bool { return isNil(c.Old) }

// Deleted reports whether the object is gone.
func (c Change[T]) Deleted() bool { return isNil(c.New) }

// Object returns the object's last known state.
func (c Change[T]) Object() T {
	if c.Deleted() {
		return c.Old
	}
	return c.New
}

// Observed is the cause to enqueue with if the change comes from outside
// Pennant: a Deployment, a Lease, a template. A trace starts here.
func (c Change[T]) Observed() telemetry.Cause { return telemetry.Observed(c.Object()) }

// Edited is Observed for what a user edits to change an add-on. A new spec starts a
// trace even while an earlier change is under way.
func (c Change[T]) Edited() telemetry.Cause {
	if !c.Added() && !c.Deleted() && c.Old.GetGeneration() != c.New.GetGeneration() {
		return c.Observed().Edit()
	}
	return c.Observed()
}

// Followed is the cause to enqueue with for a work, an add-on, a release or a cluster. It
// continues the trace of the controller that wrote the change.
func (c Change[T]) Followed() telemetry.Cause {
	switch {
	case c.Deleted():
		return c.Observed()
	case c.Added():
		return telemetry.Followed(nil, c.New)
	}
	return telemetry.Followed(c.Old, c.New)
}

func isNil[T Object](obj T) bool {
	var none T
	return obj == none
}
