package informer

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/tools/cache"
)

// narrowAfter is how long a watch outlives its selectors. The reflector takes one that
// ends within a second for a failure.
const narrowAfter = 2 * time.Second

// Selection says which objects a part has.
type Selection[T Object] struct {
	// Labels and Fields are selectors for the server.
	Labels, Fields string
	// Keep, if set, chooses among the objects that the server sends. It sees them trimmed.
	Keep func(T) bool
}

// Part is a share of a cache, with a list and a watch of its own. The other parts stay
// current while it fills.
type Part[T Object] struct {
	cache     *Cache[T]
	objects   cache.Indexer
	onCurrent func()

	selection Selection[T]
	outdated  chan struct{}          // Closed once selection has been replaced.
	seen      string                 // The resourceVersion that the watch has reached.
	ahead     map[string]ownWrite[T] // By key, where objects is newer than the watch.
	err       error
	// counts says that err is also the cache's.
	counts bool
	// attempted is the cache's attempt for which it last listed, or failed to.
	attempted chan struct{}
	endRound  context.CancelCauseFunc
	stop      context.CancelFunc
}

// Add gives the cache a part, which no other may overlap. Until that is [Part.Filled], the
// absence of its objects proves nothing, and the cache's Err does not say so. onCurrent is
// called each time that the part's own Err becomes nil, and must not block.
func (c *Cache[T]) Add(selection Selection[T], onCurrent func()) *Part[T] {
	indexers := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	for name, values := range c.options.Indexes {
		indexers[name] = func(obj any) ([]string, error) { return values(obj.(T)), nil }
	}
	part := &Part[T]{
		cache: c, objects: cache.NewIndexer(cache.MetaNamespaceKeyFunc, indexers), onCurrent: onCurrent,
		selection: selection, outdated: make(chan struct{}), ahead: map[string]ownWrite[T]{},
		err: c.failure(errors.New("not listed yet")),
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.parts.Store(new(append(slices.Clone(*c.parts.Load()), part)))
	if c.start != nil {
		c.start(part)
	}
	return part
}

// Filled reports whether the part has ever been current.
func (p *Part[T]) Filled() bool {
	p.cache.mu.Lock()
	defer p.cache.mu.Unlock()
	return p.counts
}

// Narrow makes a filled part keep some of what it has, with no gap for those objects.
// The handlers do not hear of the others, which were not deleted.
func (p *Part[T]) Narrow(selection Selection[T]) {
	p.cache.mu.Lock()
	defer p.cache.mu.Unlock()
	outdated := p.outdated
	time.AfterFunc(narrowAfter, func() { close(outdated) })
	p.selection, p.outdated = selection, make(chan struct{})
	for _, obj := range typed[T](p.objects.List()) {
		if !p.keeps(obj) {
			var none T
			delete(p.ahead, keyOf(obj))
			p.put(keyOf(obj), none)
		}
	}
}

// Drop takes the part out of its cache. The handlers do not hear of its objects.
func (p *Part[T]) Drop() {
	c := p.cache
	c.changeHealth(func() {
		c.parts.Store(new(slices.DeleteFunc(slices.Clone(*c.parts.Load()), func(part *Part[T]) bool { return part == p })))
		if p.stop != nil {
			p.stop()
		}
		c.noteAttempts()
	})
}

func (p *Part[T]) keeps(obj T) bool { return p.selection.Keep == nil || p.selection.Keep(obj) }
