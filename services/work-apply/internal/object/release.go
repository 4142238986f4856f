package object

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Claim is a record's hold on an object, which is to end.
type Claim struct {
	Client dynamic.ResourceInterface
	Name   string
	Record metav1.OwnerReference
	// UID is empty if the object was recorded just before it was created.
	UID types.UID
	// Orphan says that the object must stay.
	Orphan bool
}

// Released is what Release did.
type Released struct {
	// Done is false while the object must stay on record.
	Done bool
	// Changed is the object if it was changed just now, and Verb says how.
	Changed *unstructured.Unstructured
	Verb    string
}

type step int

const (
	forget step = iota
	disown
	destroy
	awaitDeletion
	awaitResume
)

func (c Claim) next(live *unstructured.Unstructured) step {
	switch {
	case live == nil || Ownership{Record: c.Record}.holdsIn(live.GetOwnerReferences()):
		return forget
	// A copy keeps the owner of its original, and the garbage collector would follow that.
	case c.Orphan || len(recordOwners(live)) > 1 || c.UID != "" && c.UID != live.GetUID():
		return disown
	case live.GetDeletionTimestamp() != nil:
		return awaitDeletion
	case Paused(live):
		return awaitResume
	default:
		return destroy
	}
}

// Release deletes an object that only this record owns, and otherwise lets go of it.
func Release(ctx context.Context, c Claim) (Released, error) {
	var result Released
	for attempt := 1; ; attempt++ {
		live, err := get(ctx, c.Client, c.Name)
		if c.UID == "" && apierrors.IsForbidden(err) {
			// We could not create it either. If we did, the garbage collector has its owner.
			return Released{Done: true}, nil
		} else if err != nil {
			return result, err
		}
		next := c.next(live)
		switch next {
		case forget, awaitDeletion:
			result.Done = next == forget
			return result, nil
		case awaitResume:
			return result, ErrPaused
		case disown:
			if live, err = (Ownership{Record: c.Record}).patch(ctx, c.Client, live); err == nil {
				return Released{Done: true, Changed: live, Verb: "disown"}, nil
			}
		case destroy:
			if err = remove(ctx, c.Client, live); err == nil {
				result.Changed, result.Verb = live, "delete" // The next read tells whether it went at once.
			}
		}
		if attempt == attempts || err != nil && !overtaken(err) && !apierrors.IsNotFound(err) {
			return result, err
		}
	}
}
