package config

import (
	"errors"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

// ClaimedByStock returns an error, with the cure, if stock's add-on manager would
// deploy the add-ons of cma wherever it runs.
func ClaimedByStock(cma *addonv1alpha1.ClusterManagementAddOn) error {
	for _, supported := range cma.Spec.SupportedConfigs {
		if supported.Group == Templates.Group && supported.Resource == Templates.Resource {
			return errors.New("stock's add-on manager deploys every add-on whose ClusterManagementAddOn lists addontemplates " +
				"among its supported or default configs, so Pennant leaves this one alone: remove that entry, name the template " +
				"in the configs of a placement or of each add-on, and restart the add-on manager")
		}
	}
	return nil
}
