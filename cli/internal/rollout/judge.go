package rollout

import (
	"slices"
	"time"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/config"
)

const pausedMessage = `The add-on is paused: "kubectl pennant resume" lets it go on.`

// facts is what is known of the add-on on one cluster.
type facts struct {
	addon      *hub.AddOn
	cluster    *hub.Cluster    // May be nil.
	definition *hub.Definition // May be nil.
	// leaving holds its works that are being deleted.
	leaving []*hub.Work
	// configs are as they were when the command began. Those in missing did not exist.
	// One that the user may not read has no object, and the status is believed about it.
	configs []config.Config
	missing []config.Ref
	// outdated is true if the status names a config that the add-on no longer uses.
	outdated bool
	// behind is true if it has yet to be given the newest revision of a rollout.
	behind bool
	now    time.Time
}

// judge believes a status only once it speaks of the configs that we read. Just
// after a change, it still says Completed, or Failed, of the version before.
func (f facts) judge() (Result, Laggard) {
	why := func(reason, message string) Laggard { return Laggard{f.addon.Namespace, reason, message} }
	v := fleet.Judge(f.addon, f.cluster, f.leaving, f.now)
	paused := hub.Frozen(f.addon, f.definition)
	seen, applied := f.compare()
	switch {
	case f.cluster == nil || v.OfCluster && v.Reason != verdict.NoHeartbeatYet:
		return Failed, why(v.Reason, v.Message)
	case len(f.missing) > 0:
		return Failed, why(api.ReasonConfigurationNotFound, f.missing[0].String()+" is not found")
	case paused && (!applied || f.behind):
		return Failed, why(api.ReasonPaused, pausedMessage)
	case f.behind:
		return Progressing, why(api.ReasonAwaitingWave, "It has not been given the newest revision.")
	case !seen:
		return Progressing, why("NotStarted", "The change has yet to be taken up for this cluster.")
	case v.Progress == readiness.Failed && !v.OfCluster:
		return Failed, why(v.Reason, v.Message)
	case v.Progress == readiness.UnderWay && (!v.Problem() || v.Trouble == verdict.SettingIgnored):
		_, c := verdict.ProgressOf(f.addon)
		return Progressing, why(c.Reason, c.Message)
	case !v.Done():
		return Progressing, why(v.Reason, v.Message)
	case !applied && conditions.Get(f.addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionProgressing).Reason == api.ReasonPaused:
		return Progressing, why(api.ReasonPaused, "The add-on has been resumed, and has yet to go on.")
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
				(c.Object == nil || r.DesiredConfig.SpecHash == c.Hash || r.LastObservedGeneration > c.Object.GetGeneration())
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
