package cluster

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

func TestFaultsShowOnlyOnceTheyLast(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(1000+second), 0) }
	steps := []struct {
		second               int
		code                 int
		live, blind          bool
		available, worksRead metav1.ConditionStatus
		recheckAt            time.Time
	}{
		{second: 0, code: 200, available: "True", recheckAt: at(15)},
		{second: 1, code: 200, live: true, available: "True", worksRead: "True"},
		// work-status restarts.
		{second: 10, code: 200, available: "True", worksRead: "True", recheckAt: at(25)},
		{second: 24, code: 200, live: true, available: "True", worksRead: "True"},
		// The API server fails briefly, and then for long.
		{second: 30, code: 500, blind: true, available: "True", worksRead: "True", recheckAt: at(50)},
		{second: 49, code: 200, live: true, available: "True", worksRead: "True"},
		{second: 60, code: 0, blind: true, available: "True", worksRead: "True", recheckAt: at(80)},
		{second: 80, code: 500, blind: true, available: "False", worksRead: "False"},
		{second: 200, code: 200, available: "True", worksRead: "False", recheckAt: at(215)},
		{second: 201, code: 200, live: true, available: "True", worksRead: "True"},
		// work-status dies.
		{second: 300, code: 200, available: "True", worksRead: "True", recheckAt: at(315)},
		{second: 315, code: 200, available: "True", worksRead: "False"},
	}
	var seen observations
	status := clusterv1.ManagedClusterStatus{Version: clusterv1.ManagedClusterVersion{Kubernetes: "v1.34.0"}}
	for _, step := range steps {
		now := at(step.second)
		seen.probed(probe{at: now, code: step.code})
		seen.workStatus.lookedFor(step.live, step.blind, now)
		var recheckAt time.Time
		status, recheckAt = seen.apply(status, "agents", now)

		available := conditions.Get(status.Conditions, clusterv1.ManagedClusterConditionAvailable).Status
		worksRead := conditions.Get(status.Conditions, api.WorkStatusAvailable).Status
		if available != step.available || worksRead != step.worksRead || !recheckAt.Equal(step.recheckAt) {
			t.Errorf("%+v: got %q, %q, recheck at %v", step, available, worksRead, recheckAt)
		}
		if status.Version.Kubernetes != "v1.34.0" {
			t.Errorf("second %d: a version that could not be read replaced the known one", step.second)
		}
	}
}

func TestOnlyAnApplierThatHasRunIsMissed(t *testing.T) {
	var seen observations
	var status clusterv1.ManagedClusterStatus
	for _, step := range []struct {
		second int64
		live   bool
		want   metav1.ConditionStatus
	}{{0, false, ""}, {60, false, ""}, {61, true, "True"}, {70, false, "True"}, {85, false, "False"}, {86, true, "True"}} {
		now := time.Unix(1000+step.second, 0)
		seen.workApply.lookedFor(step.live, false, now)
		status, _ = seen.apply(status, "agents", now)
		if got := conditions.Get(status.Conditions, api.WorkApplyAvailable).Status; got != step.want {
			t.Errorf("%+v: got %q", step, got)
		}
	}
}
