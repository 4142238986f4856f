package patcher

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/telemetry"
)

// fields is one level of a JSON object.
type fields map[string]json.RawMessage

// statusPatch returns the merge patch between two statuses, or nil if they are equal.
func statusPatch(before, after telemetry.Object) ([]byte, []telemetry.Transition, error) {
	old, errOld := json.Marshal(map[string]any{"status": telemetry.StatusOf(before)})
	edited, errEdited := json.Marshal(map[string]any{"status": telemetry.StatusOf(after)})
	if err := errors.Join(errOld, errEdited); err != nil {
		return nil, nil, err
	}
	changed, err := difference(old, edited)
	if err != nil || len(changed) == 0 {
		return nil, nil, err
	}
	patch, err := locked(changed, before, fields{})
	return patch, transitions(old, edited), err
}

// objectPatch returns the merge patch between two objects, leaving out their
// status, or nil if they are equal. If the spec changes, carry may add to after's
// metadata.
func objectPatch(before, after telemetry.Object, carry func(telemetry.Object)) ([]byte, error) {
	changed, err := differenceOf(before, after)
	if err != nil {
		return nil, err
	}
	delete(changed, "status")
	if len(changed) == 0 {
		return nil, nil
	}
	if _, ok := changed["spec"]; ok {
		carry(after)
	}
	metadata, err := differenceOf(metadataOf(before), metadataOf(after))
	if err != nil {
		return nil, err
	}
	return locked(changed, before, metadata)
}

// metadata is what an edit may change. Its maps are never null, so that removing
// the last label that we can see does not remove those that the cache trimmed.
type metadata struct {
	Labels          map[string]string       `json:"labels"`
	Annotations     map[string]string       `json:"annotations"`
	Finalizers      []string                `json:"finalizers,omitempty"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

func metadataOf(obj metav1.Object) metadata {
	m := metadata{map[string]string{}, map[string]string{}, obj.GetFinalizers(), obj.GetOwnerReferences()}
	maps.Copy(m.Labels, obj.GetLabels())
	maps.Copy(m.Annotations, obj.GetAnnotations())
	return m
}

func differenceOf[V any](before, after V) (fields, error) {
	old, errOld := json.Marshal(before)
	edited, errEdited := json.Marshal(after)
	if err := errors.Join(errOld, errEdited); err != nil {
		return nil, err
	}
	return difference(old, edited)
}

func difference(old, edited []byte) (fields, error) {
	changed := fields{}
	if bytes.Equal(old, edited) {
		return changed, nil
	}
	patch, err := jsonpatch.CreateMergePatch(old, edited)
	if err != nil {
		return nil, err
	}
	return changed, json.Unmarshal(patch, &changed)
}

// locked encodes a patch that the server applies only to this version of obj.
func locked(patch fields, obj metav1.Object, metadata fields) ([]byte, error) {
	var errs [3]error
	metadata["uid"], errs[0] = json.Marshal(obj.GetUID())
	metadata["resourceVersion"], errs[1] = json.Marshal(obj.GetResourceVersion())
	patch["metadata"], errs[2] = json.Marshal(metadata)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return json.Marshal(patch)
}

// transitions lists the conditions whose status or reason differs between two
// encoded objects.
func transitions(old, edited []byte) []telemetry.Transition {
	type condition struct{ Type, Status, Reason string }
	conditionsIn := func(encoded []byte) []condition {
		var obj struct {
			Status struct{ Conditions []condition }
		}
		_ = json.Unmarshal(encoded, &obj) // A status of another shape has no transitions.
		return obj.Status.Conditions
	}
	before := conditionsIn(old)
	var found []telemetry.Transition
	for _, c := range conditionsIn(edited) {
		var was condition
		if i := slices.IndexFunc(before, func(b condition) bool { return b.Type == c.Type }); i >= 0 {
			was = before[i]
		}
		if was != c {
			found = append(found, telemetry.Transition{Type: c.Type, OldStatus: was.Status, OldReason: was.Reason, Status: c.Status, Reason: c.Reason})
		}
	}
	return found
}
