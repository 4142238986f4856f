package objectwatch

// entry is one owner's view of one object. Watch events and direct reads race
// to update it, and the methods here decide which of them is newer. Watches.mu
// guards every field that changes.
type entry[K comparable] struct {
	owner  K
	ref    Ref
	fields Fields
	stream *stream[K]

	known bool
	seen  State
	// err stands until a read succeeds. Were an event to clear it, the state
	// would flap wherever watch is allowed and get is not.
	err error
	// updates lets a read tell whether something overtook it.
	updates uint64
}

func (e *entry[K]) state() State {
	if e.err != nil {
		return State{Err: e.err}
	}
	return e.seen
}

// applyEvent takes a state from the watch, unless a read is already past it.
func (e *entry[K]) applyEvent(next State) (changed bool) {
	if cmp, ok := order(next, e.seen); ok && cmp < 0 {
		return false
	}
	return e.set(next, e.err)
}

// applyRead takes the result of a read that began when updates was since. It
// is not settled if it was overtaken by a state that may be older or newer.
func (e *entry[K]) applyRead(next State, since uint64) (changed, settled bool) {
	if next.Err != nil {
		if e.state().Equal(next) {
			return false, true
		}
		return e.set(e.seen, next.Err), true
	}
	if e.updates == since {
		return e.set(next, nil), true
	}
	cmp, ordered := order(next, e.seen)
	if ordered && cmp > 0 {
		return e.set(next, nil), true
	}
	settled = ordered || next.Equal(e.seen)
	if !settled {
		return false, false
	}
	return e.set(e.seen, nil), true
}

func (e *entry[K]) set(seen State, err error) (changed bool) {
	before, wasKnown := e.state(), e.known
	if !seen.Exists && seen.final == nil {
		seen.final = e.seen.final // A read can tell only that the object is still gone.
	}
	e.known, e.seen, e.err = true, seen, err
	e.updates++
	return !wasKnown || !before.Equal(e.state())
}
