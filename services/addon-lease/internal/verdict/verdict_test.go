package verdict

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/heartbeat"
)

var (
	now         = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	standalone  = Policy{Grace: DefaultGrace, SoleWriter: true}
	besideStock = Policy{Grace: DefaultGrace}

	isTrue    = available("True", "ManagedClusterAddOnLeaseUpdated", "logs add-on is available.")
	isFalse   = available("False", "ManagedClusterAddOnLeaseUpdateStopped", "logs add-on is not available.")
	isMissing = available("Unknown", "ManagedClusterAddOnLeaseNotFound", "The status of logs add-on is unknown.")
)

// at returns the time that many seconds from now.
func at(seconds int) time.Time { return now.Add(time.Duration(seconds) * time.Second) }

func lease(step Step, claimed, stored, seen int) *Sighting {
	return &Sighting{Renewal: heartbeat.Renewal{Claimed: at(claimed), Stored: at(stored)}, Step: step, At: at(seen)}
}

func logs(annotations map[string]string, current *metav1.Condition) *addonv1alpha1.ManagedClusterAddOn {
	addon := &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Name: "logs", Annotations: annotations}}
	if current != nil {
		addon.Status.Conditions = []metav1.Condition{*current}
	}
	return addon
}

func TestJudge(t *testing.T) {
	hosted := map[string]string{addonv1alpha1.HostingClusterNameAnnotationKey: "host1"}
	isMissingOnHost := available("Unknown", isMissing.Reason, isMissing.Message+
		` No lease found on hosting cluster "host1"; verify it matches the cluster where this managed cluster's klusterlet actually runs.`)
	isUnreadable := available("Unknown", ReasonUnreadable, "The status of logs add-on is unknown. Its Lease cannot be read: refused")
	refused := errors.New("refused")

	tests := map[string]struct {
		annotations map[string]string
		current     *metav1.Condition
		reading     Reading
		// want holds in both modes, unless beside is set.
		want   Verdict
		beside *Verdict
	}{
		"fresh":                   {reading: Reading{Lease: lease(FirstSight, -10, -10, 0)}, want: Verdict{isTrue, at(290)}},
		"at the moment of expiry": {reading: Reading{Lease: lease(Forward, -300, -300, -300)}, want: Verdict{Condition: isFalse}},
		"created already expired": {reading: Reading{Lease: lease(FirstSight, -600, 0, 0)}, want: Verdict{Condition: isFalse}},
		"set back":                {current: isTrue, reading: Reading{Lease: lease(Backward, -600, 0, 0)}, want: Verdict{Condition: isFalse}},
		"never renewed":           {reading: Reading{Lease: &Sighting{At: now}}, want: Verdict{Condition: isFalse}},
		"missing":                 {want: Verdict{Condition: isMissing}},
		"missing on the host":     {annotations: hosted, want: Verdict{Condition: isMissingOnHost}},
		"nothing new":             {current: isTrue, reading: Reading{Lease: lease(Forward, 0, 0, 0)}, want: Verdict{RecheckAt: at(300)}},
		"missing, for an add-on that has just come": {reading: Reading{SoughtSince: at(-1)}, want: Verdict{RecheckAt: at(1)}},
		"missing after our restart":                 {current: isTrue, reading: Reading{SoughtSince: now}, want: Verdict{Condition: isMissing}},
		"an older stock's message": {
			annotations: hosted, current: isMissing,
			want: Verdict{Condition: isMissingOnHost}, beside: &Verdict{},
		},
		"dead, with a timestamp in the future": {
			reading: Reading{Lease: lease(Forward, 300, -300, -300)},
			want:    Verdict{Condition: isFalse}, beside: &Verdict{isTrue, at(600)},
		},
		"dead, with a timestamp in the future, after our restart": {
			current: isFalse, reading: Reading{Lease: lease(FirstSight, 200, -400, 0)},
			want: Verdict{}, beside: &Verdict{isTrue, at(500)},
		},
		"alive, with a timestamp in the past": {
			reading: Reading{Lease: lease(Forward, -610, -10, -10)},
			want:    Verdict{isTrue, at(290)}, beside: &Verdict{Condition: isFalse},
		},
		"alive, with a timestamp in the past, after our restart": {
			current: isTrue, reading: Reading{Lease: lease(FirstSight, -610, -10, 0)},
			want: Verdict{RecheckAt: at(291)}, beside: &Verdict{Condition: isFalse},
		},
		"died while we were down": {current: isTrue, reading: Reading{Lease: lease(FirstSight, -400, -400, 0)}, want: Verdict{Condition: isFalse}},
		"its own grace": {
			annotations: map[string]string{GraceAnnotation: "30s"}, reading: Reading{Lease: lease(Forward, -40, -40, -40)},
			want: Verdict{Condition: isFalse}, beside: &Verdict{isTrue, at(260)},
		},
		"a bad grace": {
			annotations: map[string]string{GraceAnnotation: "30"}, reading: Reading{Lease: lease(Forward, -40, -40, -40)},
			want: Verdict{available("True", isTrue.Reason, isTrue.Message+
				` The annotation pennant.dev/lease-grace is ignored: "30" is not a duration from 1s to 24h, such as 90s.`), at(260)},
			beside: &Verdict{isTrue, at(260)},
		},
		"unreadable for a moment": {
			current: isTrue, reading: Reading{Outage: Outage{Err: refused, Start: at(-10)}},
			want: Verdict{RecheckAt: at(290)}, beside: &Verdict{},
		},
		"unreadable for the whole grace": {
			current: isTrue, reading: Reading{Outage: Outage{Err: refused, Start: at(-300)}},
			want: Verdict{Condition: isUnreadable}, beside: &Verdict{},
		},
		"still unreadable, in other words": {
			current: isUnreadable, reading: Reading{Outage: Outage{Err: errors.New("timeout"), Start: at(-400)}},
		},
		"expired during an outage": {
			current: isTrue, reading: Reading{Lease: lease(Forward, -310, -310, -310), Outage: Outage{Start: at(-260), End: at(-1)}},
			want: Verdict{RecheckAt: at(249)}, beside: &Verdict{Condition: isFalse},
		},
		"expired before an outage": {
			reading: Reading{Lease: lease(Forward, -400, -400, -400), Outage: Outage{Start: at(-20), End: at(-1)}},
			want:    Verdict{Condition: isFalse},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			addon := logs(tt.annotations, tt.current)
			if diff := cmp.Diff(tt.want, standalone.Judge(addon, tt.reading, now)); diff != "" {
				t.Errorf("standalone (-want +got):\n%s", diff)
			}
			if tt.beside == nil {
				tt.beside = &tt.want
			}
			if diff := cmp.Diff(*tt.beside, besideStock.Judge(addon, tt.reading, now)); diff != "" {
				t.Errorf("beside stock (-want +got):\n%s", diff)
			}
		})
	}
}

// Whatever its clock says, a holder is available while it renews, and for
// exactly one grace after that.
func TestSkewNeverChangesTheVerdict(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		skew := time.Duration(random.IntN(7200)-3600) * time.Second
		clock := now
		seen := Sighting{Renewal: heartbeat.Renewal{Claimed: clock.Add(skew), Stored: clock}, At: clock}
		for range 20 {
			clock = clock.Add(time.Duration(1+random.IntN(299)) * time.Second)
			seen = seen.Then(heartbeat.Renewal{Claimed: clock.Add(skew), Stored: clock}, clock)
			expiry := clock.Add(DefaultGrace)
			before := standalone.Judge(logs(nil, nil), Reading{Lease: &seen}, expiry.Add(-time.Nanosecond))
			after := standalone.Judge(logs(nil, isTrue), Reading{Lease: &seen}, expiry)
			if diff := cmp.Diff([]Verdict{{isTrue, expiry}, {Condition: isFalse}}, []Verdict{before, after}); diff != "" {
				t.Fatalf("seed %d, skew %v (-want +got):\n%s", seed, skew, diff)
			}
		}
	}
}

func FuzzParseGrace(f *testing.F) {
	for _, text := range []string{"90s", "", "-5m", "999ms", "25h", "9223372036854775807ns", strings.Repeat("\x00", 500)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		grace, err := ParseGrace(text)
		if err == nil && (grace < minGrace || grace > maxGrace) {
			t.Errorf("%q gives %v, which is out of bounds", text, grace)
		}
		if err != nil && len(err.Error()) > 512 {
			t.Errorf("the error is %d bytes long", len(err.Error()))
		}
	})
}
