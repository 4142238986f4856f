package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/sets"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/services/clusterset-member/internal/report"
)

var (
	setReady = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "pennant_clusterset_ready", Help: "1 while the ClusterSet has an elected, connected leader.",
	}, []string{"clusterset"})
	leaderConnected = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "pennant_clusterset_leader_connected", Help: "1 while announces to the leader succeed.",
	}, []string{"clusterset", "leader"})
	leaderElected = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "pennant_clusterset_leader_elected", Help: "1 for the elected leader, and 0 for the others.",
	}, []string{"clusterset", "leader"})
	announces = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "pennant_clusterset_announces_total", Help: "Announces to the leader, by result: success or error.",
	}, []string{"clusterset", "leader", "result"})
	elections = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "pennant_clusterset_elections_total", Help: "Times that a leader was elected, in place of another or of none.",
	}, []string{"clusterset"})
	withdrawals = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "pennant_clusterset_withdrawals_total", Help: "Announces that were to be deleted, by result: withdrawn or abandoned.",
	}, []string{"result"})
)

// metrics are one ClusterSet's series. Only its owner has them, so that they
// can be summed over replicas.
type metrics struct {
	set       string
	leaders   sets.Set[string]
	elections prometheus.Counter
}

func newMetrics(set string) *metrics {
	// A counter that first appears at 1 shows no increase.
	withdrawals.WithLabelValues("withdrawn")
	withdrawals.WithLabelValues("abandoned")
	return &metrics{set: set, leaders: sets.New[string](), elections: elections.WithLabelValues(set)}
}

// announceCounter resolves its series now, so that a late announce cannot bring a dropped one back.
func (m *metrics) announceCounter(leader string) func(error) {
	m.leaders.Insert(leader)
	succeeded, failed := announces.WithLabelValues(m.set, leader, "success"), announces.WithLabelValues(m.set, leader, "error")
	return func(err error) {
		if err != nil {
			failed.Inc()
			return
		}
		succeeded.Inc()
	}
}

func (m *metrics) export(status v1alpha2.ClusterSetStatus) {
	elected := report.Elected(status)
	setReady.WithLabelValues(m.set).Set(gauge(elected != ""))
	current := sets.New[string]()
	for _, leader := range status.ClusterStatuses {
		current.Insert(leader.ClusterID)
		leaderConnected.WithLabelValues(m.set, leader.ClusterID).Set(gauge(report.Connected(leader)))
		leaderElected.WithLabelValues(m.set, leader.ClusterID).Set(gauge(leader.ClusterID == elected))
	}
	for leader := range m.leaders.Difference(current) {
		dropSeries(prometheus.Labels{"clusterset": m.set, "leader": leader})
	}
	m.leaders = current
}

func (m *metrics) drop() { dropSeries(prometheus.Labels{"clusterset": m.set}) }

func dropSeries(labels prometheus.Labels) {
	for _, vector := range []*prometheus.MetricVec{
		setReady.MetricVec, leaderConnected.MetricVec, leaderElected.MetricVec, announces.MetricVec, elections.MetricVec,
	} {
		vector.DeletePartialMatch(labels)
	}
}

func gauge(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
