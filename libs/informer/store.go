package informer

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// ownWrite marks an object that the cache took from a write, ahead of the watch.
type ownWrite[T Object] struct {
	version  string
	deleting bool // A delete returns no version: any later one settles it.
	watched  T    // What the watch last reported, or nil.
}

func (w ownWrite[T]) settledBy(version string) bool {
	if w.deleting {
		return newer(version, w.version)
	}
	return !newer(w.version, version)
}

// Wrote shows readers the result of a write until the watch catches up, so that
// the next reconcile does not repeat it. The patcher calls it.
func (c *Cache[T]) Wrote(obj T) {
	obj = c.trim(obj.DeepCopyObject().(T))
	c.mu.Lock()
	defer c.mu.Unlock()
	held, ok := c.get(keyOf(obj))
	if newer(obj.GetResourceVersion(), c.seen) && (!ok || newer(obj.GetResourceVersion(), held.GetResourceVersion())) {
		c.assume(obj, false)
	}
}

// Deleted shows obj with a deletion timestamp until the watch reports on it.
// The patcher calls it.
func (c *Cache[T]) Deleted(obj T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, ok := c.get(keyOf(obj))
	if ok && held.GetResourceVersion() == obj.GetResourceVersion() && held.GetDeletionTimestamp() == nil {
		held = held.DeepCopyObject().(T)
		held.SetDeletionTimestamp(new(metav1.Now()))
		c.assume(held, true)
	}
}

func (c *Cache[T]) assume(obj T, deleting bool) {
	key := keyOf(obj)
	c.ahead[key] = ownWrite[T]{version: obj.GetResourceVersion(), deleting: deleting, watched: c.watched(key)}
	c.put(key, obj)
}

// watched returns what the watch last reported for key.
func (c *Cache[T]) watched(key string) T {
	if write, ok := c.ahead[key]; ok {
		return write.watched
	}
	obj, _ := c.get(key)
	return obj
}

// put stores obj under key, or removes the key if obj is nil.
func (c *Cache[T]) put(key string, obj T) {
	// An indexer fails only on an object that has no metadata.
	if !isNil(obj) {
		_ = c.objects.Update(obj)
	} else if held, ok := c.get(key); ok {
		_ = c.objects.Delete(held)
	}
}

// learn records that at version the server held obj, or nil, under key.
func (c *Cache[T]) learn(key string, obj T, version string, listed bool) []Change[T] {
	old := c.watched(key)
	if write, ok := c.ahead[key]; ok && !write.settledBy(version) {
		write.watched = obj
		c.ahead[key] = write
	} else {
		delete(c.ahead, key)
		c.put(key, obj)
	}
	switch {
	case isNil(old) && isNil(obj):
		return nil
	case isNil(old) || isNil(obj):
	case old.GetUID() != obj.GetUID():
		return []Change[T]{{Old: old, Listed: listed}, {New: obj, Listed: listed}}
	case old.GetResourceVersion() == obj.GetResourceVersion():
		return nil
	}
	return []Change[T]{{Old: old, New: obj, Listed: listed}}
}

// observe takes one event from the watch.
func (c *Cache[T]) observe(obj T, deleted bool) {
	key, version := keyOf(obj), obj.GetResourceVersion()
	if deleted {
		var none T
		obj = none
	}
	c.update(version, func() []Change[T] { return c.learn(key, obj, version, false) })
}

// replace takes a whole list.
func (c *Cache[T]) replace(objects []T, version string) {
	c.update(version, func() (changes []Change[T]) {
		if newer(c.seen, version) {
			// The server went back in time, and took our writes with it.
			for key, write := range c.ahead {
				c.put(key, write.watched)
			}
			clear(c.ahead)
		}
		listed := make(map[string]T, len(objects))
		for _, obj := range objects {
			listed[keyOf(obj)] = obj
			changes = append(changes, c.learn(keyOf(obj), obj, version, true)...)
		}
		for _, key := range c.objects.ListKeys() {
			if none, ok := listed[key]; !ok {
				changes = append(changes, c.learn(key, none, version, true)...)
			}
		}
		return changes
	})
}

// advance takes a bookmark, and drops writes that the watch passed over because
// its selectors do not match them.
func (c *Cache[T]) advance(version string) {
	c.update(version, func() []Change[T] {
		for key, write := range c.ahead {
			if !write.deleting && write.settledBy(version) {
				delete(c.ahead, key)
				c.put(key, write.watched)
			}
		}
		return nil
	})
}

// update edits the cache under its lock, and then tells the handlers.
func (c *Cache[T]) update(version string, edit func() []Change[T]) {
	c.mu.Lock()
	changes := edit()
	c.seen = version
	handlers := c.onChange
	c.mu.Unlock()
	for _, change := range changes {
		for _, handle := range handlers {
			handle(change)
		}
	}
}

// newer is false for versions that cannot be ordered, which leaves the watch
// as the only source.
func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}
