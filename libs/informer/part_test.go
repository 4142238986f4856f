package informer

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// lister has the objects a, b and c, ignores selectors, and notes each request.
type lister struct {
	answer chan struct{}

	mu       sync.Mutex
	requests []string
}

func (l *lister) note(verb string, options metav1.ListOptions) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, verb+" "+options.LabelSelector+"@"+options.ResourceVersion)
}

func (l *lister) List(_ context.Context, options metav1.ListOptions) (*corev1.ConfigMapList, error) {
	l.note("list", options)
	<-l.answer
	list := &corev1.ConfigMapList{ListMeta: metav1.ListMeta{ResourceVersion: "9"}}
	for i, name := range []string{"a", "b", "c"} {
		list.Items = append(list.Items, corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: strconv.Itoa(i + 1)}})
	}
	return list, nil
}

func (l *lister) Watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if options.SendInitialEvents != nil {
		return nil, errors.New("list instead")
	}
	l.note("watch", options)
	return watch.NewFake(), nil
}

func only(label string, names ...string) Selection[*corev1.ConfigMap] {
	return Selection[*corev1.ConfigMap]{Labels: label, Keep: func(obj *corev1.ConfigMap) bool { return slices.Contains(names, obj.Name) }}
}

func TestPartsComeAndGoWithoutDisturbingEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &lister{answer: make(chan struct{})}
		c := NewEmpty(server, Options[*corev1.ConfigMap]{})
		c.OnChange(func(change Change[*corev1.ConfigMap]) {
			if change.Deleted() {
				t.Errorf("%s reads as deleted", change.Old.Name)
			}
		})
		c.OnHealth(func(err error) { t.Errorf("the cache's health became %v", err) })
		go c.Run(t.Context())
		expect := func(names ...string) {
			t.Helper()
			synctest.Wait()
			if got := slices.Sorted(slices.Values(c.Names())); !slices.Equal(got, names) {
				t.Fatalf("the cache has %v, want %v", got, names)
			}
		}

		first := c.Add(only("ab", "a", "b"), func() {})
		server.answer <- struct{}{}
		expect("a", "b")
		second := c.Add(only("c", "c"), func() {})
		if expect("a", "b"); !first.Filled() || second.Filled() {
			t.Errorf("filled: %v and %v", first.Filled(), second.Filled())
		}
		server.answer <- struct{}{}
		expect("a", "b", "c")

		first.Narrow(only("a", "a"))
		c.Wrote(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "b", ResourceVersion: "10"}})
		expect("a", "c")
		time.Sleep(narrowAfter)
		second.Drop()
		expect("a")

		server.mu.Lock()
		defer server.mu.Unlock()
		if diff := cmp.Diff([]string{"list ab@", "watch ab@9", "list c@", "watch c@9", "watch a@9"}, server.requests); diff != "" {
			t.Errorf("requests (-want +got):\n%s", diff)
		}
	})
}

func TestAnObjectInTwoPartsIsReadOnceAtItsNewest(t *testing.T) {
	c := NewEmpty(&lister{}, Options[*corev1.ConfigMap]{})
	for _, v := range []int{11, 12, 10} {
		c.Add(only("", "x"), func() {}).observe(version("a", v), false)
	}
	if got, _ := c.Get("", "x"); describe(got) != "a12" || len(c.List()) != 1 || describe(c.List()[0]) != "a12" {
		t.Errorf("Get gives %s, and List %v", describe(got), c.List())
	}
}
