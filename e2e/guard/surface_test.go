package guard_test

import (
	"testing"

	"pennant.dev/pennant/e2e/guard/internal/surface"
	"pennant.dev/pennant/e2e/harness"
)

func TestSurface(t *testing.T) {
	open := func(root string) *surface.Checkout { return surface.Open(root, chartCRDs(t, root)) }
	current := open(harness.Fleet(t).Root)
	for _, release := range shipped {
		released := open(built(t, release))
		for name, check := range surface.Checks {
			t.Run(release+"/"+name, func(t *testing.T) {
				broken, err := check(released, current)
				harness.Check(t, err)
				for _, promise := range broken {
					t.Error(promise)
				}
			})
		}
	}
}
