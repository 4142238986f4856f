package why

import (
	"testing"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/verdict"
)

func TestTheHeadlineSaysWhyHealthIsUnknown(t *testing.T) {
	for _, tc := range []struct{ addOn, reason, want string }{
		{"", string(api.CutOff), "is cut off"},
		{"web", heartbeat.ReasonLost, "cannot be judged: its cluster is lost"},
		{"web", "NoProbeResult", "has unknown health"},
	} {
		report := Report{AddOn: tc.addOn, Verdict: verdict.Verdict{State: verdict.Unknown, Reason: tc.reason}}
		if got := report.Headline(); got != tc.want {
			t.Errorf("%q with %s: got %q, want %q", tc.addOn, tc.reason, got, tc.want)
		}
	}
}
