package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Send passes a request on towards the API server.
type Send func() (*http.Response, error)

// Fault handles a request in the proxy's place. If it returns an error, the
// client gets no answer. Its context ends when the client gives up.
type Fault func(ctx context.Context, r Request, send Send) (*http.Response, error)

// Fail answers as an API server would with the given status, and does not pass
// the request on. It sends no Retry-After, so the caller of client-go sees a
// 429 too. On a watch, 410 means that the resource version has expired.
func Fail(code int) Fault {
	return func(_ context.Context, r Request, _ Send) (*http.Response, error) {
		resource := schema.GroupResource{Group: r.Group, Resource: r.Resource}
		status := apierrors.NewGenericServerResponse(code, r.Verb, resource, r.Name, "injected fault", 0, false).Status()
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		switch {
		case code == http.StatusGone:
			status.Reason = metav1.StatusReasonExpired
		case code == http.StatusConflict && r.Verb == "create":
			status.Reason = metav1.StatusReasonAlreadyExists
		}
		body, err := json.Marshal(status)
		return &http.Response{
			StatusCode: code,
			Header:     http.Header{"Content-Type": {"application/json"}},
			Body:       io.NopCloser(bytes.NewReader(body)),
		}, err
	}
}

// LoseReply lets a request take effect, and then breaks it off unanswered.
func LoseReply() Fault {
	return func(_ context.Context, _ Request, send Send) (*http.Response, error) {
		if response, err := send(); err == nil {
			_ = response.Body.Close()
		}
		return nil, errors.New("reply lost")
	}
}

// Delay holds a request back before it is passed on.
func Delay(delay time.Duration) Fault {
	return func(ctx context.Context, _ Request, send Send) (*http.Response, error) {
		select {
		case <-time.After(delay):
			return send()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Before calls hook before the API server sees a request. Hooks run on the
// proxy's goroutines, several at once.
func Before(hook func(Request)) Fault {
	return func(_ context.Context, r Request, send Send) (*http.Response, error) {
		hook(r)
		return send()
	}
}

// After calls hook once the API server has answered, before the client hears.
func After(hook func(Request)) Fault {
	return func(_ context.Context, r Request, send Send) (*http.Response, error) {
		response, err := send()
		if err == nil {
			r.Code = response.StatusCode
			hook(r)
		}
		return response, err
	}
}
