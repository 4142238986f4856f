// Package inventory holds what the applier must remember across restarts: which
// objects an owner has on the cluster, which Jobs have run, and which fields are
// left to other controllers. The owner decides where it is stored.
package inventory

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/applier/manifest"
)

// Entry is one object. It is listed before it is created, so that no crash can
// leave an object unlisted.
type Entry struct {
	manifest.ID `json:",inline"`
	Version     string `json:"version"`
	// UID is empty until the object is known to exist and to be the owner's.
	UID  types.UID `json:"uid,omitempty"`
	Memo `json:",inline"`
}

// Memo is what the object itself cannot tell.
type Memo struct {
	Run    Run     `json:"run,omitzero"`
	Truces []Truce `json:"truces,omitempty"`
}

// IsEmpty reports whether there is nothing to remember.
func (m Memo) IsEmpty() bool { return m.Run == Run{} && len(m.Truces) == 0 }

// Run is the last run of a Job.
type Run struct {
	// Version identifies the manifest that ran.
	Version string `json:"version"`
	End     End    `json:"end,omitempty"`
}

// End is how a run ended. It is empty while the Job runs, and if nobody saw.
type End string

// The ways in which a run ends.
const (
	Succeeded End = "Succeeded"
	Failed    End = "Failed"
	// Interrupted means that the Job was deleted before it had finished.
	Interrupted End = "Interrupted"
)

// Truce leaves one field to another controller.
type Truce struct {
	// Field is the field as people write it, and Path as managedFields does.
	Field string   `json:"field"`
	Path  []string `json:"path"`
	// Manager is the controller's field manager. It is empty for one that only
	// removes the field, which leaves no name behind.
	Manager string `json:"manager,omitempty"`
	// Wanted is a digest of the manifest's value. A new value ends the truce.
	Wanted string `json:"wanted,omitempty"`
	// Expected is true of a field that controllers are meant to set, such as a CA bundle.
	Expected bool `json:"expected,omitempty"`
	// Autoscaled is true of a truce that ends with its HorizontalPodAutoscaler.
	Autoscaled bool `json:"autoscaled,omitempty"`
	// Expanded is true of a claim's size. That truce shows in the object, and is never stored.
	Expanded bool `json:"-"`
}

// Deed says what the manager did to earn the truce.
func (t Truce) Deed() string {
	if t.Expanded {
		return "expanded the claim"
	}
	return "kept changing it back"
}

// For returns the entry of a manifest whose object is not known to exist.
func For(m *manifest.Manifest) Entry { return Entry{ID: m.ID(), Version: m.Meta.Version} }

// GroupVersionResource returns the resource in the version that was applied.
func (e Entry) GroupVersionResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: e.Group, Version: e.Version, Resource: e.Resource}
}

// Index holds entries by object.
type Index map[manifest.ID]Entry

// IndexOf indexes entries.
func IndexOf(entries []Entry) Index {
	index := make(Index, len(entries))
	for _, entry := range entries {
		index[entry.ID] = entry
	}
	return index
}

// Sorted returns the entries in the order in which they are stored.
func (i Index) Sorted() []Entry {
	return slices.SortedFunc(maps.Values(i), func(a, b Entry) int {
		return cmp.Or(
			cmp.Compare(a.Group, b.Group), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
		)
	})
}

// Leftovers returns the entries that no manifest names, or may be meant to.
func Leftovers(entries []Entry, manifests []*manifest.Manifest) []Entry {
	byName := map[string][]*manifest.Manifest{}
	for _, m := range manifests {
		byName[m.Meta.Name] = append(byName[m.Meta.Name], m)
	}
	var leftovers []Entry
	for _, entry := range entries {
		names := func(m *manifest.Manifest) bool { return m.MayName(entry.ID) }
		if !slices.ContainsFunc(byName[entry.Name], names) && !slices.ContainsFunc(byName[""], names) {
			leftovers = append(leftovers, entry)
		}
	}
	return leftovers
}
