package hub

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/shard"
)

// ErrNameTaken is the refusal to put a work in the place of somebody else's.
var ErrNameTaken = errors.New("a work of that name exists, and is not this add-on's")

// Refused tells the failed writes that users should hear of from the routine ones.
func Refused(err error) bool {
	var answer apierrors.APIStatus
	switch {
	case errors.Is(err, ErrNameTaken):
		return true
	case errors.Is(err, shard.ErrNotOwner), !errors.As(err, &answer), apierrors.IsConflict(err), apierrors.IsTooManyRequests(err):
		return false
	case apierrors.IsNotFound(err):
		details := answer.Status().Details
		return details != nil && details.Kind == "namespaces"
	}
	return true
}

// ConfirmAbsent takes the outcome of a live read of an object that a cache lacks.
func ConfirmAbsent(object string, err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("reading %s: %w", object, err)
	}
	return Behind(object)
}

// Behind is a conflict, which the queue retries without complaint.
func Behind(object string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Reason: metav1.StatusReasonConflict, Message: "the cache has yet to catch up on " + object,
	}}
}
