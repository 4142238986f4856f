package verdict

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
)

// slowHooks is how long pre-delete hooks may run before the deletion counts as stuck.
const slowHooks = 5 * time.Minute

// OfAddOn judges an add-on. Its cluster is nil if the hub has none of that name.
// Progress is that of the configs which the add-on's status names: to wait for a
// change, first see that they are the new ones.
func OfAddOn(addon *addonv1alpha1.ManagedClusterAddOn, cluster *clusterv1.ManagedCluster, now time.Time) Verdict {
	progress, why := ProgressOf(addon)
	v, health := judge(addon, cluster, progress, why, now)
	v.Health, v.Progress = health, progress
	return v
}

func judge(
	addon *addonv1alpha1.ManagedClusterAddOn, cluster *clusterv1.ManagedCluster, progress readiness.Progress, why metav1.Condition, now time.Time,
) (Verdict, readiness.Health) {
	v, health := ofHealth(addon)
	switch {
	case addon.DeletionTimestamp != nil:
		return ofDeleting(addon, now), health
	case cluster == nil:
		return from(Failing, RolloutFailed, said("ClusterNotFound", "The hub has no cluster of this name.", addon.CreationTimestamp)), readiness.Unknown
	}
	site := OfCluster(cluster)
	if site.Problem() && (site.Trouble != AgentDown || v.Reason == api.ReasonWorkStatusUnavailable) {
		site.State, site.OfCluster = Unknown, true
		return site, readiness.Unknown
	}

	switch {
	case progress == readiness.Failed:
		return from(Failing, RolloutFailed, why), health
	case why.Reason == api.ReasonClusterVersionKept && v.Trouble == Unjudged:
		return from(Unknown, NoTrouble, why), health // The hub may have no work through which to see it.
	case progress == readiness.UnderWay && overdue(why, now) && (v.Trouble != Unavailable || why.Reason == api.ReasonHubBehind):
		stalled := from(v.State, Stalled, why)
		if why.Reason == api.ReasonAwaitingCluster {
			stalled.Message = "The cluster's agents have not answered its latest version."
		}
		return stalled, health
	case v.Problem():
		return v, health
	}
	if i := slices.IndexFunc(Warnings(addon), ignoresSetting); i >= 0 {
		return from(v.State, SettingIgnored, Warnings(addon)[i]), health
	}
	return v, health
}

func ofHealth(addon *addonv1alpha1.ManagedClusterAddOn) (Verdict, readiness.Health) {
	list := addon.Status.Conditions
	available, degraded := conditions.Get(list, addonv1alpha1.ManagedClusterAddOnConditionAvailable), conditions.Get(list, addonv1alpha1.ManagedClusterAddOnConditionDegraded)
	switch {
	case available.Status == metav1.ConditionFalse:
		return fromAvailable(available), readiness.Unavailable
	case degraded.Status == metav1.ConditionTrue && available.Status == metav1.ConditionTrue && degraded.Reason == api.ReasonPartlyAvailable:
		return from(Degraded, PartlyAvailable, degraded), readiness.Degraded
	case degraded.Status == metav1.ConditionTrue && degraded.Reason != api.ReasonPartlyAvailable:
		// An add-on that says so itself may mean anything by it.
		return from(Failing, PartlyAvailable, degraded), readiness.Degraded
	case available.Status == metav1.ConditionTrue:
		return fromAvailable(available), readiness.Serving
	case available.Type != "":
		return fromAvailable(available), readiness.Unknown
	case addon.Status.HealthCheck.Mode == addonv1alpha1.HealthCheckModeCustomized && conditions.IsTrue(list, addonv1alpha1.ManagedClusterAddOnManifestApplied):
		return Verdict{State: Unknown, Reason: "NotProbed", Message: "It is applied, and nothing judges its health."}, readiness.Unknown
	}
	if waiting := cmp.Or(FalseCondition(list, api.DependenciesCondition), FalseCondition(list, api.RenderedCondition)); waiting != nil {
		return from(Unknown, Unjudged, *waiting), readiness.Unknown
	}
	return from(Unknown, Unjudged, said("NoVerdictYet", "Nothing has judged the add-on yet.", addon.CreationTimestamp)), readiness.Unknown
}

// ProgressOf says whether an add-on's latest version arrived and, if not, gives
// the condition that is nearest the cause.
func ProgressOf(addon *addonv1alpha1.ManagedClusterAddOn) (readiness.Progress, metav1.Condition) {
	if fault := Fault(addon); fault != nil {
		return readiness.Failed, *fault
	}
	list := addon.Status.Conditions
	arrived, progressing := conditions.Get(list, api.ArrivedCondition), conditions.Get(list, addonv1alpha1.ManagedClusterAddOnConditionProgressing)
	rendered, hooks := conditions.Get(list, api.RenderedCondition), conditions.Get(list, api.HooksCondition)
	dependencies := conditions.Get(list, api.DependenciesCondition)
	switch held := conditions.Get(list, api.HeldCondition); {
	case held.Status == metav1.ConditionTrue:
		return readiness.UnderWay, held
	case dependencies.Status == metav1.ConditionFalse:
		return readiness.UnderWay, dependencies
	case rendered.Status == metav1.ConditionFalse:
		return readiness.UnderWay, rendered
	case arrived.Status == metav1.ConditionFalse && progressing.Reason == addonv1alpha1.ProgressingReasonFailed:
		return readiness.Failed, arrived
	case progressing.Reason == addonv1alpha1.ProgressingReasonFailed, progressing.Reason == addonv1alpha1.ProgressingReasonConfigurationUnsupported:
		return readiness.Failed, progressing
	case arrived.Status == metav1.ConditionUnknown:
		return readiness.UnderWay, arrived
	case hooks.Status == metav1.ConditionFalse:
		// The works may still hold the version before, whose failure is not this one's.
		return readiness.UnderWay, hooks
	case arrived.Status == metav1.ConditionFalse:
		return readiness.Failed, arrived // Stock's Progressing knows nothing of pods.
	case arrived.Status == metav1.ConditionTrue && rendered.Status == metav1.ConditionTrue && progressing.Reason == addonv1alpha1.ProgressingReasonProgressing:
		// Stock's lags behind the works, and measures them against configs that may not be theirs.
	case progressing.Type != "" && progressing.Reason != addonv1alpha1.ProgressingReasonCompleted && progressing.Reason != api.ReasonPaused:
		return readiness.UnderWay, progressing
	}
	return readiness.Arrived, metav1.Condition{}
}

// overdue is true of a wait that no deadline on the cluster will end.
func overdue(why metav1.Condition, now time.Time) bool {
	switch waited := now.Sub(why.LastTransitionTime.Time); why.Reason {
	case api.ReasonHubBehind:
		return true
	case api.ReasonAwaitingCluster, api.ReasonSourcePending, api.ReasonAwaitingResumption:
		return waited > Patience
	case api.ReasonAwaitingDependency:
		return waited > readiness.DefaultDeadline
	}
	return false
}

func ofDeleting(addon *addonv1alpha1.ManagedClusterAddOn, now time.Time) Verdict {
	v := from(Deleting, NoTrouble, said("Deleting", "The add-on is being deleted.", *addon.DeletionTimestamp))
	if hook := FalseCondition(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnHookManifestCompleted); hook != nil {
		v.Reason, v.Message = hook.Reason, hook.Message
	}
	if needed := FalseCondition(addon.Status.Conditions, api.DependenciesCondition); needed != nil && needed.Reason == api.ReasonAwaitingDependents {
		v.Reason, v.Message = needed.Reason, needed.Message
	}
	if v.Reason == api.ReasonHookFailed || now.Sub(v.Since) > slowHooks {
		v.Trouble = DeletionStuck
	}
	return v
}

// Fault returns the condition that says why an add-on is not delivered, or nil.
// The one nearest the cause comes first.
func Fault(addon *addonv1alpha1.ManagedClusterAddOn) *metav1.Condition {
	for _, kind := range []string{
		api.ManagedCondition,
		addonv1alpha1.ManagedClusterAddOnConditionConfigured,
		addonv1alpha1.ManagedClusterAddOnHostingClusterValidity,
		addonv1alpha1.ManagedClusterAddOnManifestApplied,
		addonv1alpha1.ManagedClusterAddOnHostingManifestApplied,
		addonv1alpha1.ManagedClusterAddOnRegistrationApplied,
	} {
		// Stock says ConfigurationsNotConfigured of a cluster that awaits its turn in a rollout.
		if c := FalseCondition(addon.Status.Conditions, kind); c != nil && c.Reason != "ConfigurationsNotConfigured" && !slices.Contains(api.HoldReasons, c.Reason) {
			return c
		}
	}
	if c := FalseCondition(addon.Status.Conditions, api.DependenciesCondition); c != nil && c.Reason != api.ReasonAwaitingDependency && c.Reason != api.ReasonAwaitingDependents {
		return c
	}
	if c := FalseCondition(addon.Status.Conditions, api.HooksCondition); c != nil && c.Reason == api.ReasonHookFailed {
		return c
	}
	return nil
}

// Warnings returns the conditions that tell of something which stops nothing.
func Warnings(addon *addonv1alpha1.ManagedClusterAddOn) (found []metav1.Condition) {
	for _, kind := range []string{api.RenderWarningCondition, api.WarningCondition, api.UnknownToHubCondition} {
		if c := conditions.Get(addon.Status.Conditions, kind); c.Status == metav1.ConditionTrue {
			found = append(found, c)
		}
	}
	if c := conditions.Get(addon.Status.Conditions, api.HeldCondition); c.Reason == api.ReasonClusterVersionKept {
		found = append(found, c)
	}
	for _, kind := range []string{api.TokenRefreshed, api.CertificateRotated} {
		if c := FalseCondition(addon.Status.Conditions, kind); c != nil {
			found = append(found, *c)
		}
	}
	return found
}

func ignoresSetting(c metav1.Condition) bool {
	return c.Reason == string(readiness.ReasonSettingIgnored)
}
