package truce

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/internal/fields"
	"pennant.dev/pennant/libs/applier/inventory"
)

const (
	// A repair scores one point, or two if it undoes the same value as the last.
	// So a truce takes three repairs of one value, or five of several.
	trucePoints = 5
	// memory is how long after a repair the next still counts as the same fight.
	// GitOps controllers put their values back every ten minutes or so.
	memory = 15 * time.Minute
	// namelessMemory is the same for a writer with no name, who may be a person.
	namelessMemory = 30 * time.Second
)

// Revert is a change of somebody else's that a repair has undone.
type Revert struct {
	// Truce would leave the field to them.
	Truce    inventory.Truce
	ByPerson bool
	// Value is a digest of their value.
	Value string
}

// Reverts compares the scene's live object with what a repair made of it.
func (s Scene) Reverts(repaired *unstructured.Unstructured) []Revert {
	var reverts []Revert
	var paths []fieldpath.Path
	note := func(path fieldpath.Path, manager string, byPerson bool) {
		within := func(outer fieldpath.Path) bool { return len(outer) <= len(path) && outer.Equals(path[:len(outer)]) }
		if isContent(path) && !slices.ContainsFunc(paths, within) {
			paths = append(paths, path)
			reverts = append(reverts, Revert{Truce: s.truce(path, manager), ByPerson: byPerson, Value: digest(fields.Get(s.Live.Object, path))})
		}
	}
	for _, m := range fields.Managers(s.Live) {
		if m.Manager == s.Manager || m.Subresource == "status" {
			continue
		}
		for path := range fields.Units(m.Set) {
			before, after := fields.Get(s.Live.Object, path), fields.Get(repaired.Object, path)
			if before != nil && (after == nil || !fields.IsElement(path) && !reflect.DeepEqual(before, after)) {
				note(path, m.Manager, m.IsPerson())
			}
		}
	}
	// Nobody owns what was removed. Whoever made the other changes is the suspect.
	var suspect Revert
	if len(reverts) > 0 {
		suspect = reverts[max(0, slices.IndexFunc(reverts, func(r Revert) bool { return r.ByPerson }))]
	}
	ours := func(m fields.Manager) bool { return m.Manager == s.Manager }
	restored := fields.Managers(repaired).Owned(ours).Difference(fields.Managers(s.Live).Owned(ours))
	for path := range fields.Units(restored) {
		if fields.Get(s.Live.Object, path) == nil && fields.Get(repaired.Object, path) != nil {
			note(path, suspect.Truce.Manager, suspect.ByPerson)
		}
	}
	return reverts
}

// isContent leaves out what keeps track of the object, which is never given up.
func isContent(path fieldpath.Path) bool {
	if !fields.Under(path, "metadata") {
		return true
	}
	return len(path) == 3 && path[2].FieldName != nil && !strings.HasPrefix(*path[2].FieldName, api.Group+"/")
}

// Fights is the recent repairs of one object, by field.
type Fights map[string]fight

type fight struct {
	manager, value string
	points         int
	at             time.Time
}

// After returns the fights after one more repair, and the truces that it calls for.
func (f Fights) After(reverts []Revert, now time.Time) (Fights, []inventory.Truce) {
	next := Fights{}
	maps.Copy(next, f)
	maps.DeleteFunc(next, func(_ string, old fight) bool {
		return now.Sub(old.at) > memory || old.manager == "" && now.Sub(old.at) > namelessMemory
	})
	var truces []inventory.Truce
	for _, r := range reverts {
		if r.ByPerson {
			continue
		}
		this := fight{manager: r.Truce.Manager, value: r.Value, points: 1, at: now}
		if last, found := next[r.Truce.Field]; found && last.manager == this.manager {
			if this.points += last.points; last.value == this.value && this.manager != "" {
				this.points++
			}
		}
		if next[r.Truce.Field] = this; this.points >= trucePoints {
			delete(next, r.Truce.Field)
			truces = append(truces, r.Truce)
		}
	}
	return next, truces
}
