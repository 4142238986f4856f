package objectwatch

import (
	"bytes"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"pennant.dev/pennant/libs/wire"
)

// State is what is known of one object. The zero State is an absent object.
type State struct {
	// Err is why the object could not be read. The other fields are then unset.
	Err error
	// Exists is true for a terminating object too.
	Exists          bool
	UID             types.UID
	ResourceVersion string

	// JSON takes a tenth of the memory of the maps that it decodes to.
	kept []byte
	// final is what was kept of an absent object, if the watch saw it go.
	final []byte
}

// Content returns a private copy of the object's kept fields.
func (s State) Content() (map[string]any, error) { return decode(s.kept) }

// Final is Content as it was when the object was deleted. It is empty for an
// object that exists, or that the watch did not see go.
func (s State) Final() (map[string]any, error) { return decode(s.final) }

func decode(kept []byte) (map[string]any, error) {
	if len(kept) == 0 {
		return map[string]any{}, nil
	}
	content, err := wire.Object(kept)
	if err != nil {
		return nil, fmt.Errorf("decoding the cached object: %w", err)
	}
	return content, nil
}

// stateOf trims an unstructured or metadata-only object to fields.
func stateOf(object metav1.Object, fields Fields) State {
	state := State{Exists: true, UID: object.GetUID(), ResourceVersion: object.GetResourceVersion()}
	if len(fields) == 0 {
		return state
	}
	content, err := contentOf(object)
	if err == nil {
		state.kept, err = json.Marshal(fields.Select(content))
	}
	if err != nil {
		return State{Err: fmt.Errorf("trimming %s: %w", object.GetName(), err)}
	}
	return state
}

func contentOf(object metav1.Object) (map[string]any, error) {
	if u, ok := object.(*unstructured.Unstructured); ok {
		return u.Object, nil
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(object)
}

// Equal reports whether an owner would see no difference. Errors count by
// their reason, because their text may hold a port number or a time.
func (s State) Equal(other State) bool {
	if s.Err != nil || other.Err != nil {
		return s.Err != nil && other.Err != nil && apierrors.ReasonForError(s.Err) == apierrors.ReasonForError(other.Err)
	}
	return s.Exists == other.Exists && s.UID == other.UID && bytes.Equal(s.kept, other.kept) && bytes.Equal(s.final, other.final)
}

// order compares two states by age, if their server's versions allow that.
func order(a, b State) (cmp int, ok bool) {
	cmp, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return cmp, err == nil
}
