package patcher

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/libs/wire"
)

// fields is a JSON object.
type fields = map[string]any

// statusPatch returns the merge patch between two statuses, or nil if they are equal.
func statusPatch(before, after telemetry.Object) ([]byte, []telemetry.Transition, error) {
	old, edited, err := asFields(fields{"status": telemetry.StatusOf(before)}, fields{"status": telemetry.StatusOf(after)})
	changed := difference(old, edited)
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
	old, edited, err := asFields(before, after)
	return difference(old, edited), err
}

// asFields returns two values as the server would read them, or none if they encode alike.
func asFields[V any](before, after V) (old, edited fields, _ error) {
	oldJSON, errOld := json.Marshal(before)
	editedJSON, errEdited := json.Marshal(after)
	if err := errors.Join(errOld, errEdited); err != nil || bytes.Equal(oldJSON, editedJSON) {
		return nil, nil, err
	}
	old, errOld = wire.Object(oldJSON)
	edited, errEdited = wire.Object(editedJSON)
	return old, edited, errors.Join(errOld, errEdited)
}

// difference returns the merge patch, of RFC 7386, that turns old into edited.
func difference(old, edited fields) fields {
	changed := fields{}
	for name := range old {
		if _, kept := edited[name]; !kept {
			changed[name] = nil
		}
	}
	for name, value := range edited {
		was, existed := old[name]
		wasObject, wasOne := was.(fields)
		if object, isOne := value.(fields); wasOne && isOne {
			if inner := difference(wasObject, object); len(inner) > 0 {
				changed[name] = inner
			}
		} else if !existed || !reflect.DeepEqual(was, value) {
			changed[name] = value
		}
	}
	return changed
}

// locked encodes a patch that the server applies only to this version of obj.
func locked(patch fields, obj metav1.Object, metadata fields) ([]byte, error) {
	metadata["uid"], metadata["resourceVersion"] = obj.GetUID(), obj.GetResourceVersion()
	patch["metadata"] = metadata
	return json.Marshal(patch)
}

// transitions lists the conditions whose status or reason differs between two objects.
func transitions(old, edited fields) []telemetry.Transition {
	before := conditionsIn(old)
	var found []telemetry.Transition
	for _, c := range conditionsIn(edited) {
		var was condition
		if i := slices.IndexFunc(before, func(b condition) bool { return b.kind == c.kind }); i >= 0 {
			was = before[i]
		}
		if was != c && c.kind != api.TraceCondition {
			found = append(found, telemetry.Transition{Type: c.kind, OldStatus: was.status, OldReason: was.reason, Status: c.status, Reason: c.reason})
		}
	}
	return found
}

type condition struct{ kind, status, reason string }

// conditionsIn finds none in a status of another shape.
func conditionsIn(obj fields) (found []condition) {
	status, _ := obj["status"].(fields)
	list, _ := status["conditions"].([]any)
	for _, item := range list {
		c, _ := item.(fields)
		text := func(name string) string {
			value, _ := c[name].(string)
			return value
		}
		found = append(found, condition{text("type"), text("status"), text("reason")})
	}
	return found
}
