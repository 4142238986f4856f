package api

// Annotations that users set to steer addon-deploy.
const (
	// ManagedAnnotation, "true" on a ClusterManagementAddOn, hands the add-on to
	// Pennant when it runs beside stock OCM.
	ManagedAnnotation = Group + "/managed"

	// ClusterSelectorAnnotation, on a ClusterManagementAddOn, is a label selector
	// for the clusters that get the add-on.
	ClusterSelectorAnnotation = Group + "/cluster-selector"

	// ConfirmRemovalAnnotation, on a ClusterManagementAddOn, is the number of
	// clusters that its selector may remove the add-on from, once.
	ConfirmRemovalAnnotation = Group + "/confirm-removal"

	// MergeVariablesAnnotation, "true" on an add-on or its ClusterManagementAddOn,
	// keeps the variables of the AddOnDeploymentConfigs that a cluster's own replaces.
	MergeVariablesAnnotation = Group + "/merge-variables"

	// SkipPreDeleteAnnotation, "true" on an add-on, lets it go without its
	// pre-delete hooks.
	SkipPreDeleteAnnotation = Group + "/skip-pre-delete"
)

// Marks that addon-deploy puts on a ManagedClusterAddOn.
const (
	// InstalledBySelectorLabel is "true" on the add-ons that a cluster selector
	// created, which are the only ones that it removes.
	InstalledBySelectorLabel = Group + "/installed-by-selector"

	// ConfigsAnnotation records an add-on's configs while Pennant holds a
	// finalizer on it, so that it can finish without the ClusterManagementAddOn.
	ConfigsAnnotation = Group + "/configs"
)
