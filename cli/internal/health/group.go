// Package health gathers what many clusters have in common, so that it is told once.
package health

import (
	"cmp"
	"slices"
)

// Group gathers items that have the same key, with the largest group first, so
// that one fault on a thousand clusters is told once.
func Group[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		i, known := index[key(item)]
		if !known {
			i, index[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	slices.SortStableFunc(groups, func(a, b []T) int { return cmp.Compare(len(b), len(a)) })
	return groups
}
