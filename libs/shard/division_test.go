package shard

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"pennant.dev/pennant/libs/api"
)

func count(set buckets) int { return len(slices.Collect(set.each())) }

// Replicas join, leave and finish their lists in any order. All along, each bucket is served
// by exactly one that has it cached. In the end the shares are even, and nothing is cached twice.
func TestBucketsChangeHandsWithoutAGap(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		peers := []peer{{"first", standing{divides: true, filled: allBuckets}}}
		step := func(i int, listed bool) {
			d := dutyOf(peers[i].id, peers)
			if peers[i].filled = peers[i].filled.and(d.wants); listed {
				peers[i].filled = d.wants
			}
			if peers[i].leaving && d.serves == noBuckets {
				peers = slices.Delete(peers, i, i+1)
			}
			served := 0
			var union buckets
			for _, p := range peers {
				serves := dutyOf(p.id, peers).serves.and(p.filled)
				served, union = served+count(serves), union.or(serves)
			}
			if served != bucketCount || union != allBuckets {
				t.Fatalf("seed %d: %d buckets are served, %d times in all, by %v", seed, count(union), served, peers)
			}
		}
		for n := range 40 {
			switch i := random.IntN(len(peers)); random.IntN(5) {
			case 0:
				peers = append(peers, peer{fmt.Sprint(seed, "-", n), standing{divides: true}})
			case 1:
				peers[i].leaving = peers[i].leaving || slices.ContainsFunc(peers, func(p peer) bool { return p != peers[i] && !p.leaving })
			default:
				step(i, random.IntN(2) == 0)
			}
		}
		for range 3 {
			for i := range slices.Backward(peers) {
				step(i, true)
			}
		}
		cached := 0
		for _, p := range peers {
			if cached += count(p.filled); p.leaving || (count(p.filled)-1)*len(peers) >= bucketCount {
				t.Errorf("seed %d: of %d replicas, %v has %d buckets", seed, len(peers), p, count(p.filled))
			}
		}
		if cached != bucketCount {
			t.Errorf("seed %d: %d buckets are cached", seed, cached)
		}
	}
}

func TestFewBucketsMoveBetweenTheReplicasThatStay(t *testing.T) {
	const groups = 20
	moved := 0
	for seed := range groups {
		var peers []peer
		for i := range 4 {
			peers = append(peers, peer{id: fmt.Sprint(seed, "-", i)})
		}
		before, after := heirs(peers[:3]), heirs(peers)
		for b := range after {
			if after[b] != before[b] && after[b] != peers[3] {
				moved++
			}
		}
	}
	if moved > groups*bucketCount/10 {
		t.Errorf("%d of %d buckets move", moved, groups*bucketCount)
	}
}

func TestBesideAReplicaThatKnowsOfNoBucketsKeysAreOwnedAsItExpects(t *testing.T) {
	members := []string{"new", "old"}
	d := dutyOf("new", []peer{{"new", standing{divides: true, filled: allBuckets}}, {id: "old"}})
	if d.wants != allBuckets {
		t.Errorf("it wants %d buckets", count(d.wants))
	}
	filled := View{Self: "new", Members: members, Share: &Share{byBucket: d.byBucket, serves: d.serves}}
	filling := View{Self: "new", Members: members, Share: &Share{byBucket: d.byBucket}}
	for i := range 100 {
		key := fmt.Sprint("cluster", i)
		if filled.Assigned(key) != (Owner(members, key) == "new") || filling.Assigned(key) {
			t.Errorf("%s: assigned is %v, and before it is cached %v", key, filled.Assigned(key), filling.Assigned(key))
		}
	}
}

// Whatever its label says, an object is sent to the part that keeps it, and only one does.
func FuzzEveryObjectHasOnePlace(f *testing.F) {
	for _, label := range []string{"", "0", "7", "07", "+7", "127", "128", "263", "-1", "x"} {
		f.Add("cluster1", label)
	}
	type object = *metav1.PartialObjectMetadata
	cache, some := &divided[object]{keyOf: object.GetNamespace}, noBuckets.with(7).with(bucketOf("cluster2"))
	f.Fuzz(func(t *testing.T, cluster, label string) {
		obj := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Labels: map[string]string{api.BucketLabel: label}}}
		keepers := 0
		for _, set := range []buckets{some, some.complement()} {
			selection := cache.selection(set)
			selector, err := labels.Parse(selection.Labels)
			if err != nil {
				t.Fatal(err)
			}
			if selection.Keep(obj) && selector.Matches(labels.Set(obj.Labels)) {
				keepers++
			}
		}
		if keepers != 1 {
			t.Errorf("%d parts have it", keepers)
		}
		if Label(obj, cluster); Stray(obj, cluster) || !Labelled(obj, cluster) {
			t.Errorf("labelled %v, it is not in its place", obj.Labels)
		}
	})
}

func TestStoredBucketsNeverChange(t *testing.T) {
	// "printf cluster1 | sha256sum" begins with a1.
	if got := bucketOf("cluster1"); got != 0xa1%128 {
		t.Errorf("cluster1 is in bucket %d", got)
	}
	const text = "01020000000000000000000000000080"
	if set := noBuckets.with(0).with(9).with(127); set.String() != text || parseBuckets(text) != set {
		t.Errorf("the set is written %s", set)
	}
}
