package fleet

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func condition(kind string, status metav1.ConditionStatus, reason, message string) []metav1.Condition {
	return []metav1.Condition{{Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(now.Add(-5 * time.Minute))}}
}

// fleetOf has two add-ons on each cluster. Every hundredth cluster is lost, and
// dns fails on every tenth of the others.
func fleetOf(size int) Snapshot {
	s := Snapshot{Now: now}
	for i := range size {
		cluster := &hub.Cluster{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("c%04d", i)}}
		cluster.Status.Conditions = condition("ManagedClusterConditionAvailable", "True", "ManagedClusterAvailable", "")
		if i%100 == 0 {
			cluster.Status.Conditions = condition("ManagedClusterConditionAvailable", "Unknown", "ManagedClusterLeaseUpdateStopped", "It is silent.")
		}
		s.Clusters = append(s.Clusters, cluster)
		for _, name := range []string{"logs", "dns"} {
			addon := &hub.AddOn{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Name, Name: name}}
			addon.Status.Conditions = condition("Available", "True", "ProbeAvailable", "")
			if name == "dns" && i%10 == 1 {
				addon.Status.Conditions = condition("Available", "False", "ProbeUnavailable", "No pod on "+cluster.Name+".")
			}
			s.AddOns = append(s.AddOns, addon)
		}
	}
	return s
}

func TestTenThousandClustersFitOnAScreen(t *testing.T) {
	s := fleetOf(10_000)
	const want = `10,000 clusters: 9,900 available, 100 unknown

ADD-ON  AVAILABLE     FAILING  UNKNOWN
dns     8,900/10,000  1,000    100
logs    9,900/10,000  0        100

Problems
  ? 100 clusters  ManagedClusterLeaseUpdateStopped  5m
    It is silent.
    c0000, c0100, c0200 and 97 more
  ✗ dns on 1,000 clusters  ProbeUnavailable  5m
    c0001 says: No pod on c0001.
    c0001, c0011, c0021 and 997 more

To see why: kubectl pennant why c0001/dns
`
	if diff := cmp.Diff(want, Summarize(s).Draw(s, false).String()); diff != "" {
		t.Error(diff)
	}
}

// Scripts read this. A field may be added, but none renamed or removed.
func TestJSON(t *testing.T) {
	s := fleetOf(2)
	s.Replicas = hub.Replicas{hub.Healthcheck: 1}
	s.Clusters[1].Annotations = map[string]string{api.CredentialExpiresAnnotation: "2030-01-11T00:00:00Z"}
	s.AddOns[2].Annotations = map[string]string{api.PausedAnnotation: "true"}
	const want = `{"healthy":false,"clusters":{"total":2,"available":1,"failing":0,"unknown":1,"deleting":0},"addons":[` +
		`{"name":"dns","total":2,"available":0,"failing":1,"unknown":1,"deleting":0,"updating":0,"paused":0},` +
		`{"name":"logs","total":2,"available":1,"failing":0,"unknown":1,"deleting":0,"updating":0,"paused":1}],"problems":[` +
		`{"service":"addon-deploy","state":"Failing","reason":"NotRunning","message":"It has no live replica on the hub, so nothing is delivered and the health of add-ons may be stale.","trouble":"AgentDown"},` +
		`{"cluster":"c0000","state":"Unknown","reason":"ManagedClusterLeaseUpdateStopped","message":"It is silent.","since":"2030-01-01T11:55:00Z","trouble":"Unjudged"},` +
		`{"cluster":"c0001","addon":"dns","state":"Failing","reason":"ProbeUnavailable","message":"No pod on c0001.","since":"2030-01-01T11:55:00Z",` +
		`"trouble":"Unavailable","health":"Unavailable","progress":"Arrived"}],` +
		`"paused":[{"addon":"logs","cluster":"c0001"}],"expiringCredentials":[{"cluster":"c0001","expires":"2030-01-11T00:00:00Z"}]}`
	got, err := json.Marshal(Summarize(s))
	if diff := cmp.Diff(want, string(got)); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

func BenchmarkTenThousandClusters(b *testing.B) {
	s := fleetOf(10_000)
	for b.Loop() {
		Summarize(s).Draw(s, false)
	}
}
