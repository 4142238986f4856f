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

// Conditions that addon-deploy adds to a ManagedClusterAddOn. Each is present
// only while it has something to say.
const (
	// ManagedCondition is False on an add-on that opted in, and that Pennant refuses.
	ManagedCondition = Group + "/Managed"
	// PausedCondition is True once addon-deploy has seen a pause.
	PausedCondition = Group + "/Paused"
	// RenderWarningCondition is True while the add-on's source warns of something.
	RenderWarningCondition = Group + "/RenderWarning"
)

// Reasons that addon-deploy gives OCM's conditions, besides OCM's own.
const (
	// Of Available, when it is Unknown.
	ReasonClusterUnavailable        = "ClusterUnavailable"
	ReasonHostingClusterUnavailable = "HostingClusterUnavailable"
	ReasonWorkStatusUnavailable     = "WorkStatusUnavailable"

	// Of Configured.
	ReasonConfigurationNotFound = "ConfigurationNotFound"
	ReasonDefinitionNotFound    = "ClusterManagementAddOnNotFound"

	ReasonHookFailed              = "HookManifestFailed"      // Of HookManifestCompleted.
	ReasonHostedModeUnsupported   = "HostedModeUnsupported"   // Of HostingClusterValidity.
	ReasonPaused                  = "Paused"                  // Of Progressing.
	ReasonRegistrationUnsupported = "RegistrationUnsupported" // Of RegistrationApplied.
)
