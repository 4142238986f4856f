package objectwatch

import (
	"errors"
	"testing"
)

func present(version, content string) State {
	return State{Exists: true, ResourceVersion: version, kept: []byte(content)}
}

func TestReadThatRacesWithAnEvent(t *testing.T) {
	deletedAt := func(version string) State { return State{ResourceVersion: version} }
	for name, tc := range map[string]struct {
		event, read, want State
		settled           bool
	}{
		"read is newer":       {present("9", "event"), present("10", "read"), present("10", "read"), true},
		"event is newer":      {present("10", "event"), present("9", "read"), present("10", "event"), true},
		"deleted since":       {deletedAt("10"), present("9", "read"), State{}, true},
		"recreated since":     {deletedAt("9"), present("10", "read"), present("10", "read"), true},
		"both absent":         {deletedAt("9"), State{}, State{}, true},
		"absent, but when?":   {present("9", "event"), State{}, present("9", "event"), false},
		"versions are opaque": {present("b", "event"), present("a", "read"), present("b", "event"), false},
	} {
		var e entry[string]
		since := e.updates
		e.applyEvent(tc.event)
		if _, settled := e.applyRead(tc.read, since); settled != tc.settled || !e.state().Equal(tc.want) {
			t.Errorf("%s: got %+v and settled=%v, want %+v and %v", name, e.state(), settled, tc.want, tc.settled)
		}
	}
}

func TestOwnerHearsOnlyOfWhatItCanSee(t *testing.T) {
	var e entry[string]
	event := func(s State) func() bool { return func() bool { return e.applyEvent(s) } }
	read := func(s State) func() bool {
		return func() bool { changed, _ := e.applyRead(s, e.updates); return changed }
	}
	refused := State{Err: errors.New("refused, from port 1")}
	for _, step := range []struct {
		name    string
		apply   func() bool
		changed bool
		want    State
	}{
		{"first news", read(State{}), true, State{}},
		{"created", read(present("5", "a")), true, present("5", "a")},
		{"late event", event(present("4", "old")), false, present("5", "a")},
		{"edit of other fields", event(present("6", "a")), false, present("6", "a")},
		{"failed read", read(refused), true, refused},
		{"same failure in other words", read(State{Err: errors.New("refused, from port 2")}), false, refused},
		{"event while reads fail", event(present("7", "b")), false, refused},
		{"read from a restored cluster", read(present("2", "c")), true, present("2", "c")},
		{"its next event", event(present("3", "d")), true, present("3", "d")},
	} {
		if changed := step.apply(); changed != step.changed || !e.state().Equal(step.want) || !errors.Is(e.state().Err, step.want.Err) {
			t.Fatalf("%s: got %+v and changed=%v, want %+v and %v", step.name, e.state(), changed, step.want, step.changed)
		}
	}
}
