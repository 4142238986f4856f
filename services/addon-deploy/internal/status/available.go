package status

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

const available = addonv1alpha1.ManagedClusterAddOnConditionAvailable

// MarkedLost reports whether an add-on is Unknown because its cluster was lost.
// Whoever marks it copies the reason from the cluster's own condition.
func MarkedLost(status *addonv1alpha1.ManagedClusterAddOnStatus) bool {
	c := conditions.Get(status.Conditions, available)
	return c.Status == metav1.ConditionUnknown &&
		strings.HasPrefix(c.Reason, "ManagedCluster") && !strings.HasPrefix(c.Reason, "ManagedClusterAddOn")
}

// setAvailable tells all that can be told from the works alone, with no rendering.
func (f *Facts) setAvailable(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	f.setAvailability(status)
	f.setDegraded(status)
	f.setArrived(status)
	f.setWarning(status)
}

func (f *Facts) setAvailability(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	if f.prober() == source.ProbeLease || f.Cluster != nil && heartbeat.Lost(f.Cluster) {
		return // addon-lease has the word, or addon-healthcheck.
	}
	if f.prober() == source.ProbeNone {
		// addon-lease may also have judged it, before its status said not to.
		if c := conditions.Get(status.Conditions, available); MarkedLost(status) || c.Reason == addonv1alpha1.AddonAvailableReasonLeaseLeaseNotFound {
			conditions.Remove(&status.Conditions, available)
		}
		return
	}
	if verdict, ok := f.blind(); ok {
		conditions.Set(&status.Conditions, verdict)
	} else if conditions.Get(status.Conditions, appliedTypes[f.probedSide()]).Type != "" || conditions.Get(status.Conditions, available).Type != "" {
		// The first verdict waits for the cluster's first answer. An old one does not stand.
		conditions.Set(&status.Conditions, f.probe())
	}
}

func (f *Facts) probedSide() works.Side {
	if f.hosted() {
		return works.Hosting
	}
	return works.Managed
}

// blind returns Unknown if the works' status can no longer be believed.
func (f *Facts) blind() (metav1.Condition, bool) {
	cluster, name, role, reason := f.Cluster, f.AddOn.Namespace, "cluster", api.ReasonClusterUnavailable
	if f.hosted() {
		cluster, name, role, reason = f.Hosting, f.HostingName(), "hosting cluster", api.ReasonHostingClusterUnavailable
	}
	switch {
	case name == "":
		// The annotation went while the works are frozen.
		return conditions.Unknown(available, reason, "the add-on runs on a hosting cluster that it no longer names"), true
	case cluster == nil:
		return conditions.Unknown(available, reason, fmt.Sprintf("%s %s is not a managed cluster of the hub", role, name)), true
	case heartbeat.Lost(cluster):
		return conditions.Unknown(available, reason, fmt.Sprintf("%s %s has stopped reporting to the hub", role, name)), true
	case conditions.Get(cluster.Status.Conditions, api.WorkStatusAvailable).Status == metav1.ConditionFalse:
		return conditions.Unknown(available, api.ReasonWorkStatusUnavailable, fmt.Sprintf("work-status is not running on %s %s", role, name)), true
	}
	return metav1.Condition{}, false
}

// probe judges the objects that are deployed, which may not be those last rendered.
func (f *Facts) probe() metav1.Condition {
	deployed := f.probedWorks()
	if len(deployed) == 0 || f.Remaining.Lacks(f.probedSide()) {
		return conditions.Unknown(available, addonv1alpha1.AddonAvailableReasonWorkNotFound, "Addon manifestWork is not found")
	}
	for _, work := range deployed {
		if work.Available != nil && work.Available.Status == metav1.ConditionFalse {
			return conditions.False(available, addonv1alpha1.AddonAvailableReasonWorkNotApply,
				withDetail(conditions.Shorten(work.Available.Message, maxDetail), work.Problem()))
		}
	}
	for _, work := range deployed {
		if work.Available == nil || work.Available.Status != metav1.ConditionTrue {
			return conditions.Unknown(available, addonv1alpha1.AddonAvailableReasonWorkNotApply, "Addon manifestWork is not applied yet")
		}
	}
	if f.prober() == source.ProbeWork && len(f.Source.Health.Probes) == 0 {
		return conditions.True(available, addonv1alpha1.AddonAvailableReasonWorkApply, "Addon manifestWork is applied")
	}

	health, why := f.health()
	switch health {
	case readiness.Unavailable:
		return conditions.False(available, addonv1alpha1.AddonAvailableReasonProbeUnavailable, "Probe addon unavailable with err "+conditions.Shorten(why, maxDetail))
	case readiness.Unknown:
		return conditions.Unknown(available, addonv1alpha1.AddonAvailableReasonNoProbeResult, withDetail("Probe results are not returned", why))
	}
	return conditions.True(available, addonv1alpha1.AddonAvailableReasonProbeAvailable, f.AddOn.Name+" add-on is available.")
}

// health sums up the objects that the prober looks at.
func (f *Facts) health() (_ readiness.Health, why string) {
	var reports []readiness.Named
	arrivedBefore := f.lastArrival().Status == metav1.ConditionTrue
	for _, work := range f.probedWorks() {
		for _, object := range work.Objects {
			if f.prober() == source.ProbeWork {
				reports = append(reports, probed(f.Source.Health.Probes, object))
			} else if f.prober() == source.ProbeWorkloads || object.GroupKind == works.Deployment {
				reports = append(reports, inStockWords(object, object.Report(arrivedBefore)))
			}
		}
	}
	sum := readiness.Sum(reports)
	return sum.Health, sum.HealthCause.Message
}

// inStockWords keeps stock's message where no more is known than stock knows.
func inStockWords(object works.Object, report readiness.Report) readiness.Named {
	ready, desired, counted := object.Pods()
	switch cause := &report.HealthCause; {
	case report.Health == readiness.Unknown && works.RollsOut(object.GroupKind):
		cause.Message = ""
	case report.Health == readiness.Unavailable && cause.Reason == readiness.ReasonPodsNotReady && counted && ready == 0:
		cause.Message = fmt.Sprintf("desiredNumberReplicas is %d but readyReplica is 0 for %s %s/%s", desired, object.Identifier.Resource, object.Namespace, object.Name)
		return readiness.Named{Report: report}
	}
	return readiness.Named{Name: object.String(), Report: report}
}

const degraded = addonv1alpha1.ManagedClusterAddOnConditionDegraded

// setDegraded leaves the condition to an add-on that writes it itself.
func (f *Facts) setDegraded(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	if c := conditions.Get(status.Conditions, degraded); c.Type != "" && c.Reason != api.ReasonPartlyAvailable {
		return
	}
	var health readiness.Health
	var why string
	if c := conditions.Get(status.Conditions, available); c.Status == metav1.ConditionTrue && c.Reason == addonv1alpha1.AddonAvailableReasonProbeAvailable {
		health, why = f.health()
	}
	setWhile(status, health == readiness.Degraded, conditions.True(degraded, api.ReasonPartlyAvailable, why))
}
