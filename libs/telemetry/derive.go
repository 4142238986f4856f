package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/api/meta"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/traceid"
)

// IDsOf returns the IDs of the write that gave obj its resourceVersion.
func IDsOf(obj Object) (trace.TraceID, trace.SpanID) { return traceid.Of(obj) }

// derive returns the span that stands for the write from before to after. While
// a rollout is followed, it gives the trace ID.
func derive(before, after Object) trace.SpanContext {
	traceID, spanID := IDsOf(after)
	if rollout := rolloutOf(before); rollout.IsValid() {
		traceID = rollout.TraceID()
	}
	return spanContext(traceID, spanID)
}

// rolloutOf returns the context that came with a spec whose generation has not
// settled. It settles when the agents have reported on it, whatever they said:
// unlike health, that cannot revert and revive an old trace.
func rolloutOf(obj Object) trace.SpanContext {
	if release, ok := obj.(*v1alpha1.ChartRelease); ok && release.Status.ObservedGeneration != release.Generation && release.DeletionTimestamp == nil {
		return carriedBy(release)
	}
	work, ok := obj.(*workv1.ManifestWork)
	if !ok {
		return trace.SpanContext{}
	}
	for _, conditionType := range []string{workv1.WorkApplied, workv1.WorkAvailable} {
		c := meta.FindStatusCondition(work.Status.Conditions, conditionType)
		if c == nil || c.ObservedGeneration != work.Generation {
			return carriedBy(work)
		}
	}
	return trace.SpanContext{}
}

// followed reports whether controllers derive a trace from obj's status.
func followed(obj Object) bool {
	switch obj.(type) {
	case *workv1.ManifestWork, *addonv1alpha1.ManagedClusterAddOn, *clusterv1.ManagedCluster:
		return true
	}
	return false
}

// subjectOf names the cluster, add-on and work that obj concerns.
func subjectOf(obj Object) []attribute.KeyValue {
	const cluster, addon, work = attribute.Key("pennant.cluster"), attribute.Key("pennant.addon"), attribute.Key("pennant.work")
	switch obj.(type) {
	case *clusterv1.ManagedCluster:
		return []attribute.KeyValue{cluster.String(obj.GetName())}
	case *addonv1alpha1.ManagedClusterAddOn:
		return []attribute.KeyValue{cluster.String(obj.GetNamespace()), addon.String(obj.GetName())}
	case *v1alpha1.ChartRelease:
		return []attribute.KeyValue{cluster.String(obj.GetLabels()[v1alpha1.ReleaseClusterLabel]), addon.String(obj.GetName())}
	case *v1alpha1.AddOnRollout, *v1alpha1.AddOnLedger:
		return []attribute.KeyValue{addon.String(obj.GetName())}
	case *workv1.ManifestWork:
		subject := []attribute.KeyValue{cluster.String(obj.GetNamespace()), work.String(obj.GetName())}
		if name := obj.GetLabels()[addonv1alpha1.AddonLabelKey]; name != "" {
			subject = append(subject, addon.String(name))
		}
		return subject
	}
	return nil
}

// carriedBy reads obj's traceparent. A malformed one gives an invalid context.
func carriedBy(obj Object) trace.SpanContext {
	carrier := propagation.MapCarrier{"traceparent": obj.GetAnnotations()[api.TraceparentAnnotation]}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

func spanContext(traceID trace.TraceID, spanID trace.SpanID) trace.SpanContext {
	return trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: traceID, SpanID: spanID, TraceFlags: trace.FlagsSampled, Remote: true,
	})
}
