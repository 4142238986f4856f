package object

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"pennant.dev/pennant/libs/applier/internal/ownership"
	"pennant.dev/pennant/libs/applier/manifest"
)

// ErrJobRunning says that a Job is not deleted in the middle of its work.
var ErrJobRunning = errors.New("the Job is still running")

// Stake is an owner's part in an object, which is to end.
type Stake struct {
	Client dynamic.ResourceInterface
	Name   string
	Owner  ownership.Owner
	// UID is empty if the object was listed just before it was created.
	UID types.UID
	// Keep says that the object must stay.
	Keep bool
	// SpareRunning says that a Job may finish first.
	SpareRunning bool
	// Only, if set, must approve of the object, or nothing is done.
	Only func(*unstructured.Unstructured) bool
	// Dependent names what stays and cannot do without the object, which then stays too.
	Dependent func(context.Context, *unstructured.Unstructured) (manifest.ID, error)
}

// Removed is what Remove did.
type Removed struct {
	// Done is false while the object must stay on the inventory.
	Done bool
	// Changed is the object if it was changed just now, and Verb says how.
	Changed *unstructured.Unstructured
	Verb    string
	// Terminating is the object if it is deleted and has yet to go.
	Terminating *unstructured.Unstructured
	// LeftFor is the dependent for whose sake it was not deleted, if any.
	LeftFor manifest.ID
}

// Remove deletes an object that has no other owner, and otherwise lets go of it.
func Remove(ctx context.Context, s Stake) (Removed, error) {
	var result Removed
	for attempt := 1; ; attempt++ {
		live, err := get(ctx, s.Client, s.Name)
		if s.UID == "" && apierrors.IsForbidden(err) {
			// We could not create it either. If we did, the garbage collector has its owner.
			return Removed{Done: true}, nil
		} else if err != nil {
			return result, err
		}
		parting := ownership.Forget
		if live != nil {
			parting = s.Owner.Part(live, s.UID, s.Keep)
		}
		var dependent manifest.ID
		if parting == ownership.Delete && live.GetDeletionTimestamp() == nil {
			if dependent, err = s.Dependent(ctx, live); err != nil {
				return result, err
			} else if dependent.Name != "" {
				parting = ownership.Leave
			}
		}
		switch {
		case parting == ownership.Forget:
			result.Done = true
			return result, nil
		case s.Only != nil && !s.Only(live):
			return result, nil
		case pendingRun(live) != "":
			_, err = endPendingRun(ctx, s.Client, live)
		case parting != ownership.Delete:
			if live, err = mark(ctx, s.Client, live, s.Owner.Without(ownership.Of(live), parting == ownership.Leave)); err == nil {
				return Removed{Done: true, Changed: live, Verb: "disown", LeftFor: dependent}, nil
			}
		case live.GetDeletionTimestamp() != nil:
			result.Terminating = live
			return result, nil
		case Paused(live):
			return result, ErrPaused
		case s.SpareRunning && isRunningJob(live):
			return result, ErrJobRunning
		default:
			if err = remove(ctx, s.Client, live, metav1.DeletePropagationBackground); err == nil {
				result.Changed, result.Verb = live, "delete" // The next read tells whether it went at once.
			}
		}
		if attempt == attempts || err != nil && !overtaken(err) && !apierrors.IsNotFound(err) {
			return result, err
		}
	}
}
