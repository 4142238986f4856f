// Package api holds the names that Pennant adds to Kubernetes and OCM objects,
// and that more than one program reads. Its subpackages hold the types of the
// custom resources that Pennant defines itself.
package api

// Group is Pennant's API group, and the prefix of its labels and annotations.
const Group = "pennant.dev"

const (
	// PausedAnnotation with the value "true" stops Pennant from changing what the
	// annotated add-on or managed object stands for.
	PausedAnnotation = Group + "/paused"

	// TraceparentAnnotation carries W3C trace context along with a spec.
	TraceparentAnnotation = "tracing.k8s.io/traceparent"

	// TraceCondition carries it along with a status, and says nothing of health.
	TraceCondition = Group + "/Trace"
)

// ServiceLabel names the service on the Lease of a live replica.
const ServiceLabel = Group + "/service"

// BucketLabel on an add-on or a work lets the hub send it to one replica of a service, and not to all.
const BucketLabel = Group + "/bucket"

// WorkStatusAvailable is the ManagedCluster condition that is False while
// work-status has no live replica there, so that works' status may be stale.
const WorkStatusAvailable = Group + "/WorkStatusAvailable"
