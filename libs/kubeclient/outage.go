package kubeclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

const (
	// patience is how long a server's own trouble is not held against a request.
	patience = 5 * time.Second
	// startingTime is how long a server may take from its first answer to being ready.
	startingTime = 10 * time.Second
)

// MayPass reports whether an error, which has lasted for some time, says nothing yet of what
// was asked for. An outage never does, since it is reported as such.
func MayPass(err error, lasted time.Duration) bool {
	if answer, is := errors.AsType[*apierrors.StatusError](err); is {
		code := answer.Status().Code
		stale := apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
		return lasted < patience && (stale || code == http.StatusUnauthorized || code == http.StatusTooManyRequests || code >= http.StatusInternalServerError)
	}
	return Outage(err)
}

// Outage reports whether an error says that the server was out of reach. A request that
// it took, and left unanswered for as long as we would wait, does not.
func Outage(err error) bool {
	_, unsent := errors.AsType[*url.Error](err)
	_, broken := errors.AsType[*net.OpError](err)
	_, reset := errors.AsType[http2.StreamError](err)
	return unsent && !errors.Is(err, context.DeadlineExceeded) || broken || reset || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsHTTP2ConnectionLost(err)
}

// restarts takes the first refusals after an outage for a part of it. An API server listens
// before it has read its roles and CRDs, and until then forbids everything or knows no such path.
type restarts struct {
	next http.RoundTripper

	mu   sync.Mutex
	down bool
	// back is when the server first answered after it was last down.
	back time.Time
}

func (r *restarts) WrappedRoundTripper() http.RoundTripper { return r.next }

func (r *restarts) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := r.next.RoundTrip(req)
	if err != nil {
		r.lost(req)
		return nil, err
	}
	if r.answered() < startingTime && premature(req, resp) {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("the server has only just come back, and answers %s", resp.Status)
	}
	// A watch that breaks off may be the only sign of a quick restart.
	resp.Body = breakable{resp.Body, func() { r.lost(req) }}
	return resp, nil
}

// lost notes that a request has failed, unless we gave it up ourselves.
func (r *restarts) lost(req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = r.down || req.Context().Err() == nil
}

// answered notes an answer, and returns how long the server has been back.
func (r *restarts) answered() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		r.down, r.back = false, time.Now()
	}
	return time.Since(r.back)
}

// breakable is a body that tells when it is cut off.
type breakable struct {
	io.ReadCloser
	broke func()
}

func (b breakable) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if Outage(err) {
		b.broke()
	}
	return n, err
}

// premature is true of the answers that a server gives for not having started. One about
// a missing object is a Status, and not text. A health check is there to tell just that.
func premature(req *http.Request, resp *http.Response) bool {
	unknownPath := resp.StatusCode == http.StatusNotFound && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/plain")
	return (unknownPath || resp.StatusCode == http.StatusForbidden || resp.StatusCode >= http.StatusInternalServerError) &&
		!slices.Contains([]string{"livez", "readyz", "healthz"}, path.Base(req.URL.Path))
}
