// Package chaos_test takes add-ons through seeded scripts while it injects
// faults into every service. docs/reliability.md says what it requires.
package chaos_test

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

// defaultSeeds hold every feature and fault between them, and few that wait for a Lease to expire.
const defaultSeeds = "67,337,1057,1472,2380,2577,2766"

var (
	seedList = flag.String("seeds", defaultSeeds, "the seeds to run, such as 7 or 1-100,250")
	atOnce   = flag.Int("at-once", 20, "how many seeds share a fleet")
	control  = flag.Bool("control", false, "first play each script without faults, and compare every field; else the model alone judges")
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestSeeds(t *testing.T) {
	t.Parallel()
	seeds, err := parseSeeds(*seedList)
	harness.Check(t, err)
	var hits tally
	t.Cleanup(func() { t.Logf("faults that struck, of those injected:\n%s", &hits) })
	// The hub's services run one version for all the seeds of a round.
	for _, mixed := range []bool{false, true} {
		alike := slices.DeleteFunc(slices.Clone(seeds), func(seed uint64) bool { return isMixed(seed) != mixed })
		for round := range slices.Chunk(alike, max(*atOnce, 1)) {
			t.Run(fmt.Sprintf("from-%d", round[0]), func(t *testing.T) {
				t.Parallel()
				runRound(t, round, &hits)
			})
		}
	}
}

func scriptOf(seed uint64, lap int) *script {
	return newScript(seed, place{siteName(seed), lap}, isMixed(seed), faults)
}

// runRound runs seeds side by side. They wait for each other before the first
// fault and after the last, because a fault of the hub strikes them all.
func runRound(t *testing.T, seeds []uint64, hits *tally) {
	var failed []int
	t.Cleanup(func() { // After the services' logs, where it will be seen.
		for _, i := range failed {
			t.Logf("seed %d failed. Replay it alone:\n\tmake chaos SEEDS=%[1]d\nor with the faults of its neighbours:\n\tmake chaos SEEDS=%s AT_ONCE=%d",
				seeds[i], formatSeeds(seeds), len(seeds))
		}
	})
	var names []string
	var chosen []*feature
	for _, seed := range seeds {
		names, chosen = append(names, siteName(seed)), append(chosen, scriptOf(seed, 0).features...)
	}
	s := newStage(t, chosen, isMixed(seeds[0]), hits)
	failed = together(t, names, 3, func(t *testing.T, i int, wait func()) { runSeed(t, s, seeds[i], wait) })
}

func runSeed(t *testing.T, stage *stage, seed uint64, waitForOthers func()) {
	script := scriptOf(seed, 1)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the script of seed %d:\n%s", seed, script)
		}
	})
	s := stage.newSite(t, script.cluster, script.features, script.shipped)

	var want any
	if *control && !script.mixed { // The shipped version writes other fields.
		calm := scriptOf(seed, 0).withoutFaults()
		s.play(t, calm)
		s.settle(t)
		want = s.snapshot()
		s.finish(t, calm)
	}
	waitForOthers()
	s.play(t, script)
	waitForOthers()

	harness.Check(t, s.reach(t.Context(), script.world, plot{}))
	s.requireNoWrites(t)
	harness.Check(t, s.reach(t.Context(), script.world, plot{}))
	if want != nil {
		s.requireSnapshot(t, want)
	}
	s.play(t, script.ending(blow{}))
	waitForOthers()
	s.upgradeDeployer(t)
	s.sweep(t, script.place)
	for _, c := range s.clusters() {
		c.requireOnlyLiveReplicas(t)
	}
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
