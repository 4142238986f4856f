package controller

import (
	"slices"

	"pennant.dev/pennant/libs/telemetry"
)

// watched is a cache of any type.
type watched interface {
	Err() error
	OnHealth(func(error))
}

// dependOn makes the controller rest while one of the caches is out of date, and
// look at everything again once they are all current.
func (c *Controller) dependOn(caches ...watched) {
	c.essential = append(c.essential, caches...)
	for _, cache := range caches {
		cache.OnHealth(func(error) {
			if !c.blind() {
				cause := telemetry.Because("watches restored")
				c.addonQueue.AddAll(cause)
				c.fleetQueue.AddAll(cause)
			}
		})
	}
}

// blind reports whether a cache is known to be out of date. Acting on it could
// undo what another replica did on newer input, and no precondition would object:
// the object that is written need not be the one that is stale.
func (c *Controller) blind() bool {
	return slices.ContainsFunc(c.essential, func(cache watched) bool { return cache.Err() != nil })
}
