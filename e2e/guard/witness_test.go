package guard_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// What the witness notes of an object.
const (
	created = "was created"
	deleted = "was deleted"
	// disturbed means new pods for a workload, and new data for a Secret.
	disturbed = "was disturbed"
)

// witness watches what users would notice, with none of the services' code.
// Whatever it sees that the test did not expect is harm.
type witness struct {
	mu         sync.Mutex
	expected   map[string]int
	unexpected []string
}

func newWitness(t *testing.T, hub, managed *harness.Server) *witness {
	w := &witness{expected: map[string]int{}}
	for _, namespace := range []string{edge, host} {
		for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
			w.watch(t, managed, ref.To("apps/v1", kind, namespace, ""), "spec", "template")
		}
		w.watch(t, managed, ref.To("v1", "Secret", namespace, ""), "data")
		w.watch(t, managed, ref.ConfigMap(namespace, ""), "metadata", "uid")
		w.watch(t, managed, job(namespace, ""), "metadata", "uid")
	}
	w.watch(t, hub, announce, "metadata", "uid")
	return w
}

// watch follows a kind in a namespace. An object is disturbed when the field changes.
func (w *witness) watch(t *testing.T, server *harness.Server, kind ref.Object, field ...string) {
	resource, err := server.Resource(kind)
	harness.Check(t, err)
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return resource.List(ctx, options)
		},
		WatchFuncWithContext: resource.Watch,
	}
	value := func(object any) any {
		found, _, _ := unstructured.NestedFieldNoCopy(object.(*unstructured.Unstructured).Object, field...)
		return found
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: &unstructured.Unstructured{},
		Handler: cache.ResourceEventHandlerDetailedFuncs{
			AddFunc: func(object any, existed bool) {
				if !existed {
					w.note(object, created)
				}
			},
			UpdateFunc: func(before, after any) {
				if !reflect.DeepEqual(value(before), value(after)) {
					w.note(after, disturbed)
				}
			},
			DeleteFunc: func(object any) {
				// That a Job is cleared away hurts nobody. That it runs again would.
				if kind.Kind != "Job" {
					w.note(object, deleted)
				}
			},
		},
	})
	go informer.RunWithContext(t.Context())
	if !cache.WaitForCacheSync(t.Context().Done(), informer.HasSynced) {
		t.Fatalf("cannot watch %s", kind)
	}
}

func (w *witness) note(object any, what string) {
	if last, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = last.Obj
	}
	event := devfleet.RefTo(object.(*unstructured.Unstructured)).String() + " " + what
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.expected[event] == 0 {
		w.unexpected = append(w.unexpected, event)
	} else if w.expected[event]--; w.expected[event] == 0 {
		delete(w.expected, event)
	}
}

// expect announces that something must happen to each of the objects, once.
func (w *witness) expect(what string, objects ...ref.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, object := range objects {
		w.expected[object.String()+" "+what]++
	}
}

// saw holds once something that was expected has happened.
func (w *witness) saw(what string, object ref.Object) check {
	return func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		return equal("the count of times still to come that "+object.String()+" "+what, 0, w.expected[object.String()+" "+what])
	}
}

// harm returns what has happened that was not expected.
func (w *witness) harm() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.unexpected) > 0 {
		return errors.New("nobody asked for this:\n  " + strings.Join(w.unexpected, "\n  "))
	}
	return nil
}

// complete returns nil if just what was expected has happened.
func (w *witness) complete() error {
	if err := w.harm(); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.expected) > 0 {
		return fmt.Errorf("this has yet to happen: %q", slices.Sorted(maps.Keys(w.expected)))
	}
	return nil
}

func TestWitnessSeesEachKindOfHarm(t *testing.T) {
	t.Parallel()
	server := harness.Hub(t)
	harness.Check(t, server.EnsureNamespace(t.Context(), edge))
	web, login := fixtures.MakeDeployment(edge, "web"), fixtures.MakeSecret(edge, "login").Data("password", "one")
	hook, settings := fixtures.MakeJob(edge, "hook"), fixtures.MakeConfigMap(edge, "settings")
	server.Put(t, web, login, hook, settings)
	w := newWitness(t, server, server)

	w.expect(disturbed, harness.Ref(web))
	if w.complete() == nil {
		t.Error("a restart that never came was not missed")
	}
	server.Put(t, web.Replicas(3), login.Label("a", "b"), settings.Data("a", "b"))
	server.Put(t, web.Image("two"))
	harness.Eventually(t, w.complete)

	server.Delete(t, harness.Ref(hook))
	server.Delete(t, harness.Ref(settings))
	server.Put(t, web.PodAnnotation("checksum", "new"), login.Data("password", "two"), hook)
	for _, want := range []string{
		"Deployment edge/web was disturbed", "Secret edge/login was disturbed", "Job edge/hook was created", "ConfigMap edge/settings was deleted",
	} {
		harness.Eventually(t, func() error {
			return equal(want+" noted", true, strings.Contains(fmt.Sprint(w.harm()), want))
		})
	}
}
