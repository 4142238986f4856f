package main

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestPercentileIsASample(t *testing.T) {
	var samples []time.Duration
	for i := 200; i > 0; i-- {
		samples = append(samples, time.Duration(i))
	}
	for p, want := range map[float64]time.Duration{0: 1, 50: 100, 99: 198, 100: 200} {
		if got := percentile(samples, p); got != want {
			t.Errorf("percentile %v of 1 to 200 is %d, want %d", p, got, want)
		}
	}
}

func TestTargetsAreJudgedOnlyOnWhatWasMeasured(t *testing.T) {
	r := &results{}
	r.set("time", byPennant, seconds(2*time.Second))
	r.set("time", byStock, seconds(125*time.Second))
	r.set("requests", byPennant, number(0))
	var out strings.Builder
	r.print(&out, "w", []target{
		{figure: "time", text: "a", met: under, bound: 2},
		{figure: "time", text: "b", met: atMost, bound: 0.1, relative: true, peer: byStock},
		{figure: "time", text: "c", met: atLeast, bound: 3, relative: true, peer: byFloor},
		{figure: "requests", text: "d", met: atMost},
		{figure: "memory", text: "e", met: under, bound: 1},
	})
	want := "| w | time | 2 s | 125 s | | a: MISSED; b: met; c: not judged | " +
		"| | requests | 0 | | | d: met | " +
		"| | memory | | | | e: not judged |"
	if diff := cmp.Diff(want, strings.Join(strings.Fields(out.String()), " ")); diff != "" {
		t.Errorf("table (-want +got):\n%s", diff)
	}
}
