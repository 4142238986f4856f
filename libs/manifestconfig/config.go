// Package manifestconfig works out which of a ManifestWork's manifestConfigs
// apply to one of its objects.
package manifestconfig

import (
	"slices"
	"strings"

	workv1 "open-cluster-management.io/api/work/v1"
)

// Config is what a work asks for one object. It shares memory with the
// manifestConfigs that it came from.
type Config struct {
	FeedbackRules  []workv1.FeedbackRule
	ConditionRules []workv1.ConditionRule
	UpdateStrategy *workv1.UpdateStrategy
}

// For returns the object's configuration. Each field comes whole from the first
// matching entry that sets it.
func For(entries []workv1.ManifestConfigOption, object workv1.ManifestResourceMeta) Config {
	var config Config
	id := workv1.ResourceIdentifier{Group: object.Group, Resource: object.Resource, Namespace: object.Namespace, Name: object.Name}
	for _, entry := range entries {
		if !Selects(entry.ResourceIdentifier, id) {
			continue
		}
		if len(config.FeedbackRules) == 0 {
			config.FeedbackRules = entry.FeedbackRules
		}
		if len(config.ConditionRules) == 0 {
			config.ConditionRules = entry.ConditionRules
		}
		if config.UpdateStrategy == nil {
			config.UpdateStrategy = entry.UpdateStrategy
		}
	}
	return config
}

// Selects reports whether id, which may have wildcards, names object.
func Selects(id, object workv1.ResourceIdentifier) bool {
	return id.Group == object.Group && id.Resource == object.Resource &&
		matches(id.Namespace, object.Namespace) && matches(id.Name, object.Name)
}

// matches reports whether all of text fits pattern, in which * stands for any
// run of characters. It never backtracks: the earliest place for each literal
// leaves the most room for the rest.
func matches(pattern, text string) bool {
	literal, pattern, wild := strings.Cut(pattern, "*")
	if !wild {
		return literal == text
	}
	text, ok := strings.CutPrefix(text, literal)
	for ok {
		if literal, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(text, literal)
		}
		_, text, ok = strings.Cut(text, literal)
	}
	return false
}

// Orphaned reports whether a work with this delete option leaves the object behind.
func Orphaned(option *workv1.DeleteOption, id workv1.ResourceIdentifier) bool {
	switch {
	case option == nil:
		return false
	case option.PropagationPolicy == workv1.DeletePropagationPolicyTypeSelectivelyOrphan && option.SelectivelyOrphan != nil:
		return slices.Contains(option.SelectivelyOrphan.OrphaningRules, workv1.OrphaningRule(id))
	default:
		return option.PropagationPolicy == workv1.DeletePropagationPolicyTypeOrphan
	}
}
