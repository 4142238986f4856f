package kubeclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestWhichErrorsMayPass(t *testing.T) {
	var (
		maps, cause = schema.GroupResource{Resource: "configmaps"}, errors.New("cause")
		reading     = func(err error) error { return fmt.Errorf("reading the response: %w", err) }
	)
	for name, c := range map[string]struct {
		err            error
		atFirst, later bool
	}{
		"no error":                {nil, false, false},
		"an error of our own":     {cause, false, false},
		"forbidden":               {apierrors.NewForbidden(maps, "a", cause), false, false},
		"invalid":                 {apierrors.NewBadRequest("no"), false, false},
		"not found":               {apierrors.NewNotFound(maps, "a"), false, false},
		"another manager's field": {apierrors.NewApplyConflict([]metav1.StatusCause{{Type: metav1.CauseTypeFieldManagerConflict}}, "taken"), false, false},
		"a stale version":         {apierrors.NewConflict(maps, "a", cause), true, false},
		"a revoked token":         {apierrors.NewUnauthorized("who"), true, false},
		"too many requests":       {apierrors.NewTooManyRequests("wait", 1), true, false},
		"a webhook that is down":  {reading(apierrors.NewInternalError(cause)), true, false},
		"a request that hangs":    {&url.Error{Err: context.DeadlineExceeded}, false, false},
		"packets that are lost":   {&url.Error{Err: &net.OpError{Op: "dial", Err: context.DeadlineExceeded}}, true, true},
		"a server that is down":   {&url.Error{Err: syscall.ECONNREFUSED}, true, true},
		"a stream that is reset":  {reading(http2.StreamError{Code: http2.ErrCodeInternal}), true, true},
		"half an answer":          {reading(io.ErrUnexpectedEOF), true, true},
	} {
		if atFirst, later := MayPass(c.err, time.Second), MayPass(c.err, time.Minute); atFirst != c.atFirst || later != c.later {
			t.Errorf("%s: it may pass at first: %t, and later: %t", name, atFirst, later)
		}
	}
}

// answering answers with its status, or not at all if that is zero.
type answering struct{ status int }

func (a *answering) RoundTrip(req *http.Request) (*http.Response, error) {
	if a.status == 0 {
		return nil, syscall.ECONNREFUSED
	}
	kind := "application/json"
	if req.URL.Path == "/unknown" {
		kind = "text/plain; charset=utf-8"
	}
	var body io.ReadCloser = http.NoBody
	if req.URL.Path == "/broken" {
		body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	return &http.Response{StatusCode: a.status, Header: http.Header{"Content-Type": {kind}}, Body: body}, nil
}

func TestAServerThatIsStartingHasRefusedNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &answering{}
		client := &http.Client{Transport: &restarts{next: server}}
		for i, step := range []struct {
			after    time.Duration
			path     string
			status   int
			answered bool
		}{
			{0, "/api", 403, true}, {0, "/api", 0, false}, {time.Hour, "/api", 403, false},
			{0, "/api", 404, true}, {0, "/unknown", 404, false}, {0, "/api", 503, false}, {0, "/readyz", 500, true},
			{time.Second, "/api", 200, true}, {startingTime, "/api", 403, true}, {0, "/unknown", 404, true},
			{0, "/broken", 200, true}, {time.Minute, "/api", 403, false},
		} {
			time.Sleep(step.after)
			server.status = step.status
			resp, err := client.Get("https://server.invalid" + step.path)
			if err == nil {
				_, _ = io.ReadAll(resp.Body)
				_ = resp.Body.Close()
			}
			if (err == nil) != step.answered || err != nil && !MayPass(err, time.Hour) {
				t.Errorf("step %d, with the status %d: %v", i, step.status, err)
			}
		}
	})
}
