package shard

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/informer"
)

// Divide returns a cache that has only the objects of this replica's buckets. keyOf gives
// the shard key that a trimmed object belongs to. A replica owns no key before all such
// caches have its objects, so a controller may trust an absence as in any other cache,
// but for a [Stray]. Call it before the member is run.
func Divide[T informer.Object, L runtime.Object](m *Member, client informer.Client[L], options informer.Options[T], keyOf func(T) string) *informer.Cache[T] {
	d := &divided[T]{cache: informer.NewEmpty(client, options), options: options, keyOf: keyOf, onFilled: m.reconsider, parts: map[*informer.Part[T]]buckets{}}
	m.caches, m.standing.divides = append(m.caches, d), true
	m.state.Store(&state{view: View{Self: m.id, Share: &Share{}}})
	return d.cache
}

// dividedCache is a divided cache of any type. The member's lock guards it.
type dividedCache interface {
	// fit makes it have exactly these buckets, now or once they are listed.
	fit(buckets)
	filled() buckets
	// err says why it lacks some of them.
	err() error
}

type divided[T informer.Object] struct {
	cache    *informer.Cache[T]
	options  informer.Options[T]
	keyOf    func(T) string
	onFilled func()
	parts    map[*informer.Part[T]]buckets
}

func (d *divided[T]) fit(wanted buckets) {
	missing := wanted
	for part, has := range d.parts {
		kept := has.and(wanted)
		switch {
		case kept == has:
		case kept != noBuckets && part.Filled():
			part.Narrow(d.selection(kept))
			d.parts[part] = kept
		default:
			part.Drop()
			delete(d.parts, part)
			continue
		}
		missing = missing.without(kept)
	}
	if missing != noBuckets {
		d.parts[d.cache.Add(d.selection(missing), d.onFilled)] = missing
	}
}

// selection asks for all that is not in another bucket, so as to get what has no label too.
func (d *divided[T]) selection(set buckets) informer.Selection[T] {
	var others []string
	for b := range set.complement().each() {
		others = append(others, b.String())
	}
	terms := []string{d.options.LabelSelector}
	if len(others) > 0 {
		terms = append(terms, api.BucketLabel+" notin ("+strings.Join(others, ",")+")")
	}
	return informer.Selection[T]{
		Labels: strings.Join(slices.DeleteFunc(terms, func(term string) bool { return term == "" }), ","),
		Fields: d.options.FieldSelector,
		Keep:   func(obj T) bool { return set.has(placeOf(obj, d.keyOf(obj))) },
	}
}

func (d *divided[T]) filled() (all buckets) {
	for part, has := range d.parts {
		if part.Filled() {
			all = all.or(has)
		}
	}
	return all
}

func (d *divided[T]) err() (err error) {
	for part := range d.parts {
		if !part.Filled() {
			err = errors.Join(err, part.Err())
		}
	}
	return err
}
