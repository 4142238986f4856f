package chaos_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	churnFor   = flag.Duration("churn", 0, "how long TestChurn runs")
	churnSites = flag.Int("churn-sites", 2, "how many pairs of clusters TestChurn keeps busy")
)

const churnSamples = 120

// gauges may grow by a tenth and by their slack, from the second quarter of the
// run to the last. The first quarter is for warming up.
var gauges = []struct {
	metric, title string
	unit, slack   float64
}{
	{"go_goroutines", "goroutines", 1, 5},
	{"go_memstats_next_gc_bytes", "heap goal, MiB", 1 << 20, 1},
	{"process_resident_memory_bytes", "resident, MiB", 1 << 20, 2},
}

// TestChurn plays script after script, always under new names, on processes that
// live throughout.
func TestChurn(t *testing.T) {
	if *churnFor == 0 {
		t.Skip(`it takes 20 minutes: run "make churn"`)
	}
	var hits tally
	s := newStage(t, features, false, &hits)
	watched := map[string]*replicas{}
	sites := make([]*site, *churnSites)
	for i := range sites {
		sites[i] = s.newSite(t, siteName(uint64(i)), features, nil)
		for _, r := range sites[i].services() {
			watched[r.running[0].Name] = r
		}
	}

	survivable := slices.DeleteFunc(slices.Clone(faults), func(f *fault) bool { return f.fatal })
	end := time.Now().Add(*churnFor)
	var seeds atomic.Uint64
	var all sync.WaitGroup
	defer all.Wait()
	for _, site := range sites {
		all.Go(func() {
			t.Run(site.name, func(t *testing.T) {
				for lap := 0; time.Now().Before(end) && !t.Failed(); lap++ {
					script := newScript(seeds.Add(1), place{site.name, lap}, false, survivable)
					site.play(t, script)
					site.finish(t, script)
				}
			})
		})
	}

	samples := map[[2]string][]float64{}
	ticks := time.Tick(*churnFor / churnSamples)
	for range churnSamples {
		if <-ticks; t.Failed() {
			return
		}
		for name, r := range watched {
			for _, g := range gauges {
				key := [2]string{name, g.metric}
				samples[key] = append(samples[key], r.running[0].Metric(t, g.metric)/g.unit)
			}
			for _, p := range r.proxies {
				p.Reset()
			}
		}
	}
	all.Wait()

	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(watched)) {
		for _, g := range gauges {
			medians := quarterMedians(samples[[2]string{name, g.metric}])
			fmt.Fprintf(&table, "%-28s %-15s %6.1f\n", name, g.title, medians)
			if early, late := medians[1], medians[3]; early == 0 || late > 1.1*early+g.slack {
				t.Errorf("%s: %s went from %.1f to %.1f", name, g.title, early, late)
			}
		}
	}
	t.Logf("%d scripts; the median of each quarter:\n%s\nfaults that struck, of those injected:\n%s", seeds.Load(), &table, &hits)
}

func quarterMedians(samples []float64) (medians []float64) {
	for quarter := range slices.Chunk(samples, len(samples)/4) {
		medians = append(medians, slices.Sorted(slices.Values(quarter))[len(quarter)/2])
	}
	return medians
}
