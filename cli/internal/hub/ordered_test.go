package hub

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

func TestOrderedListIsTheSortedStore(t *testing.T) {
	for seed := range uint64(20) {
		random, store := rand.New(rand.NewPCG(seed, 0)), cache.NewStore(cache.DeletionHandlingMetaNamespaceKeyFunc)
		var o ordered[*AddOn]
		for step := range 300 {
			addon := &AddOn{ObjectMeta: metav1.ObjectMeta{Namespace: []string{"", "a", "a-b"}[random.IntN(3)], Name: fmt.Sprint(random.IntN(12))}}
			var event any = addon
			change := store.Update
			if random.IntN(3) == 0 {
				if change = store.Delete; random.IntN(2) == 0 {
					event = cache.DeletedFinalStateUnknown{Key: cache.MetaObjectToName(addon).String()}
				}
			}
			if err := change(event); err != nil {
				t.Fatal(err)
			}
			if o.note(event); random.IntN(5) > 0 {
				continue
			}
			var want []*AddOn
			for _, item := range store.List() {
				want = append(want, item.(*AddOn))
			}
			slices.SortFunc(want, func(a, b *AddOn) int {
				return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
			})
			got := o.list(store)
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: the list of %d is not the store's %d, in order", seed, step, len(got), len(want))
			}
			clear(got) // It is the caller's own.
		}
	}
}
