package harness

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
)

// Timeout bounds every wait. It is long because only a failing test uses it up.
const Timeout = 90 * time.Second

// Eventually waits until check returns nil, or fails with its last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Check(t, until(t, func(context.Context) error { return check() }))
}

// Receive waits for a channel, such as one that a proxy's hook closes. What names the event.
func Receive(t testing.TB, from <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-from:
	case <-time.After(Timeout):
		t.Fatalf("waited %s for %s", Timeout, what)
	}
}

// Stall keeps the matching requests waiting until resume is called or the test ends. The channel
// closes at the first of them.
func Stall(t testing.TB, p *proxy.Proxy, matches ...proxy.Match) (begun <-chan struct{}, resume func()) {
	first := make(chan struct{})
	begin := sync.OnceFunc(func() { close(first) })
	stalled, resume := context.WithCancel(t.Context())
	p.Inject(proxy.Before(func(proxy.Request) { begin(); <-stalled.Done() }), matches...)
	return first, resume
}

// Consistently fails unless check returns nil throughout the window.
func Consistently(t testing.TB, window time.Duration, check func() error) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(min(window/10, 100*time.Millisecond)) {
		elapsed := time.Since(start)
		if err := check(); err != nil {
			t.Fatalf("held for only %s of %s: %v", elapsed.Round(time.Millisecond), window, err)
		}
		if elapsed >= window {
			return
		}
	}
}

// Quiet fails if a matching request passes the proxy during the window.
func Quiet(t testing.TB, window time.Duration, p *proxy.Proxy, matches ...proxy.Match) {
	t.Helper()
	Consistently(t, window, noneSince(time.Now(), p, matches))
}

// Settle waits until no matching request has passed the proxy for a whole
// window, and then resets the proxy's record.
func Settle(t testing.TB, window time.Duration, p *proxy.Proxy, matches ...proxy.Match) {
	t.Helper()
	start := time.Now()
	Eventually(t, func() error {
		if time.Since(start) < window {
			return fmt.Errorf("watched for less than %s", window)
		}
		return noneSince(time.Now().Add(-window), p, matches)()
	})
	p.Reset()
}

func noneSince(start time.Time, p *proxy.Proxy, matches []proxy.Match) func() error {
	matches = append([]proxy.Match{func(r proxy.Request) bool { return !r.Time.Before(start) }}, matches...)
	return func() error {
		if requests := p.Requests(matches...); len(requests) > 0 {
			return fmt.Errorf("%d unexpected requests: %v", len(requests), requests[:min(len(requests), 10)])
		}
		return nil
	}
}

// WaitCondition waits for a condition in an object's status, and returns it. An
// empty reason matches any.
func (s *Server) WaitCondition(t testing.TB, object ref.Object, conditionType string, status metav1.ConditionStatus, reason string) (condition metav1.Condition) {
	t.Helper()
	s.await(t, object, func(ctx context.Context) (err error) {
		condition, err = s.CheckCondition(ctx, object, conditionType, status, reason)
		return err
	})
	return condition
}

// KeepsCondition fails unless a condition holds throughout the window.
func (s *Server) KeepsCondition(t testing.TB, window time.Duration, object ref.Object, conditionType string, status metav1.ConditionStatus, reason string) {
	t.Helper()
	Consistently(t, window, func() error {
		_, err := s.CheckCondition(t.Context(), object, conditionType, status, reason)
		return err
	})
}

// WaitExists waits until an object exists.
func (s *Server) WaitExists(t testing.TB, object ref.Object) {
	t.Helper()
	s.await(t, object, func(ctx context.Context) error {
		_, err := s.Get(ctx, object)
		return err
	})
}

// WaitGone waits until an object does not exist.
func (s *Server) WaitGone(t testing.TB, object ref.Object) {
	t.Helper()
	s.await(t, object, func(ctx context.Context) error { return s.CheckGone(ctx, object) })
}

// WaitFor waits until an object exists and passes check, and returns it.
func WaitFor[T any](t testing.TB, s *Server, object ref.Object, check func(*T) error) (typed *T) {
	t.Helper()
	s.await(t, object, func(ctx context.Context) (err error) {
		if typed, err = get[T](ctx, s, object); err != nil {
			return err
		}
		return check(typed)
	})
	return typed
}

// await shows the object if the wait fails.
func (s *Server) await(t testing.TB, object ref.Object, check func(context.Context) error) {
	t.Helper()
	err := until(t, check)
	if err == nil {
		return
	}
	var state []byte
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if found, err := s.Get(ctx, object); err == nil {
		found.SetManagedFields(nil)
		state, _ = yaml.Marshal(found)
	}
	t.Fatalf("waiting for %s on %s: %v\n%.8000s", object, s.Name, err, state)
}

func until(t testing.TB, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(t.Context(), Timeout)
	defer cancel()
	return devfleet.Until(ctx, check)
}

// Contains returns an error unless text has each of the parts.
func Contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in:\n%s", part, text)
		}
	}
	return nil
}
