package hooks

import (
	"slices"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Prelude is what comes before the first pre-delete step, which may need the
// add-on's objects.
type Prelude int

const (
	// Begin lets the steps run.
	Begin Prelude = iota
	// Skip does without them, as the add-on was never delivered.
	Skip
	// Await waits for the garbage collector or the cluster.
	Await
	// Restore deploys the works that are missing.
	Restore
)

// Removal is how an add-on that is being deleted stands.
type Removal struct {
	// Delivery is its steps around a delivery, and Recorded its position.
	Delivery works.Sequence
	Recorded string
	Works    []*works.Work
	// Missing says that a deploy work for its cluster is gone or going.
	Missing bool
	// Foreground says that the garbage collector still deletes its works.
	Foreground bool
	// Halted says that its deploy works must not be written.
	Halted bool
}

// Prelude decides whether the pre-delete steps can begin.
func (r Removal) Prelude() Prelude {
	step, _ := r.Delivery.Find(r.Recorded)
	held := blocks(r.Delivery, step)
	deployed := slices.DeleteFunc(slices.Clone(r.Works), func(w *works.Work) bool { return w.Hook || w.Side != works.Managed })
	switch {
	case works.InRemoval(r.Recorded):
		return Begin
	case held && r.Delivery.Install && len(deployed) == 0:
		return Skip
	case r.Foreground && len(deployed) > 0 && !slices.ContainsFunc(deployed, letsGo):
		return Begin
	case r.Foreground:
		return Await
	case r.Missing && !held && !r.Halted:
		return Restore
	case slices.ContainsFunc(deployed, func(w *works.Work) bool { return w.Applied == nil }):
		// Any answer will do: an object that the cluster refuses must not block a deletion.
		return Await
	}
	return Begin
}

// letsGo reports whether the cluster may remove a work's objects when the garbage
// collector deletes it. work-apply keeps them for the hooks; stock's agent does not.
func letsGo(work *works.Work) bool {
	return work.Deleting == nil || work.Deleting.Reason != api.ReasonAwaitingHooks
}
