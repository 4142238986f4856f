package controller

import (
	"slices"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
)

const reasonClaimedByStock = "ClaimedByStock"

// handedOver reports whether the add-ons of cma, which may be nil, are for us
// and not for stock to deploy.
func (c *Controller) handedOver(cma *definition) bool {
	return c.options.Core || cma != nil && cma.Annotations[api.ManagedAnnotation] == "true"
}

// refusal says why we do not take the add-ons of a cma that is handed to us, or is nil.
func (c *Controller) refusal(cma *definition) error {
	if c.options.Core || !c.handedOver(cma) {
		return nil
	}
	return config.ClaimedByStock(cma)
}

// takes reports whether the add-ons of cma are handed to us, and not refused.
func (c *Controller) takes(cma *definition) bool { return c.handedOver(cma) && c.refusal(cma) == nil }

// claim is an add-on that is ours, with what it is rendered from.
type claim struct {
	source source.Source
	refs   []config.Ref
	// definition is nil if it is gone, or no longer names anything that we render.
	definition *definition
}

// claim finds the source of an add-on. It returns false for somebody else's.
func (c *Controller) claim(addon *addOn, cma *definition) (claim, bool) {
	_, recorded := addon.Annotations[api.ConfigsAnnotation]
	// An add-on that was taken back may still hold our finalizers, and nobody else will clear them.
	owed := recorded && (cma == nil || addon.DeletionTimestamp != nil && config.ClaimedByStock(cma) == nil)
	if !c.handedOver(cma) && !owed {
		return claim{}, false
	}
	if cma != nil {
		refs := config.Resolve(cma, addon, c.placements.of(addon.Namespace))
		if src := source.Select(c.options.Sources, addon.Name, cma, refs); src != nil {
			return claim{src, refs, cma}, true
		}
		if !recorded || addon.DeletionTimestamp == nil {
			return claim{}, false
		}
	}
	refs := config.Resolve(nil, addon, nil)
	// Status may tell which source's prober to go on with. It names no object, so
	// nothing can be rendered from it.
	kinds := slices.Clone(refs)
	for _, kind := range addon.Status.SupportedConfigs {
		kinds = append(kinds, config.Ref{Group: kind.Group, Resource: kind.Resource})
	}
	src := source.Select(c.options.Sources, addon.Name, nil, kinds)
	return claim{source: src, refs: refs}, src != nil
}

// deploys reports whether we have a source for the add-ons of cma.
func (c *Controller) deploys(cma *definition) bool {
	return source.Select(c.options.Sources, cma.Name, cma, namedBy(cma)) != nil
}
