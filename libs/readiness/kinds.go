package readiness

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/objectwatch"
)

// Annotations that steer the judgment of the object that carries them.
const (
	// IgnoreAnnotation with the value "ignore" makes an object ready when it exists.
	IgnoreAnnotation = api.Group + "/readiness"
	// RuleAnnotation is a CEL expression over "object" that says when it is ready.
	RuleAnnotation = api.Group + "/ready-when"
	// DeadlineAnnotation is how long a rollout may go without progress, such as "30m".
	DeadlineAnnotation = api.Group + "/progress-deadline"
)

// The kinds that have a judgment of their own.
var (
	deployment            = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	daemonSet             = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	statefulSet           = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	replicaSet            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	replicationController = schema.GroupKind{Kind: "ReplicationController"}
	job                   = schema.GroupKind{Group: "batch", Kind: "Job"}
	pod                   = schema.GroupKind{Kind: "Pod"}
	claim                 = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	definition            = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	apiService            = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

	// ChartRelease stands for all the objects of a Helm release, and carries their sum.
	ChartRelease = schema.GroupKind{Group: api.Group, Kind: "ChartRelease"}

	workloads = []schema.GroupKind{deployment, daemonSet, statefulSet, replicaSet, replicationController}
)

// builtIn holds the dotted groups of Kubernetes itself. Other groups under k8s.io,
// such as that of the Gateway API, are of custom resources.
var builtIn = []string{
	"admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery", "events",
	"flowcontrol.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage",
}

// Custom reports whether a kind is a custom resource, and so is judged by its conditions.
func Custom(kind schema.GroupKind) bool {
	return strings.Contains(kind.Group, ".") && !slices.Contains(builtIn, strings.TrimSuffix(kind.Group, ".k8s.io"))
}

// Fields returns all that [Judge] reads of an object. Of a kind that only has to
// exist, such as a Secret, that is nothing but metadata.
func Fields(kind schema.GroupKind) objectwatch.Fields {
	fields := objectwatch.Fields{
		{"metadata", "annotations", IgnoreAnnotation}, {"metadata", "annotations", RuleAnnotation}, {"metadata", "annotations", DeadlineAnnotation},
		{"metadata", "generation"}, {"metadata", "creationTimestamp"}, {"metadata", "deletionTimestamp"}, {"metadata", "finalizers"},
	}
	add := func(paths ...string) {
		for _, path := range paths {
			fields = append(fields, strings.Split(path, "."))
		}
	}
	switch {
	case slices.Contains(workloads, kind):
		add("metadata.uid", "status", "spec.replicas", "spec.selector", "spec.paused", "spec.strategy", "spec.updateStrategy",
			"spec.minReadySeconds", "spec.progressDeadlineSeconds")
	case kind == job:
		add("metadata.uid", "status.conditions", "status.active", "spec.selector", "spec.suspend")
	case kind == pod:
		add("metadata.uid", "status", "spec.restartPolicy")
	case kind == claim:
		add("metadata.uid", "status.phase", "spec.storageClassName", "spec.volumeName")
		fields = append(fields, objectwatch.Path{"metadata", "annotations", selectedNodeAnnotation})
	case kind == definition, kind == apiService, Custom(kind):
		add("status.conditions", "status.observedGeneration")
	}
	return fields
}
