package informer

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// stalled is a server whose watches never report. Each list waits for its answer.
type stalled chan *corev1.ConfigMap

func (s stalled) List(ctx context.Context, _ metav1.ListOptions) (*corev1.ConfigMapList, error) {
	select {
	case obj := <-s:
		if obj == nil {
			return nil, errors.New("refused")
		}
		return &corev1.ConfigMapList{ListMeta: metav1.ListMeta{ResourceVersion: obj.ResourceVersion}, Items: []corev1.ConfigMap{*obj}}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (stalled) Watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if options.SendInitialEvents != nil {
		return nil, errors.New("list instead")
	}
	return watch.NewFake(), nil
}

func TestRelistEndsOnlyWithAListThatBeganAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := make(stalled)
		c := New(server, Options[*corev1.ConfigMap]{})
		go c.Run(t.Context())
		expect := func(when string, attempted, current bool, held string) {
			t.Helper()
			synctest.Wait()
			done := false
			select {
			case <-c.Attempted():
				done = true
			default:
			}
			if got := c.List()[0].ResourceVersion; done != attempted || (c.Err() == nil) != current || got != held {
				t.Fatalf("%s: attempted %v, error %v, version %s", when, done, c.Err(), got)
			}
		}
		server <- version("a", 1)
		expect("at first", true, true, "1")

		c.Relist()
		expect("while it lists", false, false, "1")
		c.Relist()
		expect("once that list is given up too", false, false, "1")
		server <- version("a", 2)
		expect("after the list", true, true, "2")

		c.Relist()
		synctest.Wait()
		server <- nil
		expect("after a refusal", true, false, "2")
	})
}
