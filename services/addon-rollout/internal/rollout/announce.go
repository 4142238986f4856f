package rollout

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
)

// phaseHeld is that of a ledger whose AddOnRollout was deleted before it was through.
const phaseHeld = "Held"

var (
	transitions = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "pennant_rollout_transitions_total", Help: "Times that a rollout entered a phase, or went on to another wave in it.",
	}, []string{"addon", "phase"})

	phaseMetric = prometheus.NewDesc("pennant_rollout_phase",
		"1 for the phase of each rollout that this replica owns, with its reason.", []string{"addon", "phase", "reason"}, nil)
	enforcedMetric = prometheus.NewDesc("pennant_rollout_enforced",
		"1 while every change to the add-on is known to go by the waves.", []string{"addon"}, nil)
	revisionMetric = prometheus.NewDesc("pennant_rollout_revision",
		"The number of the newest revision, and of the good one.", []string{"addon", "revision"}, nil)
	clustersMetric = prometheus.NewDesc("pennant_rollout_clusters",
		"The clusters of each wave, by how far they are.", []string{"addon", "wave", "state"}, nil)
)

// announce tells of a status that has been written, in place of one before.
func (c *controller) announce(before v1alpha1.AddOnRolloutStatus, rollout *v1alpha1.AddOnRollout) {
	status := rollout.Status
	regarding := &v1alpha1.AddOnRollout{ObjectMeta: rollout.ObjectMeta}
	regarding.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("AddOnRollout"))
	if status.Phase != before.Phase || status.Wave != before.Wave || status.Attempt != before.Attempt {
		transitions.WithLabelValues(rollout.Name, string(status.Phase)).Inc()
		emit := c.events.Normal
		if status.Phase.Stopped() {
			emit = c.events.Warning
		}
		emit(regarding, string(status.Phase), conditions.Get(status.Conditions, v1alpha1.RolloutReady).Message)
	}
	enforced := conditions.Get(status.Conditions, v1alpha1.RolloutEnforced)
	if enforced.Reason == v1alpha1.ReasonDeployerTooOld && conditions.Get(before.Conditions, v1alpha1.RolloutEnforced).Reason != enforced.Reason {
		c.events.Warning(regarding, enforced.Reason, enforced.Message)
	}
}

// census reads the statuses at each scrape. It leaves out other replicas' rollouts, so
// that a sum over replicas is the fleet's figure.
type census struct {
	*hub
	owns func(addon string) bool
}

func (census) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{phaseMetric, enforcedMetric, revisionMetric, clustersMetric} {
		descriptions <- description
	}
}

func (c census) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, value int64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value), labels...)
	}
	for _, rollout := range c.rollouts.List() {
		name, status := rollout.Name, rollout.Status
		if !c.owns(name) {
			continue
		}
		gauge(phaseMetric, 1, name, string(status.Phase), conditions.Get(status.Conditions, v1alpha1.RolloutReady).Reason)
		var enforced int64
		if conditions.Get(status.Conditions, v1alpha1.RolloutEnforced).Status == metav1.ConditionTrue {
			enforced = 1
		}
		gauge(enforcedMetric, enforced, name)
		gauge(revisionMetric, status.Revision, name, "newest")
		gauge(revisionMetric, status.GoodRevision, name, "good")
		for _, w := range status.Waves {
			waiting := w.Clusters
			for state, count := range map[string]int32{
				"updated": w.Updated, "moving": w.Moving, "returning": w.Returning, "failed": w.Failed, "excused": w.Excused, "deferred": w.Deferred,
			} {
				waiting -= count
				gauge(clustersMetric, int64(count), name, w.Name, state)
			}
			gauge(clustersMetric, int64(waiting), name, w.Name, "waiting")
		}
	}
	for _, name := range c.ledgers.Names() {
		if _, paced := c.rollouts.Get("", name); !paced && c.owns(name) {
			gauge(phaseMetric, 1, name, phaseHeld, "RolloutDeleted")
		}
	}
}
