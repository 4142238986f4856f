package shard

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The vectors come from another implementation of SHA-256. If this test fails, replicas of the old and
// the new version disagree on ownership during an upgrade.
func TestHashIsPinned(t *testing.T) {
	if got, want := weight("addon-deploy-a", "cluster1"), uint64(0x14dc37484a35ea69); got != want {
		t.Errorf("weight = %#x, want %#x", got, want)
	}
	var owners []string
	for i := range 24 {
		owners = append(owners, Owner([]string{"a", "b", "c", "d"}, fmt.Sprint("cluster", i)))
	}
	if got, want := strings.Join(owners, ""), "cdcacbddddccadddacccaacc"; got != want {
		t.Errorf("owners = %s, want %s", got, want)
	}
}

func randomMembers(random *rand.Rand, n int) []string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf("addon-deploy-%010x", random.Int64N(1<<40))
	}
	slices.Sort(members)
	return members
}

// Shares are binomial, so 15% is 2.7 standard deviations for each of four
// replicas. About 2% of all sets of IDs miss it, under any unbiased hash.
func TestSharesAreEven(t *testing.T) {
	const fleets, clusters, replicas = 300, 1000, 4
	uneven := 0
	for seed := range uint64(fleets) {
		members := randomMembers(rand.New(rand.NewPCG(seed, 0)), replicas)
		shares := map[string]float64{}
		for i := range clusters {
			shares[Owner(members, fmt.Sprint("cluster", i+1))]++
		}
		worst := 0.0
		for _, member := range members {
			worst = max(worst, math.Abs(shares[member]/(clusters/replicas)-1))
		}
		if worst > 0.15 {
			uneven++
		}
		if worst > 0.25 {
			t.Errorf("seed %d: a share is %.0f%% off even: %v", seed, 100*worst, shares)
		}
	}
	t.Logf("%d of %d fleets have a share more than 15%% off even", uneven, fleets)
	if uneven > fleets/20 {
		t.Error("that is more than chance explains")
	}
}

func TestANewReplicaTakesOnlyItsShare(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		after := randomMembers(random, 2+random.IntN(6))
		i := random.IntN(len(after))
		joiner, before := after[i], slices.Delete(slices.Clone(after), i, i+1)
		for k := range 200 {
			key := fmt.Sprint("cluster", k)
			if was, is := Owner(before, key), Owner(after, key); is != was && is != joiner {
				t.Fatalf("seed %d: %s moved from %s to %s when %s joined", seed, key, was, is, joiner)
			}
			owners := 0
			for _, self := range after {
				if (View{Self: self, Members: after, Active: true}).Owns(key) {
					owners++
				}
			}
			if owners != 1 {
				t.Fatalf("seed %d: %s has %d owners", seed, key, owners)
			}
		}
	}
}

func TestGuardAsksAtEachCheck(t *testing.T) {
	owns := true
	ctx := Guard(t.Context(), func() bool { return owns })
	if err := errors.Join(Check(ctx), Check(context.Background())); err != nil {
		t.Fatal(err)
	}
	owns = false
	if err := Check(ctx); !errors.Is(err, ErrNotOwner) {
		t.Errorf("after the key was lost, Check = %v", err)
	}
}
