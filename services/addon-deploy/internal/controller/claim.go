package controller

import (
	"slices"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
)

const (
	reasonClaimedByStock = "ClaimedByStock"
	claimedByStock       = "stock's add-on manager deploys every add-on whose ClusterManagementAddOn lists addontemplates " +
		"among its supported or default configs, so Pennant leaves this one alone: remove that entry, name the template " +
		"in the configs of a placement or of each add-on, and restart the add-on manager"
)

// handedOver reports whether the add-ons of cma, which may be nil, are for us
// and not for stock to deploy.
func (c *Controller) handedOver(cma *definition) bool {
	return c.options.Core || cma != nil && cma.Annotations[api.ManagedAnnotation] == "true"
}

// refuses reports whether cma is handed to us although stock would deploy it too.
func (c *Controller) refuses(cma *definition) bool {
	return !c.options.Core && c.handedOver(cma) && slices.ContainsFunc(cma.Spec.SupportedConfigs, func(supported addonv1alpha1.ConfigMeta) bool {
		return supported.Group == config.Templates.Group && supported.Resource == config.Templates.Resource
	})
}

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
	if !c.handedOver(cma) && (cma != nil || !recorded) {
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
