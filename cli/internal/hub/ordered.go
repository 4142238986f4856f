package hub

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/client-go/tools/cache"
)

// ordered lists a store by namespace and name, at a cost that follows what has changed. A
// large fleet is judged several times faster in that order than in a map's.
type ordered[T Object] struct {
	mu     sync.Mutex
	sorted []T
	// changed is nil while sorted must be made anew.
	changed map[cache.ObjectName]bool
}

// maxPatches is how many changes are worth putting in place one by one.
const maxPatches = 10_000

// note takes an object that the store has added, updated or deleted.
func (o *ordered[T]) note(object any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if name, err := cache.DeletionHandlingObjectToName(object); err != nil || len(o.changed) == maxPatches {
		o.changed = nil
	} else if o.changed != nil {
		o.changed[name] = true
	}
}

func (o *ordered[T]) list(store cache.Store) []T {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.changed == nil {
		o.sorted = nil
		for _, item := range store.List() {
			o.sorted = append(o.sorted, item.(T))
		}
		slices.SortFunc(o.sorted, func(a, b T) int { return compareName(a, cache.MetaObjectToName(b)) })
	}
	for name := range o.changed {
		i, listed := slices.BinarySearchFunc(o.sorted, name, compareName[T])
		switch item, exists, _ := store.GetByKey(name.String()); { // A store in memory does not fail.
		case exists && listed:
			o.sorted[i] = item.(T)
		case exists:
			o.sorted = slices.Insert(o.sorted, i, item.(T))
		case listed:
			o.sorted = slices.Delete(o.sorted, i, i+1)
		}
	}
	o.changed = map[cache.ObjectName]bool{}
	return slices.Clone(o.sorted)
}

func compareName[T Object](object T, name cache.ObjectName) int {
	if order := cmp.Compare(object.GetNamespace(), name.Namespace); order != 0 {
		return order
	}
	return cmp.Compare(object.GetName(), name.Name)
}
