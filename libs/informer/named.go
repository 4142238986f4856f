package informer

import (
	"sync"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
)

// Named is a cache of the objects that bear some names, in every namespace. It suits a
// controller whose key is such a name, since a replica then gets only what it asks for.
type Named[T Object] struct {
	*Cache[T]
	onCurrent func(name string)

	mu       sync.Mutex
	followed map[string]*Part[T]
}

// NewNamed returns a cache that follows no name yet. It calls onCurrent each time
// that [Named.Follow] becomes true for one, and that must not block.
func NewNamed[T Object, L runtime.Object](client Client[L], options Options[T], onCurrent func(name string)) *Named[T] {
	return &Named[T]{Cache: NewEmpty(client, options), onCurrent: onCurrent, followed: map[string]*Part[T]{}}
}

// Follow makes the cache get the objects of a name, and reports whether they are current.
func (n *Named[T]) Follow(name string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.followed[name] == nil {
		selection := Selection[T]{
			Fields: fields.OneTermEqualSelector("metadata.name", name).String(),
			Keep:   func(obj T) bool { return obj.GetName() == name },
		}
		n.followed[name] = n.Add(selection, func() { n.onCurrent(name) })
	}
	return n.followed[name].Err() == nil
}

// Forget drops the objects of a name.
func (n *Named[T]) Forget(name string) {
	n.mu.Lock()
	part := n.followed[name]
	delete(n.followed, name)
	n.mu.Unlock()
	if part != nil {
		part.Drop()
	}
}
