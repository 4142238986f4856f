package works

import (
	"cmp"
	"slices"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/manifestconfig"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// authoredOptions copies a source's options, with the defaults that the API
// server would fill in. Without them, a work would never match what we built.
func authoredOptions(out source.Output) workv1.ManifestWorkSpec {
	spec := *(&workv1.ManifestWorkSpec{ManifestConfigs: out.ManifestConfigs, DeleteOption: out.DeleteOption, Executor: out.Executor}).DeepCopy()
	if option := spec.DeleteOption; option != nil {
		option.PropagationPolicy = cmp.Or(option.PropagationPolicy, workv1.DeletePropagationPolicyTypeForeground)
	}
	for i := range spec.ManifestConfigs {
		entry := &spec.ManifestConfigs[i]
		entry.FeedbackScrapeType = cmp.Or(entry.FeedbackScrapeType, workv1.FeedbackPollType)
		entry.UpdateStrategy = defaulted(entry.UpdateStrategy)
	}
	return spec
}

// defaulted fills in a strategy, which may be nil, and returns it.
func defaulted(strategy *workv1.UpdateStrategy) *workv1.UpdateStrategy {
	if strategy == nil {
		return nil
	}
	strategy.Type = cmp.Or(strategy.Type, workv1.UpdateStrategyTypeUpdate)
	if apply := strategy.ServerSideApply; apply != nil {
		apply.FieldManager = cmp.Or(apply.FieldManager, workv1.DefaultFieldManager)
		for i := range apply.IgnoreFields {
			apply.IgnoreFields[i].Condition = cmp.Or(apply.IgnoreFields[i].Condition, workv1.IgnoreFieldsConditionOnSpokePresent)
		}
	}
	return strategy
}

// defaultStrategies returns an entry with the source's strategy for each resource
// among the manifests. They go last, so that any other entry wins.
func (b *Bundle) defaultStrategies(manifests []manifest, identify func(ID) workv1.ResourceIdentifier) []workv1.ManifestConfigOption {
	if b.strategy == nil {
		return nil
	}
	var entries []workv1.ManifestConfigOption
	for _, m := range manifests {
		every := identify(m.ID)
		every.Namespace, every.Name = "*", "*"
		if !slices.ContainsFunc(entries, func(e workv1.ManifestConfigOption) bool { return e.ResourceIdentifier == every }) {
			entries = append(entries, workv1.ManifestConfigOption{ResourceIdentifier: every, UpdateStrategy: b.strategy, FeedbackScrapeType: workv1.FeedbackPollType})
		}
	}
	return entries
}

// manifestConfigs joins the author's entries with the feedback that we need. An
// agent takes each setting from the first entry that has it, so ours come first,
// and carry along whatever the author's entries give the same object.
func (b *Bundle) manifestConfigs(manifests []manifest, identify func(ID) workv1.ResourceIdentifier,
	rulesFor func(manifest, workv1.ResourceIdentifier) []workv1.FeedbackRule,
) []workv1.ManifestConfigOption {
	var entries []workv1.ManifestConfigOption
	rest := slices.Clone(b.authored.ManifestConfigs)
	for _, m := range manifests {
		id := identify(m.ID)
		rules := rulesFor(m, id)
		if len(rules) == 0 {
			continue
		}
		entry := workv1.ManifestConfigOption{ResourceIdentifier: id, FeedbackScrapeType: workv1.FeedbackPollType}
		for _, authored := range b.authored.ManifestConfigs {
			if !manifestconfig.Selects(authored.ResourceIdentifier, id) {
				continue
			}
			entry.UpdateStrategy = cmp.Or(entry.UpdateStrategy, authored.UpdateStrategy)
			entry.FeedbackScrapeType = authored.FeedbackScrapeType
			if len(entry.FeedbackRules) == 0 {
				entry.FeedbackRules = authored.FeedbackRules
			}
			if len(entry.ConditionRules) == 0 {
				entry.ConditionRules = authored.ConditionRules
			}
		}
		entry.FeedbackRules = unite(slices.Concat(rules, entry.FeedbackRules))
		entries = append(entries, entry)
		rest = slices.DeleteFunc(rest, func(authored workv1.ManifestConfigOption) bool { return authored.ResourceIdentifier == id })
	}
	return append(entries, rest...)
}

// withoutOthers drops the author's entries that name an object in another work of the side.
func (b *Bundle) withoutOthers(entries []workv1.ManifestConfigOption, s Side, own []manifest, identify func(ID) workv1.ResourceIdentifier) []workv1.ManifestConfigOption {
	if len(b.authored.ManifestConfigs) == 0 || len(own) == len(b.sides[s].deploy) {
		return entries
	}
	others := map[workv1.ResourceIdentifier]bool{}
	for _, m := range b.sides[s].deploy {
		others[identify(m.ID)] = true
	}
	for _, m := range own {
		delete(others, identify(m.ID))
	}
	return slices.DeleteFunc(entries, func(entry workv1.ManifestConfigOption) bool { return others[entry.ResourceIdentifier] })
}

// unite leaves one rule of each type, and the first JSON path of each name.
func unite(rules []workv1.FeedbackRule) []workv1.FeedbackRule {
	var united []workv1.FeedbackRule
	for _, rule := range rules {
		i := slices.IndexFunc(united, func(r workv1.FeedbackRule) bool { return r.Type == rule.Type })
		if i < 0 {
			i, united = len(united), append(united, workv1.FeedbackRule{Type: rule.Type})
		}
		for _, path := range rule.JsonPaths {
			if !slices.ContainsFunc(united[i].JsonPaths, func(p workv1.JsonPath) bool { return p.Name == path.Name }) {
				united[i].JsonPaths = append(united[i].JsonPaths, path)
			}
		}
	}
	return united
}

// withOrphans adds the objects that ask to be orphaned to an option, which may be nil.
func withOrphans(option *workv1.DeleteOption, manifests []manifest, identify func(ID) workv1.ResourceIdentifier) *workv1.DeleteOption {
	for _, m := range manifests {
		if !m.orphan || option != nil && option.PropagationPolicy == workv1.DeletePropagationPolicyTypeOrphan {
			continue
		}
		if option == nil {
			option = &workv1.DeleteOption{}
		}
		if option.PropagationPolicy != workv1.DeletePropagationPolicyTypeSelectivelyOrphan || option.SelectivelyOrphan == nil {
			option.PropagationPolicy, option.SelectivelyOrphan = workv1.DeletePropagationPolicyTypeSelectivelyOrphan, &workv1.SelectivelyOrphan{}
		}
		if rule := workv1.OrphaningRule(identify(m.ID)); !slices.Contains(option.SelectivelyOrphan.OrphaningRules, rule) {
			option.SelectivelyOrphan.OrphaningRules = append(option.SelectivelyOrphan.OrphaningRules, rule)
		}
	}
	return option
}
