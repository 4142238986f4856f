package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
)

const pausedMessage = `The add-on is paused: "kubectl pennant resume" lets it go on.`

// facts is what is known of the add-on on one cluster.
type facts struct {
	addon      *hub.AddOn
	cluster    *hub.Cluster    // May be nil.
	definition *hub.Definition // May be nil.
	// configs are as they were when the command began. Those in missing did not exist.
	configs []config.Config
	missing []config.Ref
	// outdated is true if the status names a config that the add-on no longer uses.
	outdated bool
	now      time.Time
}

// judge believes a status only once it speaks of the configs that we read. Just
// after a change, it still says Completed, or Failed, of the version before.
func (f facts) judge() (Result, Laggard) {
	why := func(reason, message string) Laggard { return Laggard{f.addon.Namespace, reason, message} }
	v := health.OfAddOn(f.addon, f.cluster, f.now)
	paused := hub.Frozen(f.addon, f.definition)
	progress := meta.FindStatusCondition(f.addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionProgressing)
	seen, applied := f.compare()
	switch {
	case f.cluster == nil || v.OfCluster && v.Reason != health.NoHeartbeatYet:
		return Failed, why(v.Reason, v.Message)
	case len(f.missing) > 0:
		return Failed, why(api.ReasonConfigurationNotFound, f.missing[0].String()+" is not found")
	case paused && !applied:
		return Failed, why(api.ReasonPaused, pausedMessage)
	case !seen:
		return Progressing, why("NotStarted", "The change has yet to be taken up for this cluster.")
	case health.Fault(f.addon) != nil && !v.OfCluster:
		return Failed, why(v.Reason, v.Message)
	case v.Problem && (v.State == health.Failing || v.OfCluster || progress == nil):
		return Progressing, why(v.Reason, v.Message)
	case progress != nil && progress.Reason != addonv1alpha1.ProgressingReasonCompleted && !paused:
		return Progressing, why(progress.Reason, progress.Message)
	case v.Problem:
		return Progressing, why(v.Reason, v.Message)
	case !applied:
		return Progressing, why("NotApplied", "The latest configs have yet to be applied.")
	}
	return Complete, Laggard{}
}

// compare reports whether the status names every config, at least as new as we
// read it, and whether it also says that they are applied.
func (f facts) compare() (seen, applied bool) {
	if f.outdated {
		return false, false
	}
	references, applied := f.addon.Status.ConfigReferences, true
	for _, c := range f.configs {
		i := slices.IndexFunc(references, func(r addonv1alpha1.ConfigReference) bool {
			return r.DesiredConfig != nil && config.NewRef(r.ConfigGroupResource, r.DesiredConfig.ConfigReferent) == c.Ref &&
				(r.DesiredConfig.SpecHash == c.Hash || r.LastObservedGeneration > c.Object.GetGeneration())
		})
		if i < 0 {
			return false, false
		}
		applied = applied && references[i].LastAppliedConfig != nil && *references[i].LastAppliedConfig == *references[i].DesiredConfig
	}
	return true, applied
}

func notInstalled(cluster *hub.Cluster, definition *hub.Definition) (Result, Laggard) {
	if hub.Paused(definition) {
		return Failed, Laggard{cluster.Name, api.ReasonPaused, pausedMessage}
	}
	return Progressing, Laggard{cluster.Name, "NotInstalled", "The cluster selector has yet to install the add-on here."}
}
