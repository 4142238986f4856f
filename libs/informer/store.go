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
	for _, p := range *c.parts.Load() {
		held, ok := p.get(keyOf(obj))
		if p.keeps(obj) && newer(obj.GetResourceVersion(), p.seen) && (!ok || newer(obj.GetResourceVersion(), held.GetResourceVersion())) {
			p.assume(obj, false)
		}
	}
}

// Deleted shows obj with a deletion timestamp until the watch reports on it.
// The patcher calls it.
func (c *Cache[T]) Deleted(obj T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range *c.parts.Load() {
		held, ok := p.get(keyOf(obj))
		if ok && held.GetResourceVersion() == obj.GetResourceVersion() && held.GetDeletionTimestamp() == nil {
			held = held.DeepCopyObject().(T)
			held.SetDeletionTimestamp(new(metav1.Now()))
			p.assume(held, true)
		}
	}
}

func (p *Part[T]) get(key string) (T, bool) {
	found, _, _ := p.objects.GetByKey(key) // An indexer's reads cannot fail.
	obj, ok := found.(T)
	return obj, ok
}

func (p *Part[T]) assume(obj T, deleting bool) {
	key := keyOf(obj)
	p.ahead[key] = ownWrite[T]{version: obj.GetResourceVersion(), deleting: deleting, watched: p.watched(key)}
	p.put(key, obj)
}

// watched returns what the watch last reported for key.
func (p *Part[T]) watched(key string) T {
	if write, ok := p.ahead[key]; ok {
		return write.watched
	}
	obj, _ := p.get(key)
	return obj
}

// put stores obj under key, or removes the key if obj is nil.
func (p *Part[T]) put(key string, obj T) {
	// An indexer fails only on an object that has no metadata.
	if !isNil(obj) {
		_ = p.objects.Update(obj)
	} else if held, ok := p.get(key); ok {
		_ = p.objects.Delete(held)
	}
}

// learn records that at version the server held obj, or nil, under key.
func (p *Part[T]) learn(key string, obj T, version string, listed bool) []Change[T] {
	if !isNil(obj) && !p.keeps(obj) {
		var none T
		obj = none
	}
	old := p.watched(key)
	if write, ok := p.ahead[key]; ok && !write.settledBy(version) {
		write.watched = obj
		p.ahead[key] = write
	} else {
		delete(p.ahead, key)
		p.put(key, obj)
	}
	return between(old, obj, listed)
}

// between returns the changes from one state of a key to another.
func between[T Object](old, obj T, listed bool) []Change[T] {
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
func (p *Part[T]) observe(obj T, deleted bool) {
	key, version := keyOf(obj), obj.GetResourceVersion()
	if deleted {
		var none T
		obj = none
	}
	p.update(version, func() []Change[T] { return p.learn(key, obj, version, false) })
}

// replace takes a whole list.
func (p *Part[T]) replace(objects []T, version string) {
	p.update(version, func() (changes []Change[T]) {
		changes = p.settle(version)
		listed := make(map[string]T, len(objects))
		for _, obj := range objects {
			listed[keyOf(obj)] = obj
			changes = append(changes, p.learn(keyOf(obj), obj, version, true)...)
		}
		for _, key := range p.objects.ListKeys() {
			if none, ok := listed[key]; !ok {
				changes = append(changes, p.learn(key, none, version, true)...)
			}
		}
		return changes
	})
}

// settle ends the writes that a list is past, or all if the server went back in time. Readers
// have seen them, so they are reported as if by the watch: the list may show them undone.
func (p *Part[T]) settle(version string) (changes []Change[T]) {
	for key, write := range p.ahead {
		if !write.settledBy(version) && !newer(p.seen, version) {
			continue
		}
		delete(p.ahead, key)
		if held, _ := p.get(key); write.deleting {
			p.put(key, write.watched)
		} else {
			changes = append(changes, between(write.watched, held, true)...)
		}
	}
	return changes
}

// advance takes a bookmark, and drops writes that the watch passed over because
// its selectors do not match them.
func (p *Part[T]) advance(version string) {
	p.update(version, func() []Change[T] {
		for key, write := range p.ahead {
			if !write.deleting && write.settledBy(version) {
				delete(p.ahead, key)
				p.put(key, write.watched)
			}
		}
		return nil
	})
}

// update edits the part under the cache's lock, and then tells the handlers.
func (p *Part[T]) update(version string, edit func() []Change[T]) {
	p.cache.mu.Lock()
	changes := edit()
	p.seen = version
	handlers := p.cache.onChange
	p.cache.mu.Unlock()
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
