package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/template"
)

// story plays a selector with a limit of 3 an hour. A word is a cluster that stops
// matching, +cluster one that comes back, a duration that passes, or !n a confirmation.
func story(words string) (removed []string, reason string) {
	policy := Selecting{Sources: []source.Source{template.Source{}}, MaxRemovals: 3, RemovalWindow: time.Hour}
	now, gone := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), map[string]bool{}
	seen := Seen{Definition: fixtures.MakeDefinition("a").Template("a").Selector("x").Obj(), Installed: func(cluster string) bool { return !gone[cluster] }}
	for word := range strings.FieldsSeq(words) {
		switch passes, err := time.ParseDuration(word); {
		case err == nil:
			now = now.Add(passes)
		case word[0] == '+':
			delete(gone, word[1:])
		case word[0] == '!':
			seen.Definition.Annotations[api.ConfirmRemovalAnnotation] = word[1:]
		default:
			seen.Leaving, seen.LeavingSince = append(seen.Leaving, fixtures.MakeAddOn(word, "a").Obj()), now
		}
		for range 2 {
			plan, _ := policy.Decide(seen, now)
			seen.Definition.Status = *plan.Status
			maps.Copy(seen.Definition.Annotations, plan.Annotations)
			for _, addon := range plan.Remove {
				removed, gone[addon.Namespace] = append(removed, addon.Namespace), true
			}
			seen.Leaving = slices.DeleteFunc(slices.Clone(seen.Leaving), func(addon *hub.AddOn) bool { return gone[addon.Namespace] })
			reason = plan.Problems[0].Reason
		}
	}
	return removed, reason
}

func TestRemoval(t *testing.T) {
	for words, want := range map[string]string{
		"a 1s":                              "[] SelectorApplied",
		"a b c 2s":                          "[a b c] SelectorApplied",
		"a b c d 1h":                        "[] RemovalHeld",
		"a 1s b 1s c 1s d 1h":               "[] RemovalHeld",
		"a b c d 2s !3":                     "[] RemovalHeld",
		"a b c d 2s !4":                     "[a b c d] SelectorApplied",
		"a b c d 2s !4 e f g h 2s":          "[a b c d] RemovalHeld",
		"a 3s b 3s c 3s d 3s e 3s":          "[a b c] RemovalHeld",
		"a 15m b 15m c 15m d 3s":            "[a b c] RemovalHeld",
		"a 3s b 3s c 3s d 2h":               "[a b c] RemovalHeld",
		"a 3s b 3s c 3s d 3s e 3s !2 f 3s":  "[a b c d e f] SelectorApplied",
		"a 3s b 3s c 3s 1h d 3s":            "[a b c d] SelectorApplied",
		"a 3s +a a 3s +a a 3s +a a 3s b 3s": "[a a a a b] SelectorApplied",
	} {
		if removed, reason := story(words); fmt.Sprint(removed, " ", reason) != want {
			t.Errorf("%s: removed %v with %s, want %s", words, removed, reason, want)
		}
	}
}
