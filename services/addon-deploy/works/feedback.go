package works

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/manifestconfig"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Names of the feedback values that works ask for, besides the well-known ones.
const (
	// Of Deployments, DaemonSets and StatefulSets.
	RolloutPrefix              = "Rollout."
	FeedbackGeneration         = RolloutPrefix + "Generation"
	FeedbackObservedGeneration = RolloutPrefix + "ObservedGeneration"
	FeedbackDesired            = RolloutPrefix + "Desired"
	FeedbackUpdated            = RolloutPrefix + "Updated"
	FeedbackReady              = RolloutPrefix + "Ready"
	FeedbackCurrent            = RolloutPrefix + "Current"

	// Of a Job that is a pre-delete hook.
	FeedbackJobFailed = "JobFailed"
)

// What stands in for the judgment of work-status, where there is none. Each is
// absent or constant while all is well, so that it costs no write.
const (
	feedbackStrategy     = RolloutPrefix + "Strategy"
	feedbackPartition    = RolloutPrefix + "Partition"
	feedbackOverdue      = RolloutPrefix + "Overdue"
	feedbackRefusal      = RolloutPrefix + "Refusal"
	feedbackComplete     = RolloutPrefix + "Complete"
	feedbackFailed       = RolloutPrefix + "Failed"
	feedbackSuspended    = RolloutPrefix + "Suspended"
	feedbackPhase        = RolloutPrefix + "Phase"
	feedbackRestart      = RolloutPrefix + "RestartPolicy"
	feedbackReady        = RolloutPrefix + "ReadyStatus"
	feedbackReadyMessage = RolloutPrefix + "ReadyMessage"
)

var wellKnown = workv1.FeedbackRule{Type: workv1.WellKnownStatusType}

var (
	generation = workv1.JsonPath{Name: FeedbackGeneration, Path: ".metadata.generation"}
	strategy   = workv1.JsonPath{Name: feedbackStrategy, Path: ".spec.updateStrategy.type"}
	readyPath  = conditionPath(feedbackReady, "type", "Ready", "status")
)

var rolloutRules = map[schema.GroupKind]workv1.FeedbackRule{
	Deployment: rolloutRule(".spec.replicas", ".status.updatedReplicas", ".status.readyReplicas", ".status.replicas",
		conditionPath(feedbackOverdue, "reason", "ProgressDeadlineExceeded", "status"), conditionPath(feedbackRefusal, "type", "ReplicaFailure", "message")),
	StatefulSet: rolloutRule(".spec.replicas", ".status.updatedReplicas", ".status.readyReplicas", ".status.replicas",
		strategy, workv1.JsonPath{Name: feedbackPartition, Path: ".spec.updateStrategy.rollingUpdate.partition"}),
	DaemonSet: rolloutRule(".status.desiredNumberScheduled", ".status.updatedNumberScheduled", ".status.numberReady", ".status.currentNumberScheduled",
		strategy),
}

func rolloutRule(desired, updated, ready, current string, more ...workv1.JsonPath) workv1.FeedbackRule {
	return paths(append([]workv1.JsonPath{
		generation,
		{Name: FeedbackObservedGeneration, Path: ".status.observedGeneration"},
		{Name: FeedbackDesired, Path: desired},
		{Name: FeedbackUpdated, Path: updated},
		{Name: FeedbackReady, Path: ready},
		{Name: FeedbackCurrent, Path: current},
	}, more...)...)
}

func paths(list ...workv1.JsonPath) workv1.FeedbackRule {
	return workv1.FeedbackRule{Type: workv1.JSONPathsType, JsonPaths: list}
}

// conditionPath reads a field of the condition whose key has a value.
func conditionPath(name, key, value, field string) workv1.JsonPath {
	return workv1.JsonPath{Name: name, Path: fmt.Sprintf(`.status.conditions[?(@.%s==%q)].%s`, key, value, field)}
}

// readinessRules asks for what [Object.Report] reads of a kind.
func readinessRules(kind schema.GroupKind) []workv1.FeedbackRule {
	var rule workv1.FeedbackRule
	switch {
	case RollsOut(kind):
		rule = rolloutRules[kind]
	case kind == Job:
		rule = paths(generation, workv1.JsonPath{Name: feedbackSuspended, Path: ".spec.suspend"},
			conditionPath(feedbackComplete, "type", "Complete", "status"), conditionPath(feedbackFailed, "type", "Failed", "status"))
	case kind == Pod:
		rule = paths(readyPath, workv1.JsonPath{Name: feedbackPhase, Path: ".status.phase"}, workv1.JsonPath{Name: feedbackRestart, Path: ".spec.restartPolicy"})
	case kind != readiness.ChartRelease && readiness.Custom(kind): // A ChartRelease's source asks for its own.
		rule = paths(readyPath, conditionPath(feedbackReadyMessage, "type", "Ready", "message"))
	default:
		return nil
	}
	return []workv1.FeedbackRule{rule}
}

// RollsOut reports whether workloads of a kind report which version of them runs.
func RollsOut(kind schema.GroupKind) bool {
	_, ok := rolloutRules[kind]
	return ok
}

// Probed reports whether a prober judges workloads of a kind by their well-known status.
func Probed(prober source.ProberType, kind schema.GroupKind) bool {
	return kind == Deployment && prober == source.ProbeDeployments ||
		(kind == Deployment || kind == DaemonSet) && prober == source.ProbeWorkloads
}

func (b *Bundle) probeRules(m manifest, id workv1.ResourceIdentifier) []workv1.FeedbackRule {
	var rules []workv1.FeedbackRule
	health := b.options.Health
	if Probed(health.Type, m.GroupKind) {
		rules = append(rules, wellKnown)
	}
	for _, probe := range health.Probes {
		if health.Type == source.ProbeWork && manifestconfig.Selects(probe.Objects, id) {
			rules = append(rules, probe.Rules...)
		}
	}
	if b.options.RolloutFeedback || health.Type == source.ProbeWorkloads && !Probed(health.Type, m.GroupKind) {
		rules = append(rules, readinessRules(m.GroupKind)...)
	}
	return rules
}

func hookRules(m manifest, _ workv1.ResourceIdentifier) []workv1.FeedbackRule {
	if m.GroupKind != Job {
		return []workv1.FeedbackRule{wellKnown}
	}
	return []workv1.FeedbackRule{wellKnown, paths(conditionPath(FeedbackJobFailed, "type", "Failed", "status"))}
}
