package chart

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestOptionalValuesGetAGracePeriod(t *testing.T) {
	type times = map[string]time.Time
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	recently, longAgo := now.Add(time.Second-ValuesGrace), now.Add(-ValuesGrace)
	for name, c := range map[string]struct {
		recorded, want times
		exists         map[string]bool
		awaited        string
	}{
		"never there":        {exists: map[string]bool{"a": false}, want: times{}},
		"appears":            {exists: map[string]bool{"a": true}, want: times{"a": {}}},
		"goes":               {recorded: times{"a": {}}, exists: map[string]bool{"a": false}, want: times{"a": now}, awaited: "a"},
		"is still awaited":   {recorded: times{"a": recently}, exists: map[string]bool{"a": false}, want: times{"a": recently}, awaited: "a"},
		"comes back":         {recorded: times{"a": recently}, exists: map[string]bool{"a": true}, want: times{"a": {}}},
		"stays away":         {recorded: times{"a": longAgo}, exists: map[string]bool{"a": false}, want: times{}},
		"is no longer named": {recorded: times{"a": recently}, want: times{}},
		"another goes later": {recorded: times{"a": longAgo, "b": {}}, exists: map[string]bool{"a": false, "b": false}, want: times{"a": longAgo, "b": now}, awaited: "b"},
	} {
		got, awaited := trackOptional(c.recorded, c.exists, now)
		if diff := cmp.Diff(c.want, got); diff != "" || awaited != c.awaited {
			t.Errorf("%s: awaits %q, want %q\n%s", name, awaited, c.awaited, diff)
		}
	}
}
