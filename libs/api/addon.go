package api

// Annotations that users set to steer addon-deploy.
const (
	// ManagedAnnotation, "true" on a ClusterManagementAddOn, hands the add-on to
	// Pennant when it runs beside stock OCM.
	ManagedAnnotation = Group + "/managed"

	// ClusterSelectorAnnotation, on a ClusterManagementAddOn, is a label selector
	// for the clusters that get the add-on.
	ClusterSelectorAnnotation = Group + "/cluster-selector"

	// ConfigsByLabelAnnotation, on a ClusterManagementAddOn, is a YAML list of
	// {clusterSelector, configs}, which replace the defaults on matching clusters.
	ConfigsByLabelAnnotation = Group + "/configs-by-label"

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

// RecentRemovalsAnnotation is addon-deploy's own, on a ClusterManagementAddOn. It
// maps the clusters that the selector has lately removed the add-on from to the
// times of that, as JSON.
const RecentRemovalsAnnotation = Group + "/recent-removals"

// Marks that addon-deploy puts on a ManagedClusterAddOn.
const (
	// InstalledBySelectorLabel is "true" on the add-ons that a cluster selector
	// created, which are the only ones that it removes.
	InstalledBySelectorLabel = Group + "/installed-by-selector"

	// ConfigsAnnotation records an add-on's configs while Pennant holds a
	// finalizer on it, so that it can finish without the ClusterManagementAddOn.
	ConfigsAnnotation = Group + "/configs"

	// HookStepAnnotation, <revision>/<step>, records the next step of a revision's
	// hooks. On the work that runs them, it names the step that the work holds.
	HookStepAnnotation = Group + "/hook-step"
	// HookStepsDone stands in the place of the step when there is no next one.
	HookStepsDone = "done"
	// HookStepsPreDelete stands between the revision and the step of pre-delete hooks.
	HookStepsPreDelete = "pre-delete"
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
	// HooksCondition reports on the install or upgrade hooks of a chart that has some.
	HooksCondition = Group + "/HooksCompleted"
	// RenderedCondition is True while the works hold what the add-on's current
	// input renders to, and False while its source waits for something.
	RenderedCondition = Group + "/Rendered"
)

// Reasons that addon-deploy gives OCM's conditions, besides OCM's own.
const (
	// Of Available, when it is Unknown.
	ReasonClusterUnavailable        = "ClusterUnavailable"
	ReasonHostingClusterUnavailable = "HostingClusterUnavailable"
	ReasonWorkStatusUnavailable     = "WorkStatusUnavailable"

	// Of Configured.
	ReasonConfigurationNotFound  = "ConfigurationNotFound"
	ReasonConfigurationAmbiguous = "ConfigurationAmbiguous"
	ReasonConfigurationInvalid   = "ConfigurationInvalid"
	ReasonDefinitionNotFound     = "ClusterManagementAddOnNotFound"

	// Of HooksCondition, which also takes ReasonHookFailed.
	ReasonHooksRunning   = "HooksRunning"
	ReasonHooksSucceeded = "HooksSucceeded"

	ReasonHookFailed            = "HookManifestFailed"    // Of HookManifestCompleted.
	ReasonHostedModeUnsupported = "HostedModeUnsupported" // Of HostingClusterValidity.
	ReasonPaused                = "Paused"                // Of Progressing.

	ReasonClaimedByStock = "ClaimedByStock" // Of ManagedCondition.

	// Of RenderedCondition.
	ReasonWorksUpToDate = "WorksUpToDate"
	ReasonSourcePending = "SourcePending"

	// Of RegistrationApplied.
	ReasonCertificateFailed       = "CertificateFailed"
	ReasonRegistrationDisabled    = "RegistrationDisabled"
	ReasonRegistrationUnsupported = "RegistrationUnsupported"
)

// ReasonAwaitingHooks is the reason of a work's Deleting condition while its
// objects stay for the pre-delete hooks of its add-on.
const ReasonAwaitingHooks = "AwaitingPreDeleteHooks"
