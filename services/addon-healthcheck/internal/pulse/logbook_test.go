package pulse

import (
	"testing"
	"time"

	"pennant.dev/pennant/libs/heartbeat"
)

const testGrace = 100 * time.Second

// ticking returns a logbook that heard cluster c at second 0, and whose hub
// worked until the second end, but for the seconds at which down is true.
func ticking(end int, down func(second int) bool) *logbook {
	l := newLogbook()
	l.tick(at(-1))
	l.heard("c", heartbeat.Renewal{Claimed: at(-600)}, false, at(0))
	for second := 0; second <= end; second++ {
		if down == nil || !down(second) {
			l.tick(at(second))
		}
	}
	return l
}

func TestSilenceCountsOnlyWhileTheHubListens(t *testing.T) {
	tests := map[string]struct {
		now  int
		down func(second int) bool
		// broken is when the watch broke and when it came back, or 0.
		broken [2]int
		want   int
	}{
		"no outage":           {now: 150, want: 0},
		"the hub hangs":       {now: 150, down: func(s int) bool { return s > 90 }, want: 150},
		"the hub hung":        {now: 520, down: func(s int) bool { return s > 90 && s < 500 }, want: 500},
		"the watch is broken": {now: 150, broken: [2]int{90, 0}, want: 150},
		"the watch broke":     {now: 150, broken: [2]int{90, 91}, want: 91},
		// Ten ticks were 2 s late. That is excused, and one grace on top.
		"the hub keeps stumbling": {now: 510, down: func(s int) bool { return s%50 > 45 }, want: 120},
		"the hub is always slow":  {now: 500, down: func(s int) bool { return s%5 != 0 }, want: 300},
	}
	for name, tt := range tests {
		l := ticking(tt.now, tt.down)
		for i, second := range tt.broken {
			if second != 0 {
				l.listening(i == 1, at(second))
			}
		}
		if got := l.evidence("c", testGrace, at(tt.now)).silentSince; !got.Equal(at(tt.want)) {
			t.Errorf("%s: silent since second %v, want %d", name, got.Sub(now).Seconds(), tt.want)
		}
	}
}

func TestOnlyANewRenewTimeIsAHeartbeat(t *testing.T) {
	l := ticking(50, nil)
	for _, renewal := range []heartbeat.Renewal{{}, {Claimed: at(-600)}} {
		l.heard("c", renewal, true, at(50))
		if e := l.evidence("c", testGrace, at(50)); !e.silentSince.Equal(at(0)) || e.skew != nil {
			t.Errorf("%+v counted as a renewal: %+v", renewal, e)
		}
	}
}

func TestALateEventShowsNoSkew(t *testing.T) {
	l := ticking(900, nil)
	l.heard("c", heartbeat.Renewal{Claimed: at(10), Stored: at(10)}, true, at(900))
	if e := l.evidence("c", testGrace, at(900)); *e.skew != 0 {
		t.Errorf("skew = %v", *e.skew)
	}
}
