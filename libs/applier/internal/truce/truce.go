// Package truce decides which fields of an object are left to other controllers:
// at once those that controllers are meant to set, and after a few repairs any
// field that one keeps changing back. A person's edit never earns a truce.
package truce

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"pennant.dev/pennant/libs/applier/internal/fields"
	"pennant.dev/pennant/libs/applier/inventory"
)

// Replicas is the field that autoscalers set.
var Replicas = fieldpath.MakePathOrDie("spec", "replicas")

// Scene is an object as it is about to be written.
type Scene struct {
	Manifest, Live *unstructured.Unstructured
	// Manager is our own field manager.
	Manager string
	// Settled says that this very manifest has been applied before.
	Settled bool
	// Autoscaled reports whether a HorizontalPodAutoscaler has the object as its
	// target. It costs a request, so it is asked only if the answer matters.
	Autoscaled func() bool
}

// Terms are the truces that hold for one write.
type Terms struct {
	// Standing are to be remembered.
	Standing []inventory.Truce
	// Yielded are the fields that keep their live values.
	Yielded []fieldpath.Path
	// Disputed are the truces to report: those over a field that differs from the
	// manifest, and that no controller was expected to set.
	Disputed []inventory.Truce
}

// Settle returns the terms for a write, given the truces made so far.
func (s Scene) Settle(made []inventory.Truce) Terms {
	var terms Terms
	others := slices.DeleteFunc(fields.Managers(s.Live), func(m fields.Manager) bool { return !s.isRival(m) })
	for _, t := range slices.Concat(made, s.expected(others, made)) {
		path := pathOf(t)
		if len(path) == 0 {
			continue
		}
		wanted, live := fields.Get(s.Manifest.Object, path), fields.Get(s.Live.Object, path)
		differs := !reflect.DeepEqual(wanted, live)
		theirs := slices.ContainsFunc(others, func(m fields.Manager) bool { return m.Set.Has(path) })
		if path.Equals(Replicas) && theirs && differs && wanted != nil {
			if s.Autoscaled() {
				t.Autoscaled, t.Expected, t.Wanted = true, true, s.wanted(path)
			} else if t.Autoscaled {
				continue
			}
		}
		if t.Wanted != s.wanted(path) || isSecret(s.Manifest) && !s.Settled {
			continue
		}
		terms.Standing = append(terms.Standing, t)
		if theirs || live == nil && !t.Expected {
			terms.Yielded = append(terms.Yielded, path)
			if differs && !t.Expected {
				terms.Disputed = append(terms.Disputed, t)
			}
		}
	}
	if by, expanded := s.expander(); expanded {
		t := s.truce(storage, by)
		t.Expanded = true
		terms.Yielded, terms.Disputed = append(terms.Yielded, storage), append(terms.Disputed, t)
	}
	return terms
}

var storage = fieldpath.MakePathOrDie("spec", "resources", "requests", "storage")

// expander returns who has made a claim larger than its manifest. It cannot shrink again, so
// that stands even if it was a person.
func (s Scene) expander() (manager string, expanded bool) {
	if s.Manifest.GetAPIVersion() != "v1" || s.Manifest.GetKind() != "PersistentVolumeClaim" {
		return "", false
	}
	wanted, err := resource.ParseQuantity(fmt.Sprint(fields.Get(s.Manifest.Object, storage)))
	live, _ := resource.ParseQuantity(fmt.Sprint(fields.Get(s.Live.Object, storage)))
	managers := fields.Managers(s.Live)
	// One that we never wrote is somebody else's, and was not expanded from our size.
	if err != nil || live.Cmp(wanted) <= 0 || !slices.ContainsFunc(managers, func(m fields.Manager) bool { return m.Manager == s.Manager }) {
		return "", false
	}
	for _, m := range managers {
		if m.Manager != s.Manager && m.Set.Has(storage) {
			return m.Manager, true
		}
	}
	return "", false
}

// isRival reports whether a manager can be a party to a truce.
func (s Scene) isRival(m fields.Manager) bool {
	return m.Manager != s.Manager && m.Subresource != "status" && !m.IsPerson()
}

// expected returns the truces that need no fight, and are not made yet.
func (s Scene) expected(others fields.List, made []inventory.Truce) []inventory.Truce {
	var found []inventory.Truce
	for _, m := range others {
		if !m.IsController() {
			continue
		}
		for path := range fields.Units(m.Set) {
			if slices.ContainsFunc(slices.Concat(made, found), func(t inventory.Truce) bool { return t.Field == path.String() }) {
				continue
			}
			if m.Subresource == "scale" || fields.Under(path[len(path)-1:], "caBundle") || path.Equals(Replicas) && s.Autoscaled() {
				t := s.truce(path, m.Manager)
				t.Expected = true
				found = append(found, t)
			}
		}
	}
	return found
}

func (s Scene) truce(path fieldpath.Path, manager string) inventory.Truce {
	t := inventory.Truce{Field: path.String(), Manager: manager, Wanted: s.wanted(path)}
	for _, step := range path {
		encoded, _ := fieldpath.SerializePathElement(step) // It was parsed from the same form.
		t.Path = append(t.Path, encoded)
	}
	return t
}

// wanted is empty for a Secret, as a digest of a short password gives it away.
// Any change of a Secret's manifest ends its truces.
func (s Scene) wanted(path fieldpath.Path) string {
	if isSecret(s.Manifest) {
		return ""
	}
	return digest(fields.Get(s.Manifest.Object, path))
}

func isSecret(object *unstructured.Unstructured) bool {
	return object.GetAPIVersion() == "v1" && object.GetKind() == "Secret"
}

func digest(value any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(value) // Decoded JSON always encodes.
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// pathOf returns nil for a path that was damaged where it was stored.
func pathOf(t inventory.Truce) fieldpath.Path {
	var path fieldpath.Path
	for _, encoded := range t.Path {
		step, err := fieldpath.DeserializePathElement(encoded)
		if err != nil {
			return nil
		}
		path = append(path, step)
	}
	return path
}
