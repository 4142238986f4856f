package pulse

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/services/addon-healthcheck/internal/fleet"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// at returns the time that many seconds from now.
func at(seconds int) time.Time { return now.Add(time.Duration(seconds) * time.Second) }

func TestJudge(t *testing.T) {
	type cluster = clusterv1.ManagedCluster
	refuse := func(c *cluster) { c.Spec.HubAcceptsClient = false }
	remove := func(c *cluster) { c.DeletionTimestamp = &metav1.Time{Time: now} }

	tests := map[string]struct {
		edit     func(*cluster)
		evidence evidence
		want     verdict
	}{
		"renewing":                {evidence: evidence{hasLease: true, silentSince: at(-10)}, want: verdict{recheckAt: at(290)}},
		"at the moment of expiry": {evidence: evidence{hasLease: true, silentSince: at(-300)}, want: verdict{lost: true}},
		"a short period": {
			edit:     func(c *cluster) { c.Spec.LeaseDurationSeconds = 1 },
			evidence: evidence{hasLease: true, silentSince: at(-4)}, want: verdict{recheckAt: at(1)},
		},
		"already lost": {
			edit:     func(c *cluster) { c.Status.Conditions = []metav1.Condition{silent} },
			evidence: evidence{hasLease: true, silentSince: at(-900)},
		},
		"new":                            {evidence: evidence{silentSince: now}, want: verdict{createLease: true, recheckAt: at(300)}},
		"a Lease that cannot be created": {evidence: evidence{silentSince: at(-300)}, want: verdict{createLease: true, lost: true}},
		"never accepted":                 {edit: refuse, evidence: evidence{silentSince: at(-900)}},
		"no longer accepted":             {edit: refuse, evidence: evidence{hasLease: true, silentSince: at(-300)}, want: verdict{lost: true}},
		"deleting, still renewing":       {edit: remove, evidence: evidence{hasLease: true, silentSince: now}, want: verdict{recheckAt: at(300)}},
		"deleting, with no Lease":        {edit: remove, evidence: evidence{silentSince: now}, want: verdict{lost: true}},
		"a little skew": {
			evidence: evidence{hasLease: true, silentSince: now, skew: new(-299 * time.Second)},
			want:     verdict{clock: &clockSynced, recheckAt: at(300)},
		},
		"far behind": {
			evidence: evidence{hasLease: true, silentSince: now, skew: new(-10 * time.Minute)},
			want:     verdict{clock: &clockSkewed, recheckAt: at(300)},
		},
		"far ahead, and silent": {
			evidence: evidence{hasLease: true, silentSince: at(-300), skew: new(10 * time.Minute)},
			want:     verdict{clock: &clockSkewed, lost: true},
		},
		"the clock check is skipped": {
			edit:     func(c *cluster) { c.Annotations = map[string]string{fleet.SkipClockCheckAnnotation: "true"} },
			evidence: evidence{hasLease: true, silentSince: now, skew: new(10 * time.Minute)},
			want:     verdict{clock: &clockSynced, recheckAt: at(300)},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			c := &cluster{Spec: clusterv1.ManagedClusterSpec{HubAcceptsClient: true}}
			if tt.edit != nil {
				tt.edit(c)
			}
			if diff := cmp.Diff(tt.want, judge(c, tt.evidence, now), cmp.AllowUnexported(verdict{})); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
