package chaos_test

import (
	"slices"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

func TestTheDefaultSeedsHoldEveryFault(t *testing.T) {
	seeds, err := parseSeeds(defaultSeeds)
	harness.Check(t, err)
	var scripts strings.Builder
	for _, seed := range seeds {
		scripts.WriteString(newScript(seed, faults).String())
	}
	wanted := []string{"recreate", "remove hooked", "upgrade", "break"}
	for _, f := range faults {
		wanted = append(wanted, f.name)
	}
	if missing := slices.DeleteFunc(wanted, func(name string) bool { return strings.Contains(scripts.String(), name) }); len(missing) > 0 {
		t.Errorf("the seeds %s lack %q: choose others", defaultSeeds, missing)
	}
}
