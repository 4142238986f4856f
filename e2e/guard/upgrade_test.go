package guard_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/libs/api"
)

var seeds = flag.String("seeds", "0", "the orders in which to upgrade the services, with commas between")

// order shuffles the services. An odd seed reverses the even one before it, so
// the two have each service run new beside every other one old.
func order(services []string, seed uint64) []string {
	shuffled := slices.Clone(services)
	rand.New(rand.NewPCG(seed/2, 0)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	if seed%2 == 1 {
		slices.Reverse(shuffled)
	}
	return shuffled
}

func TestUpgrade(t *testing.T) {
	t.Parallel()
	for _, release := range shipped {
		for text := range strings.SplitSeq(*seeds, ",") {
			seed, err := strconv.ParseUint(text, 10, 64)
			if err != nil {
				t.Fatalf("-seeds: %v", err)
			}
			t.Run(fmt.Sprintf("%s/seed-%d", release, seed), func(t *testing.T) {
				t.Parallel()
				t.Cleanup(func() {
					if t.Failed() {
						t.Logf("replay with: make test-guard TESTFLAGS='-run Upgrade/%s -seeds %d'", release, seed)
					}
				})
				upgrade(t, built(t, release), seed)
			})
		}
	}
}

func upgrade(t *testing.T, released string, seed uint64) {
	start := time.Now()
	narrate := func(title string) { t.Logf("%3.0f s: %s", time.Since(start).Seconds(), title) }
	s := newStage(t, released)
	services := order(servicesOf(t, s.current), seed)
	t.Log("the order is", services)

	var installed []resident
	var settled []check
	for _, install := range residents {
		r := install(s)
		installed, settled = append(installed, r), append(settled, r.settled)
	}
	s.must(settled...)
	changes := prepareFlows(s)
	s.witness = newWitness(t, s.hub, s.managed)
	step := func(title string, act func()) {
		narrate(title)
		changes.during(t, act)
		s.must(append(settled, s.witness.complete)...)
	}

	step("the release alone", func() {})
	step("new CRDs", func() { s.installCRDs(s.current) })
	for _, name := range services {
		if !slices.Contains(servicesOf(t, released), name) {
			step(name+": installed", func() { s.start(name, s.current) })
			continue
		}
		step(name+": old and new replicas", func() { s.start(name, s.current) })
		step(name+": upgraded", func() { s.stop(name, released) })
		if seed%2 == 1 {
			continue // One rollback for each pair of seeds is enough.
		}
		// Replicas share keys by chance. This way, every key also passes from new
		// to old, whatever the shares are.
		step(name+": rolled back", func() { s.start(name, released); s.stop(name, s.current) })
		step(name+": upgraded again", func() { s.start(name, s.current); s.stop(name, released) })
	}

	narrate("the clusters renew their own credentials, with no second join")
	for _, c := range s.clusters {
		s.hub.WaitCondition(t, ref.Cluster(c.Name), api.CredentialRenewed, "True", "")
	}

	narrate("everything is upgraded")
	for _, r := range installed {
		r.upgrade()
	}
	s.must(s.witness.complete)

	narrate("everything is removed")
	for _, r := range installed {
		r.remove()
	}
	s.must(s.witness.complete)
}
