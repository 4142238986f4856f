package harness_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

// proxied is the ConfigMaps of a new namespace, reached two ways.
type proxied struct {
	*proxy.Proxy
	namespace       string
	through, direct corev1client.ConfigMapInterface
}

func newProxied(t *testing.T) proxied {
	t.Parallel()
	server := harness.Managed(t)
	p := proxied{Proxy: server.NewProxy(t), namespace: server.NewNamespace(t)}
	access := server.Admin
	access.URL = p.URL
	client, err := devfleet.NewClient(access)
	harness.Check(t, err)
	p.through, p.direct = client.Kube.CoreV1().ConfigMaps(p.namespace), server.Kube.CoreV1().ConfigMaps(p.namespace)
	return p
}

func create(ctx context.Context, client corev1client.ConfigMapInterface, name string) error {
	_, err := client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func (p proxied) stored(t *testing.T, name string) bool {
	_, err := p.direct.Get(t.Context(), name, metav1.GetOptions{})
	return err == nil
}

func (p proxied) watch(t *testing.T) <-chan watch.Event {
	w, err := p.through.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	harness.Check(t, err)
	return w.ResultChan()
}

// next returns the type of the next event, with Error for the end of the watch
// and "" for silence.
func next(events <-chan watch.Event, patience time.Duration) watch.EventType {
	select {
	case event, open := <-events:
		if !open {
			return watch.Error
		}
		return event.Type
	case <-time.After(patience):
		return ""
	}
}

func TestProxyRecordsRequests(t *testing.T) {
	p := newProxied(t)
	p.watch(t)
	harness.Check(t, create(t.Context(), p.through, "a"))
	_, _ = p.through.Get(t.Context(), "b", metav1.GetOptions{})

	want := []proxy.Request{
		{Verb: "watch", Resource: "configmaps", Namespace: p.namespace, Code: 200},
		{Verb: "create", Resource: "configmaps", Namespace: p.namespace, Code: 201},
		{Verb: "get", Resource: "configmaps", Namespace: p.namespace, Name: "b", Code: 404},
	}
	if diff := cmp.Diff(want, p.Requests(), cmpopts.IgnoreFields(proxy.Request{}, "Time", "Path", "Query", "Body")); diff != "" {
		t.Error(diff)
	}
	if reads, writes := p.Count(proxy.Reads), p.Count(proxy.Writes); reads != 1 || writes != 1 {
		t.Errorf("counted %d reads and %d writes, want one of each", reads, writes)
	}
}

func TestProxyFailsChosenRequests(t *testing.T) {
	p := newProxied(t)
	for code, is := range map[int]func(error) bool{
		403: apierrors.IsForbidden, 409: apierrors.IsConflict, 410: apierrors.IsResourceExpired,
		429: apierrors.IsTooManyRequests, 500: apierrors.IsInternalError,
	} {
		p.Inject(proxy.Fail(code), proxy.Verb("list"), proxy.Times(1))
		if _, err := p.through.List(t.Context(), metav1.ListOptions{}); !is(err) {
			t.Errorf("%d gave %v", code, err)
		}
	}

	heal := p.Inject(proxy.Fail(409), proxy.Writes)
	if err := create(t.Context(), p.through, "a"); !apierrors.IsAlreadyExists(err) || p.stored(t, "a") {
		t.Errorf("a refused create gave %v, stored: %t", err, p.stored(t, "a"))
	}
	heal()
	harness.Check(t, create(t.Context(), p.through, "a"))
}

func TestProxyLosesTheReplyToAWriteThatCommits(t *testing.T) {
	p := newProxied(t)
	p.Inject(proxy.LoseReply(), proxy.Writes)
	if err := create(t.Context(), p.through, "a"); err == nil || !p.stored(t, "a") {
		t.Errorf("create gave %v, stored: %t", err, p.stored(t, "a"))
	}
	if p.Count(proxy.Code(201)) != 1 {
		t.Errorf("recorded %v, want the server's answer", p.Requests())
	}
}

func TestProxyHooksAndDelaysAWrite(t *testing.T) {
	p := newProxied(t)
	const delay = 200 * time.Millisecond
	seen := make(chan bool, 2)
	look := func(proxy.Request) { seen <- p.stored(t, "a") }
	p.Inject(proxy.After(look))
	p.Inject(proxy.Delay(delay))
	p.Inject(proxy.Before(look))

	start := time.Now()
	harness.Check(t, create(t.Context(), p.through, "a"))
	if took := time.Since(start); took < delay {
		t.Errorf("took %s, want at least %s", took, delay)
	}
	if before, after := <-seen, <-seen; before || !after {
		t.Errorf("stored before: %t, after: %t", before, after)
	}
}

func TestProxyHangsOpenWatches(t *testing.T) {
	p := newProxied(t)
	events := p.watch(t)
	heal := p.Hang()
	harness.Check(t, create(t.Context(), p.direct, "a"))
	if got := next(events, 500*time.Millisecond); got != "" {
		t.Fatalf("a hung watch gave %s", got)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := create(ctx, p.through, "b"); !errors.Is(err, context.DeadlineExceeded) || p.stored(t, "b") {
		t.Errorf("a hung create gave %v, stored: %t", err, p.stored(t, "b"))
	}

	heal()
	if got := next(events, harness.Timeout); got != watch.Added {
		t.Errorf("the healed watch gave %q, want the withheld event", got)
	}
}

func TestProxyDropsAndCuts(t *testing.T) {
	p := newProxied(t)
	events := p.watch(t)
	p.Drop(proxy.Watches)
	if got := next(events, harness.Timeout); got != watch.Error {
		t.Fatalf("a dropped watch gave %q", got)
	}

	events = p.watch(t)
	heal := p.Cut()
	if got := next(events, harness.Timeout); got != watch.Error {
		t.Fatalf("a cut watch gave %q", got)
	}
	if err := create(t.Context(), p.through, "a"); err == nil {
		t.Error("a write passed the cut")
	}
	heal()
	harness.Check(t, create(t.Context(), p.through, "a"))
}
