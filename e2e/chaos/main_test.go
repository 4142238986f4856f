// Package chaos_test takes add-ons through seeded scripts while it injects
// faults into all six services. docs/reliability.md says what it requires.
package chaos_test

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

// defaultSeeds hold every fault between them, and few that wait for a Lease to expire.
const defaultSeeds = "38,55,67,142"

var (
	seedList = flag.String("seeds", defaultSeeds, "the seeds to run, such as 7 or 1-100,250")
	atOnce   = flag.Int("at-once", 20, "how many seeds share a fleet")
	control  = flag.Bool("control", true, "first play each script without faults, and compare every field; else the model alone judges")
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestSeeds(t *testing.T) {
	seeds, err := parseSeeds(*seedList)
	harness.Check(t, err)
	var hits tally
	for round := range slices.Chunk(seeds, max(*atOnce, 1)) {
		t.Run(fmt.Sprintf("from-%d", round[0]), func(t *testing.T) { runRound(t, round, &hits) })
	}
	t.Logf("faults that struck, of those injected:\n%s", &hits)
}

// runRound runs seeds side by side. They wait for each other before the first
// fault and after the last, because a fault of the hub strikes them all.
func runRound(t *testing.T, seeds []uint64, hits *tally) {
	var failed []uint64
	t.Cleanup(func() { // After the services' logs, where it will be seen.
		for _, seed := range failed {
			t.Logf("seed %d failed. Replay it alone:\n\tmake chaos SEEDS=%[1]d\nor with the faults of its neighbours:\n\tmake chaos SEEDS=%s AT_ONCE=%d",
				seed, formatSeeds(seeds), len(seeds))
		}
	})
	s := newStage(t, hits)
	calm, stormy := newBarrier(len(seeds)), newBarrier(len(seeds))
	passed := make([]bool, len(seeds))
	var all sync.WaitGroup
	for i, seed := range seeds {
		all.Go(func() {
			calmOver, stormOver := calm.ticket(), stormy.ticket()
			defer stormOver.leave()
			defer calmOver.leave()
			passed[i] = t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { runSeed(t, s, seed, calmOver, stormOver) })
		})
	}
	all.Wait()
	for i, seed := range seeds {
		if !passed[i] {
			failed = append(failed, seed)
		}
	}
}

func runSeed(t *testing.T, s *stage, seed uint64, calmOver, stormOver ticket) {
	script := newScript(seed, faults)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the script of seed %d:\n%s", seed, script)
		}
	})
	c := s.join(t, seed)

	var want map[string]any
	if *control {
		c.play(t, script.withoutFaults())
		c.settle(t)
		want = c.snapshot()
		c.clear(t, script)
	}
	calmOver.wait()

	c.play(t, script)
	stormOver.wait()
	c.requireEndState(t, script, want)
	c.requireNoWrites(t)
	c.requireEndState(t, script, want)
	c.clear(t, script)
	c.requireOnlyLiveReplicas(t)
}

type barrier struct{ sync.WaitGroup }

func newBarrier(parties int) *barrier {
	b := &barrier{}
	b.Add(parties)
	return b
}

// ticket is one party's place at a barrier. A party that fails leaves without waiting.
type ticket struct{ leave, wait func() }

func (b *barrier) ticket() ticket {
	leave := sync.OnceFunc(b.Done)
	return ticket{leave: leave, wait: func() { leave(); b.Wait() }}
}

func parseSeeds(list string) ([]uint64, error) {
	var seeds []uint64
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, badFirst := strconv.ParseUint(from, 10, 32)
		last, badLast := strconv.ParseUint(to, 10, 32)
		if badFirst != nil || badLast != nil || last < first {
			return nil, fmt.Errorf("-seeds: %q is neither a number nor a range such as 1-100", part)
		}
		for seed := first; seed <= last; seed++ {
			seeds = append(seeds, seed)
		}
	}
	slices.Sort(seeds)
	return slices.Compact(seeds), nil
}

// formatSeeds takes sorted seeds.
func formatSeeds(seeds []uint64) string {
	if first, last := seeds[0], seeds[len(seeds)-1]; last-first == uint64(len(seeds)-1) {
		return fmt.Sprintf("%d-%d", first, last)
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(seeds), "[]"), " ", ",")
}
