package report

import (
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/manifestconfig"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/rules"
)

// Target is the object behind one status entry, and what is asked about it.
type Target struct {
	Ref objectwatch.Ref
	// Fields is all that the rules, and the judgment of readiness, can read.
	Fields objectwatch.Fields

	kind     schema.GroupVersionKind
	feedback []workv1.FeedbackRule
	rules    []workv1.ConditionRule
	// refused says why each of the other condition rules is left out.
	refused   []string
	withheld  bool
	unapplied bool

	// judged is true if the object's readiness is reported, and previous is its last report.
	judged        bool
	previous      readiness.Report
	appliedReason string
}

// Readable is false if the entry does not say enough to find an object.
func (t Target) Readable() bool {
	return t.Ref.Resource.Resource != "" && t.Ref.Resource.Version != "" && t.Ref.Name != ""
}

// Targets returns a target for each entry of the work's status, in order.
func (r Reporter) Targets(work *workv1.ManifestWork) []Target {
	targets := make([]Target, len(work.Status.ResourceStatus.Manifests))
	for i, entry := range work.Status.ResourceStatus.Manifests {
		id := entry.ResourceMeta
		config := configFor(work.Spec.ManifestConfigs, id)
		t := Target{
			Ref: objectwatch.Ref{
				Resource:  schema.GroupVersionResource{Group: id.Group, Version: id.Version, Resource: id.Resource},
				Namespace: id.Namespace,
				Name:      id.Name,
			},
			kind:     schema.GroupVersionKind{Group: id.Group, Version: id.Version, Kind: id.Kind},
			feedback: config.FeedbackRules,
			// Any failure counts, since it may have come before the executor was checked.
			withheld:  r.HonorExecutor && work.Spec.Executor != nil && !conditions.IsTrue(entry.Conditions, workv1.ManifestApplied),
			unapplied: r.AwaitApplied && Unapplied(work, entry),

			previous:      readiness.Read(entry.Conditions, readiness.OnManifest),
			appliedReason: conditions.Get(entry.Conditions, workv1.ManifestApplied).Reason,
		}
		t.judged = r.Judges(work) && t.Readable() && !t.withheld && t.appliedReason != api.ReasonOwnershipConflict
		for _, rule := range rules.Resolve(t.kind, config.ConditionRules) {
			if why := refusal(rule.Condition); why != "" {
				t.refused = append(t.refused, why)
			} else {
				t.rules = append(t.rules, rule)
			}
		}
		if !t.withheld {
			t.Fields = slices.Concat(r.Feedback.Fields(t.kind, t.feedback), r.Rules.Fields(t.rules))
		}
		if t.judged {
			t.Fields = append(t.Fields, readiness.Fields(t.kind.GroupKind())...)
		}
		targets[i] = t
	}
	return targets
}

// configFor also finds the rules of an object whose kind is not served yet, and
// whose resource is therefore unknown. Without them, its siblings alone could
// complete the work, and it would never be applied.
func configFor(configs []workv1.ManifestConfigOption, id workv1.ManifestResourceMeta) manifestconfig.Config {
	if id.Resource != "" {
		return manifestconfig.For(configs, id)
	}
	for i, candidate := range configs {
		id.Resource = candidate.ResourceIdentifier.Resource
		if config := manifestconfig.For(configs[i:i+1], id); len(config.ConditionRules) > 0 {
			return config
		}
	}
	return manifestconfig.Config{}
}

// conditionType and maxTypeLength are what the ManifestWork CRD admits.
var conditionType = regexp.MustCompile(`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$`)

const maxTypeLength = 316

// reserved holds the condition types that no rule may set.
var reserved = append([]string{workv1.WorkApplied, workv1.WorkDeleting, feedbackSynced, rulesAccepted, api.TruceCondition}, reportTypes...)

func refusal(condition string) string {
	switch {
	case slices.Contains(reserved, condition):
		return fmt.Sprintf("%q is reserved for the agent", condition)
	case len(condition) > maxTypeLength || !conditionType.MatchString(condition):
		return fmt.Sprintf("%.80q is not a valid condition type", condition)
	default:
		return ""
	}
}
