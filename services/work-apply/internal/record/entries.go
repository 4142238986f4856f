package record

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/work-apply/internal/manifest"
)

// Entry is one recorded object. Its UID is empty from just before the object is
// created until just after, so that no crash can leave an object unrecorded.
type Entry = workv1.AppliedManifestResourceMeta

// Entries is a record's objects, each in one version.
type Entries map[workv1.ResourceIdentifier]Entry

// Listed returns the objects in the record's status or, while that has none,
// those that the record was created for.
func Listed(record *Record) []Entry {
	if listed := record.Status.AppliedResources; len(listed) > 0 {
		return listed
	}
	s, _ := stampOf(record)
	return s.First
}

// EntriesOf returns a copy of the record's entries.
func EntriesOf(record *Record) Entries {
	entries := Entries{}
	for _, entry := range Listed(record) {
		entries[entry.ResourceIdentifier] = entry
	}
	return entries
}

// Store puts the entries in the record's status, unless it lists them already.
func (e Entries) Store(record *Record) {
	if !maps.Equal(e, EntriesOf(record)) {
		record.Status.AppliedResources = e.sorted()
	}
}

// Set records a manifest's object.
func (e Entries) Set(m *manifest.Manifest, uid types.UID) {
	e[m.ID()] = Entry{ResourceIdentifier: m.ID(), Version: m.Meta.Version, UID: string(uid)}
}

func (e Entries) sorted() []Entry {
	return slices.SortedFunc(maps.Values(e), func(a, b Entry) int {
		return cmp.Or(
			cmp.Compare(a.Group, b.Group), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
		)
	})
}

// Leftovers returns the recorded objects that no manifest names: those that an
// edit of the work removed, and those kept on doubt.
func Leftovers(record *Record, manifests []*manifest.Manifest) (prunable, kept []Entry) {
	s, _ := stampOf(record)
	byName := map[string][]*manifest.Manifest{}
	for _, m := range manifests {
		byName[m.Meta.Name] = append(byName[m.Meta.Name], m)
	}
	for _, entry := range Listed(record) {
		names := func(m *manifest.Manifest) bool { return m.MayName(entry.ResourceIdentifier) }
		switch {
		case slices.ContainsFunc(byName[entry.Name], names), slices.ContainsFunc(byName[""], names):
		case slices.Contains(s.Kept, manifest.Describe(entry.ResourceIdentifier)):
			kept = append(kept, entry)
		default:
			prunable = append(prunable, entry)
		}
	}
	return prunable, kept
}
