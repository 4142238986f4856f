package informer

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

type configMaps = []*corev1.ConfigMap

func version(uid string, resourceVersion int) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "x", UID: types.UID(uid), ResourceVersion: strconv.Itoa(resourceVersion)}}
}

func describe(obj *corev1.ConfigMap) string {
	switch {
	case obj == nil:
		return "-"
	case obj.DeletionTimestamp != nil:
		return string(obj.UID) + obj.ResourceVersion + " terminating"
	}
	return string(obj.UID) + obj.ResourceVersion
}

func whole(c *Cache[*corev1.ConfigMap]) *Part[*corev1.ConfigMap] { return (*c.parts.Load())[0] }

// listedCache returns a cache that has listed "x" with uid "a" at version 10.
func listedCache() *Cache[*corev1.ConfigMap] {
	c := New(coreclient.New(nil).ConfigMaps(""), Options[*corev1.ConfigMap]{})
	whole(c).replace(configMaps{version("a", 10)}, "10")
	return c
}

func TestOwnWritesAndTheWatch(t *testing.T) {
	type cache = *Cache[*corev1.ConfigMap]
	for _, tc := range []struct {
		name    string
		story   func(cache)
		reads   string
		changes []string
	}{
		{"a write shows at once", func(c cache) { c.Wrote(version("a", 12)) }, "a12", nil},
		{"an older event does not undo it", func(c cache) {
			c.Wrote(version("a", 12))
			whole(c).observe(version("a", 11), false)
		}, "a12", []string{"a10>a11"}},
		{"its echo reaches the handlers", func(c cache) {
			c.Wrote(version("a", 12))
			whole(c).observe(version("a", 12), false)
		}, "a12", []string{"a10>a12"}},
		{"a late reply does not revive a deleted object", func(c cache) {
			whole(c).observe(version("a", 13), true)
			c.Wrote(version("a", 12))
		}, "-", []string{"a10>-"}},
		{"an older list does not undo it", func(c cache) {
			c.Wrote(version("b", 14))
			whole(c).replace(nil, "12")
		}, "b14", []string{"a10>-"}},
		{"a delete shows as terminating", func(c cache) { c.Deleted(version("a", 10)) }, "a10 terminating", nil},
		{"a delete ends with its event", func(c cache) {
			c.Deleted(version("a", 10))
			whole(c).observe(version("a", 11), true)
		}, "-", []string{"a10>-"}},
		{"a list reports only differences", func(c cache) { whole(c).replace(configMaps{version("a", 10)}, "20") }, "a10", nil},
		{"a replaced object is deleted, then added", func(c cache) {
			whole(c).replace(configMaps{version("b", 15)}, "20")
		}, "b15", []string{"a10>-", "->b15"}},
		{"a restored server wins over our writes", func(c cache) {
			c.Wrote(version("a", 12))
			whole(c).replace(configMaps{version("a", 4)}, "5")
		}, "a4", []string{"a10>a12", "a12>a4"}},
		{"a list that has our write reports it once", func(c cache) {
			c.Wrote(version("a", 12))
			whole(c).replace(configMaps{version("a", 12)}, "20")
		}, "a12", []string{"a10>a12"}},
		{"what we created is reported gone, though no watch saw it", func(c cache) {
			whole(c).observe(version("a", 11), true)
			c.Wrote(version("b", 12))
			whole(c).replace(nil, "20")
		}, "-", []string{"a10>-", "->b12", "b12>-"}},
		{"a bookmark drops a write that the watch will never report", func(c cache) {
			whole(c).observe(version("a", 11), true)
			c.Wrote(version("b", 12))
			whole(c).advance("13")
		}, "-", []string{"a10>-"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := listedCache()
			var changes []string
			c.OnChange(func(change Change[*corev1.ConfigMap]) {
				changes = append(changes, describe(change.Old)+">"+describe(change.New))
			})
			tc.story(c)
			if obj, _ := c.Get("", "x"); describe(obj) != tc.reads {
				t.Errorf("the cache holds %s, want %s", describe(obj), tc.reads)
			}
			if diff := cmp.Diff(tc.changes, changes); diff != "" {
				t.Errorf("changes (-want +got):\n%s", diff)
			}
		})
	}
}

// However far the watch lags, a reader never sees less than its own last write,
// and once the watch catches up the cache equals the server.
func TestReadsNeverGoBehindOwnWrites(t *testing.T) {
	type event struct {
		obj     *corev1.ConfigMap
		deleted bool
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		c, server, written := listedCache(), version("a", 10), "10"
		var lagging []event
		deliver := func(n int) {
			for _, e := range lagging[:n] {
				whole(c).observe(e.obj, e.deleted)
			}
			lagging = lagging[n:]
		}
		for v := 11; v < 60; v++ {
			uid := fmt.Sprint("u", v)
			if server != nil {
				uid = string(server.UID)
			}
			e := event{version(uid, v), server != nil && random.IntN(5) == 0}
			if lagging, server = append(lagging, e), e.obj; e.deleted {
				server = nil
			}
			deliver(random.IntN(len(lagging) + 1))
			if !e.deleted && random.IntN(2) == 0 {
				c.Wrote(e.obj)
				written = e.obj.ResourceVersion
			}
			if obj, ok := c.Get("", "x"); ok && newer(written, obj.ResourceVersion) {
				t.Fatalf("seed %d: read %s after writing %s", seed, obj.ResourceVersion, written)
			}
		}
		deliver(len(lagging))
		if obj, _ := c.Get("", "x"); describe(obj) != describe(server) || len(whole(c).ahead) > 0 {
			t.Fatalf("seed %d: the cache holds %s and %v, the server %s", seed, describe(obj), whole(c).ahead, describe(server))
		}
	}
}
