package api

// SettleAnnotation says whose version is to run, on a work that its cluster holds back.
// work-apply applies that to the whole add-on, and removes the annotation.
const SettleAnnotation = Group + "/settle"

// Choice is a value of [SettleAnnotation].
type Choice string

const (
	// UseHub applies the hub's version, and removes the objects that it lacks.
	UseHub Choice = "hub"
	// UseCluster keeps the cluster's version until the hub's next changes.
	UseCluster Choice = "cluster"
)

// HeldCondition is True on an add-on while its cluster holds one of its works back. It has
// the reason of that work's Applied condition, which is False.
const HeldCondition = Group + "/Held"

const (
	// ReasonHubBehind says that the cluster runs a version that the hub has lost.
	ReasonHubBehind = "HubBehind"
	// ReasonClusterVersionKept says that this was settled with [UseCluster].
	ReasonClusterVersionKept = "ClusterVersionKept"
	// ReasonAwaitingResumption lasts until addon-deploy has taken up what the cluster runs.
	ReasonAwaitingResumption = "AwaitingResumption"
)

// HoldReasons are the reasons of a hold, the one that says most first.
var HoldReasons = []string{ReasonHubBehind, ReasonClusterVersionKept, ReasonAwaitingResumption}

// UnknownToHubCondition is True on a work, and on a ManagedCluster, while the cluster has
// objects that only a lost hub knew of. Its message names them.
const UnknownToHubCondition = Group + "/UnknownToHub"

// ReasonObjectsKept is the reason of UnknownToHubCondition.
const ReasonObjectsKept = "ObjectsKept"
