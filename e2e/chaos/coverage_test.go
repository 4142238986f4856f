package chaos_test

import (
	"slices"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

// lacking returns the features and faults, and the moves that matter most, which none of some seeds has.
func lacking(seeds []uint64) []string {
	var scripts strings.Builder
	for _, seed := range seeds {
		scripts.WriteString(scriptOf(seed, 0).String())
	}
	wanted := []string{"recreate", "crash", "ship a good version", "ship a bad version", "render on the other side", "upgrade both", ": grow"}
	for _, f := range features {
		wanted = append(wanted, " "+f.name+":")
	}
	for _, f := range faults {
		wanted = append(wanted, f.name)
	}
	return slices.DeleteFunc(wanted, func(name string) bool { return strings.Contains(scripts.String(), name) })
}

func TestTheDefaultSeedsHoldEveryFeatureAndFault(t *testing.T) {
	seeds, err := parseSeeds(defaultSeeds)
	harness.Check(t, err)
	if missing := lacking(seeds); len(missing) > 0 {
		t.Errorf("the seeds %s lack %q: choose others", defaultSeeds, missing)
	}
}

func TestEveryScenarioCanBePlayed(t *testing.T) {
	for _, f := range features {
		if _, err := f.scenarioAt(place{cluster: siteName(0)}, blow{}); err != nil {
			t.Error(err)
		}
	}
}
