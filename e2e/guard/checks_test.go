package guard_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// check returns nil if something holds now. Unlike the harness's waits, it may
// be used beside the test's own goroutine.
type check = func() error

func job(namespace, name string) ref.Object { return ref.To("batch/v1", "Job", namespace, name) }

func all(checks ...check) check {
	return func() error {
		for _, c := range checks {
			if err := c(); err != nil {
				return err
			}
		}
		return nil
	}
}

// await waits until all checks hold, and gives up at once if harm is done.
func (s *stage) await(checks ...check) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), harness.Timeout)
	defer cancel()
	return devfleet.Until(ctx, func(context.Context) error {
		if s.witness != nil && s.witness.harm() != nil {
			cancel()
			return s.witness.harm()
		}
		err := all(checks...)()
		if err != nil {
			time.Sleep(100 * time.Millisecond) // All flows wait at once.
		}
		return err
	})
}

// must is await for the test's own goroutine.
func (s *stage) must(checks ...check) {
	s.t.Helper()
	harness.Check(s.t, s.await(checks...))
}

// put applies an object, and waits until the checks hold.
func (s *stage) put(server *harness.Server, object fixtures.Manifest, checks ...check) error {
	if err := server.Client.Apply(s.t.Context(), object.Unstructured()); err != nil {
		return err
	}
	return s.await(checks...)
}

// delete deletes an object, and waits until it is gone and the checks hold.
func (s *stage) delete(server *harness.Server, object ref.Object, checks ...check) error {
	if err := server.Client.Delete(s.t.Context(), object); err != nil {
		return err
	}
	return s.await(append(checks, s.gone(server, object))...)
}

func (s *stage) condition(server *harness.Server, object ref.Object, kind string, status metav1.ConditionStatus, reason string) check {
	return func() error {
		_, err := server.CheckCondition(s.t.Context(), object, kind, status, reason)
		return err
	}
}

// working holds for an add-on on edge that is available in its latest version.
func (s *stage) working(name string) check {
	addon := ref.Addon(edge, name)
	return all(s.condition(s.hub, addon, "Available", "True", ""), s.condition(s.hub, addon, "Progressing", "False", "Completed"))
}

func (s *stage) field(server *harness.Server, object ref.Object, want string, path ...string) check {
	return func() error {
		found, err := server.Get(s.t.Context(), object)
		if err != nil {
			return err
		}
		value, _, _ := unstructured.NestedFieldNoCopy(found.Object, path...)
		return equal(fmt.Sprint(path, " of ", object), want, fmt.Sprint(value))
	}
}

// edition holds if a ConfigMap on the managed server has that edition.
func (s *stage) edition(namespace, name, want string) check {
	return s.field(s.managed, ref.ConfigMap(namespace, name), want, "data", "edition")
}

func (s *stage) exists(server *harness.Server, object ref.Object) check {
	return s.field(server, object, object.Name, "metadata", "name")
}

func (s *stage) gone(server *harness.Server, objects ...ref.Object) check {
	return func() (err error) {
		for _, object := range objects {
			err = errors.Join(err, server.CheckGone(s.t.Context(), object))
		}
		return err
	}
}
