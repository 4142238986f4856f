package devfleet

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"pennant.dev/pennant/devfleet/ref"
)

// CheckCondition returns an object's condition, or an error that says what
// stands in its place. An empty reason matches any.
func (c *Client) CheckCondition(ctx context.Context, object ref.Object, conditionType string, status metav1.ConditionStatus, reason string) (metav1.Condition, error) {
	found, err := c.Get(ctx, object)
	if err != nil {
		return metav1.Condition{}, err
	}
	conditions, err := Conditions(found)
	if err != nil {
		return metav1.Condition{}, err
	}
	got := meta.FindStatusCondition(conditions, conditionType)
	if got == nil {
		return metav1.Condition{}, fmt.Errorf("%s has no %s condition", object, conditionType)
	}
	if got.Status != status || reason != "" && got.Reason != reason {
		return *got, fmt.Errorf("%s has %s=%s %s (%q), want %s %s", object, got.Type, got.Status, got.Reason, got.Message, status, reason)
	}
	return *got, nil
}

// CheckGone returns nil if an object does not exist.
func (c *Client) CheckGone(ctx context.Context, object ref.Object) error {
	found, err := c.Get(ctx, object)
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case found.GetDeletionTimestamp() != nil:
		return fmt.Errorf("%s is held by finalizers %v", object, found.GetFinalizers())
	}
	return fmt.Errorf("%s still exists", object)
}

// Conditions returns an object's status.conditions.
func Conditions(object *unstructured.Unstructured) ([]metav1.Condition, error) {
	var shape struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &shape); err != nil {
		return nil, fmt.Errorf("reading the conditions of %s: %w", RefTo(object), err)
	}
	return shape.Status.Conditions, nil
}
