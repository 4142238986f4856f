package api

// Conditions in which addon-deploy tells how an add-on's objects fare.
const (
	// ArrivedCondition says whether the objects in the add-on's works run as they were
	// sent: True, Unknown while that is under way, and False if it has failed. Its
	// reason is the kind of the cause. Unlike Progressing, it is also ours beside stock.
	ArrivedCondition = Group + "/Arrived"
	// FeedbackCondition is True while only feedback tells how an add-on's workloads fare. Its
	// message names the generations of the works that [ArrivedCondition] is about.
	FeedbackCondition = Group + "/KnownByFeedback"
	// WarningCondition is True while something on the cluster is ignored or fought over.
	WarningCondition = Group + "/Warning"
)

// Their reasons, besides those of package readiness.
const (
	// Of ArrivedCondition.
	ReasonArrived         = "Arrived"
	ReasonAwaitingCluster = "AwaitingCluster"
	ReasonNotApplied      = "NotApplied"

	ReasonPartlyAvailable = "PartlyAvailable" // Of OCM's Degraded.

	ReasonFetchFailed = "FetchingResourceFailed" // Of a manifest's Available, in OCM's words.
)

// WorkApplyAvailable is the ManagedCluster condition that is False while work-apply,
// which once ran there, has no live replica, so that nothing is applied or repaired.
const WorkApplyAvailable = Group + "/WorkApplyAvailable"
