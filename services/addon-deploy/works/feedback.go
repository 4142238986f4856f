package works

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/manifestconfig"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Names of the feedback values that works ask for, besides the well-known ones.
const (
	// With [Options.RolloutFeedback], of Deployments, DaemonSets and StatefulSets.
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

var wellKnown = workv1.FeedbackRule{Type: workv1.WellKnownStatusType}

var rolloutRules = map[schema.GroupKind]workv1.FeedbackRule{
	Deployment:  rolloutRule(".spec.replicas", ".status.updatedReplicas", ".status.readyReplicas", ".status.replicas"),
	StatefulSet: rolloutRule(".spec.replicas", ".status.updatedReplicas", ".status.readyReplicas", ".status.replicas"),
	DaemonSet:   rolloutRule(".status.desiredNumberScheduled", ".status.updatedNumberScheduled", ".status.numberReady", ".status.currentNumberScheduled"),
}

func rolloutRule(desired, updated, ready, current string) workv1.FeedbackRule {
	return workv1.FeedbackRule{Type: workv1.JSONPathsType, JsonPaths: []workv1.JsonPath{
		{Name: FeedbackGeneration, Path: ".metadata.generation"},
		{Name: FeedbackObservedGeneration, Path: ".status.observedGeneration"},
		{Name: FeedbackDesired, Path: desired},
		{Name: FeedbackUpdated, Path: updated},
		{Name: FeedbackReady, Path: ready},
		{Name: FeedbackCurrent, Path: current},
	}}
}

// RollsOut reports whether workloads of a kind send [Options.RolloutFeedback].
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
	if rule, ok := rolloutRules[m.GroupKind]; ok && b.options.RolloutFeedback {
		rules = append(rules, rule)
	}
	return rules
}

func hookRules(m manifest, _ workv1.ResourceIdentifier) []workv1.FeedbackRule {
	if m.GroupKind != Job {
		return []workv1.FeedbackRule{wellKnown}
	}
	return []workv1.FeedbackRule{wellKnown, {Type: workv1.JSONPathsType, JsonPaths: []workv1.JsonPath{
		{Name: FeedbackJobFailed, Path: `.status.conditions[?(@.type=="Failed")].status`},
	}}}
}
