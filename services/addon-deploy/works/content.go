package works

import (
	"encoding/hex"
	"maps"

	"pennant.dev/pennant/libs/api"
)

// Content is a digest of all in a work that a [Plan] compares with a bundle. While
// it stays the same, a work that matched a bundle still does.
func (w *Work) Content() string {
	annotations := maps.Clone(w.Annotations)
	delete(annotations, api.TraceparentAnnotation)
	parts := []any{w.UID, w.Labels, annotations, w.OwnerReferences, w.DeletionTimestamp != nil, w.options[:]}
	for _, object := range w.Objects {
		parts = append(parts, object.digest[:], object.Identifier)
	}
	sum := digestOf(parts)
	return hex.EncodeToString(sum[:])
}
