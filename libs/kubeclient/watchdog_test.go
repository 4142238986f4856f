package kubeclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"pennant.dev/pennant/libs/informer"
)

// pipes is a listener whose connections stay inside a synctest bubble.
type pipes struct {
	net.Listener
	conns chan net.Conn
	ctx   context.Context
}

func (p pipes) Close() error { return nil }

func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	context.AfterFunc(p.ctx, func() { _ = client.Close() })
	select {
	case p.conns <- server:
	case <-p.ctx.Done():
	}
	return client, nil
}

// cacheOf runs a cache against a server that does to watches what a real one cannot be made to.
func cacheOf(t *testing.T, serve http.HandlerFunc) *informer.Cache[*corev1.ConfigMap] {
	t.Helper()
	listener := pipes{conns: make(chan net.Conn), ctx: t.Context()}
	go func() { _ = (&http.Server{Handler: serve}).Serve(listener) }()
	cluster, err := New("test", &rest.Config{Host: "http://127.0.0.1", Transport: &http.Transport{DialContext: listener.dial}})
	if err != nil {
		t.Fatal(err)
	}
	cache := informer.New(cluster.Kube.CoreV1().ConfigMaps("a"), informer.Options[*corev1.ConfigMap]{})
	go cache.Run(t.Context())
	return cache
}

func sendBookmark(w http.ResponseWriter, version int) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"type":"BOOKMARK","object":{"apiVersion":"v1","kind":"ConfigMap","metadata":`+
		`{"resourceVersion":"%d","annotations":{"k8s.io/initial-events-end":"true"}}}}`, version)
	w.(http.Flusher).Flush()
}

func TestASilentWatchIsResumedFromItsLastVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, opened := time.Now(), make(chan string, 10)
		cache := cacheOf(t, func(w http.ResponseWriter, r *http.Request) {
			opened <- fmt.Sprintf("at %s from %q", time.Since(start), r.URL.Query().Get("resourceVersion"))
			sendBookmark(w, 1)
			select {
			case <-time.After(time.Minute):
				sendBookmark(w, 2)
			case <-r.Context().Done():
			}
			<-r.Context().Done()
		})
		if diff := cmp.Diff([]string{`at 0s from ""`, `at 3m30s from "2"`}, []string{<-opened, <-opened}); diff != "" {
			t.Errorf("watches (-want +got):\n%s", diff)
		}
		if synctest.Wait(); cache.Err() != nil {
			t.Errorf("a watch that was only quiet broke the cache: %v", cache.Err())
		}
	})
}

func TestAWatchThatCannotBeResumedShows(t *testing.T) {
	for name, outage := range map[string]struct {
		serve  func(*http.Request)
		within time.Duration
		want   error
	}{
		"connections are closed": {func(*http.Request) { panic(http.ErrAbortHandler) }, time.Second, errWatchRefused},
		"requests hang":          {func(r *http.Request) { <-r.Context().Done() }, watchSilence + time.Second, errWatchSilent},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var down atomic.Bool
				cache := cacheOf(t, func(w http.ResponseWriter, r *http.Request) {
					if down.Swap(true) {
						outage.serve(r)
						return
					}
					sendBookmark(w, 1)
					time.Sleep(time.Minute)
				})
				if time.Sleep(time.Minute - time.Second); cache.Err() != nil {
					t.Fatal(cache.Err())
				}
				if time.Sleep(time.Second + outage.within); !errors.Is(cache.Err(), outage.want) {
					t.Errorf("after %s the cache reports %v, want %v", outage.within, cache.Err(), outage.want)
				}
			})
		})
	}
}
