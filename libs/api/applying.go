package api

// Annotations that users set to steer how objects are applied.
const (
	// TakeOverAnnotation, "true" on a ClusterManagementAddOn, lets the add-on take
	// objects that exist already and are not its own. Its works carry it too.
	TakeOverAnnotation = Group + "/take-over"

	// RecreateAnnotation, "true", allows deleting an object and creating it again
	// to change an immutable field. It counts on a manifest, on the live object,
	// and on a ClusterManagementAddOn, whose works carry it too.
	RecreateAnnotation = Group + "/recreate"
)

// Marks that Pennant's services leave for each other.
const (
	// HoldPruningAnnotation, "true" on a work, keeps the objects that have left it
	// on the cluster, because the rest of its add-on is not accepted yet.
	HoldPruningAnnotation = Group + "/hold-pruning"

	// HooksFirstAnnotation, "true" on a ManagedClusterAddOn, says that its pre-delete
	// hooks run even while its works are being deleted, so that those may wait for
	// them. Without it, the hooks may be waiting for the works.
	HooksFirstAnnotation = Group + "/hooks-first"

	// HeldByAnnotation lists the add-ons that hold an object with no owner
	// reference, the first to come first.
	HeldByAnnotation = Group + "/held-by"

	// LeftByAnnotation names the add-on that left an object on the cluster.
	LeftByAnnotation = Group + "/left-by"

	// HookRunAnnotation is on an object that chart-release has created as a hook. It is
	// <add-on>/<revision's ID>/<event>/<index>/<attempt>.
	HookRunAnnotation = Group + "/hook-run"
)

// Reasons of Applied in a work's status, besides OCM's own.
const (
	// ReasonOwnershipConflict is False, on a manifest and on its work: the object
	// is somebody else's, and was not touched.
	ReasonOwnershipConflict = "OwnershipConflict"

	// ReasonAwaitingJob is False on a manifest whose earlier Job still runs, and on
	// a work in which nothing else is wrong. It is a wait, not a failure.
	ReasonAwaitingJob = "AwaitingJob"

	// ReasonApplyPending is Unknown on a manifest whose write has had no answer yet.
	ReasonApplyPending = "ApplyPending"

	// ReasonJobRan is True on a manifest whose Job has run and is gone, as it should be.
	ReasonJobRan = "JobRan"

	// ReasonJobFailed is like ReasonJobRan, for a Job that was seen to fail.
	ReasonJobFailed = "JobFailed"
)

const (
	// TruceCondition is True, on a manifest and on its work, while fields are left
	// to a controller that kept changing them back. It is absent otherwise.
	TruceCondition = Group + "/Truce"

	// ReasonFieldsYielded is the reason of TruceCondition.
	ReasonFieldsYielded = "FieldsYielded"
)
