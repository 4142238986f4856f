package status

import (
	"slices"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/config"
)

const configured = addonv1alpha1.ManagedClusterAddOnConditionConfigured

// setConfigs publishes the resolved configs, as stock's manager would.
func (f *Facts) setConfigs(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	if f.Halt.is(DefinitionNotFound, ConfigNotFound, ConfigUnsupported, ConfigAmbiguous, ConfigInvalid) {
		conditions.Set(&status.Conditions, conditions.False(configured, string(f.Halt.Reason), f.Halt.Message))
	} else if !f.Halt.is(Deleting) {
		conditions.Set(&status.Conditions, conditions.True(configured, "ConfigurationsConfigured", "Configurations configured"))
	}
	if f.Halt.is(DefinitionNotFound, Deleting) {
		return
	}
	previous := slices.Clone(status.ConfigReferences)
	status.ConfigReferences = nil
	for _, ref := range f.Refs {
		if ref.Inherited {
			continue
		}
		referent := addonv1alpha1.ConfigReferent{Namespace: ref.Namespace, Name: ref.Name}
		entry := addonv1alpha1.ConfigReference{
			ConfigGroupResource: addonv1alpha1.ConfigGroupResource{Group: ref.Group, Resource: ref.Resource},
			ConfigReferent:      referent,
			DesiredConfig:       &addonv1alpha1.ConfigSpecHash{ConfigReferent: referent},
		}
		if c, ok := f.config(ref); ok {
			entry.DesiredConfig.SpecHash, entry.LastObservedGeneration = c.Hash, c.Object.GetGeneration()
		}
		// What was applied before carries over, also from a config of another name.
		if i := slices.IndexFunc(previous, func(p addonv1alpha1.ConfigReference) bool {
			return p.ConfigGroupResource == entry.ConfigGroupResource
		}); i >= 0 {
			entry.LastAppliedConfig = previous[i].LastAppliedConfig
			previous = slices.Delete(previous, i, i+1)
		}
		status.ConfigReferences = append(status.ConfigReferences, entry)
	}
}

// FillHashes completes the references that stock's manager wrote. It hashes only
// the add-on's own configs: the hashes of the others pace a rollout.
func (f *Facts) FillHashes(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	for i := range status.ConfigReferences {
		entry := &status.ConfigReferences[i]
		if entry.DesiredConfig == nil {
			continue
		}
		own := addonv1alpha1.AddOnConfig{ConfigGroupResource: entry.ConfigGroupResource, ConfigReferent: entry.DesiredConfig.ConfigReferent}
		if c, ok := f.config(config.NewRef(own.ConfigGroupResource, own.ConfigReferent)); ok {
			entry.LastObservedGeneration = c.Object.GetGeneration()
			if slices.Contains(f.AddOn.Spec.Configs, own) {
				entry.DesiredConfig.SpecHash = c.Hash
			}
		}
	}
}

// RolledOut reports whether stock's manager has rolled the add-on's configs, as
// they are now, out to its cluster. Status can so delay a config, never choose one.
func (f *Facts) RolledOut() bool {
	status := f.AddOn.Status.DeepCopy()
	f.FillHashes(status)
	var rolledOut, resolved []string
	for _, entry := range status.ConfigReferences {
		if desired := entry.DesiredConfig; desired != nil {
			rolledOut = append(rolledOut, config.NewRef(entry.ConfigGroupResource, desired.ConfigReferent).Key()+"@"+desired.SpecHash)
		}
	}
	for _, c := range f.Configs {
		if !c.Inherited {
			resolved = append(resolved, c.Key()+"@"+c.Hash)
		}
	}
	slices.Sort(rolledOut)
	slices.Sort(resolved)
	return slices.Equal(rolledOut, resolved) && (len(resolved) == 0 || conditions.IsTrue(status.Conditions, configured))
}

func (f *Facts) config(ref config.Ref) (config.Config, bool) {
	for _, c := range f.Configs {
		if c.Ref == ref {
			return c, true
		}
	}
	return config.Config{}, false
}
