package pods

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// reading picks one value from an object. An absent object is an empty one.
type reading func(*unstructured.Unstructured) string

func condition(conditionType string) reading {
	return func(object *unstructured.Unstructured) string {
		conditions, _ := devfleet.Conditions(object)
		if found := meta.FindStatusCondition(conditions, conditionType); found != nil {
			return string(found.Status)
		}
		return ""
	}
}

// timeline holds every value that a reading has had. It comes from a watch, so
// it misses none, however brief.
type timeline struct {
	object ref.Object
	mu     sync.Mutex
	values []string
	times  []time.Time
}

func (s *scenario) follow(t *testing.T, object ref.Object, read reading) *timeline {
	t.Helper()
	resource, err := s.Resource(object)
	harness.Check(t, err)
	byName := "metadata.name=" + object.Name
	list, err := resource.List(t.Context(), metav1.ListOptions{FieldSelector: byName})
	harness.Check(t, err)
	absent := unstructured.Unstructured{Object: map[string]any{}}
	line := &timeline{object: object}
	line.add(read(&append(list.Items, absent)[0]))

	// It outlives the test's context, for the cleanups that still read it.
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = byName
			return resource.Watch(ctx, options)
		},
	})
	harness.Check(t, err)
	go func() {
		for event := range watcher.ResultChan() {
			switch event.Type {
			case watch.Added, watch.Modified:
				line.add(read(event.Object.(*unstructured.Unstructured)))
			case watch.Deleted:
				line.add(read(&absent))
			case watch.Error:
				line.add(fmt.Sprint("the watch failed: ", event.Object))
			}
		}
	}()
	return line
}

func (l *timeline) add(value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.values) == 0 || l.values[len(l.values)-1] != value {
		l.values, l.times = append(l.values, value), append(l.times, time.Now())
	}
}

// check returns when the last value came, if the values so far are just those wanted.
func (l *timeline) check(want ...string) (time.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Equal(l.values, want) {
		from := max(0, min(len(want), len(l.values))-3)
		return time.Time{}, fmt.Errorf("from its value %d on, %s went %q, want %q", from, l.object, l.values[from:], want[from:])
	}
	return l.times[len(l.times)-1], nil
}
