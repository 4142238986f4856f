package chaos_test

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

var patience = flag.Duration("patience", 2*harness.Timeout, "how long the fleet may take to recover")

func await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, *patience)
	defer cancel()
	return devfleet.Until(ctx, func(ctx context.Context) error {
		err := check(ctx)
		if err != nil {
			time.Sleep(50 * time.Millisecond) // Many seeds wait at once.
		}
		return err
	})
}

// user changes objects on a server that may be restarting, and so tries again.
type user struct {
	*harness.Server
	stage *stage
	// restarting is held while the server restarts.
	restarting sync.Mutex
}

func (u *user) put(ctx context.Context, manifests ...fixtures.Manifest) error {
	for _, manifest := range manifests {
		if err := await(ctx, func(ctx context.Context) error { return u.Client.Apply(ctx, manifest.Unstructured()) }); err != nil {
			return err
		}
	}
	return nil
}

func (u *user) patch(ctx context.Context, object ref.Object, patch string) error {
	return await(ctx, func(ctx context.Context) error { return u.Client.Patch(ctx, object, patch) })
}

func (u *user) delete(ctx context.Context, object ref.Object) error {
	_, err := u.deleteOnce(ctx, object, metav1.DeletePropagationBackground)
	return err
}

// deleteOnce never deletes the object's successor, however often it has to try.
func (u *user) deleteOnce(ctx context.Context, object ref.Object, propagation metav1.DeletionPropagation) (uid types.UID, _ error) {
	err := await(ctx, func(ctx context.Context) error {
		resource, err := u.Resource(object)
		if err == nil && uid == "" {
			uid, err = u.uidOf(ctx, object)
		}
		if err != nil || uid == "" {
			return err
		}
		err = resource.Delete(ctx, object.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: &propagation})
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return nil
		}
		return err
	})
	return uid, err
}

// uidOf returns "" for an object that does not exist.
func (u *user) uidOf(ctx context.Context, object ref.Object) (types.UID, error) {
	found, err := u.Get(ctx, object)
	if apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return found.GetUID(), nil
}

// recreate deletes an object and applies its successor, or without one leaves that
// to the services. It returns once the witness has seen as much, since the model
// cannot tell the state before from the state after.
func (u *user) recreate(ctx context.Context, object ref.Object, successor ...fixtures.Manifest) error {
	old, err := u.deleteOnce(ctx, object, metav1.DeletePropagationBackground)
	if err != nil {
		return err
	}
	err = u.stage.await(ctx, func(ctx context.Context) error {
		uid, err := u.uidOf(ctx, object)
		if err == nil && uid == old {
			err = fmt.Errorf("%s is held by a finalizer", object)
		}
		return err
	})
	if err == nil {
		err = u.put(ctx, successor...)
	}
	if err != nil {
		return err
	}
	return await(ctx, func(context.Context) error {
		name := key(object.Kind, object.Namespace, object.Name)
		all, _ := u.stage.witness.look(siteInName.FindString(name))
		if seen := all[name]; seen != nil && seen.GetUID() == old {
			return fmt.Errorf("the witness has not seen %s go", object)
		}
		return nil
	})
}

// reissue revokes all tokens of a ServiceAccount, and returns a new one.
func (u *user) reissue(ctx context.Context, namespace, name string) (access devfleet.Access, err error) {
	account := fixtures.MakeObject("v1", "ServiceAccount", namespace, name)
	if err := u.recreate(ctx, harness.Ref(account), account); err != nil {
		return access, err
	}
	err = await(ctx, func(ctx context.Context) (err error) {
		access, err = u.AccessAs(ctx, namespace, name)
		return err
	})
	return access, err
}
