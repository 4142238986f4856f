package kubeclient

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// watchSilence is how long a watch may send nothing. An API server sends a
// bookmark about once a minute, so this allows for one that is missed.
const watchSilence = 150 * time.Second

var (
	errWatchSilent = errors.New("the server did not answer a watch")
	// errWatchRefused must not read like its cause, which client-go knows by its text.
	errWatchRefused = errors.New("the server, or a load balancer before it, closed the connection without an answer")
)

// watchdog keeps a watch from seeming to work when it does not. It ends one
// that has gone silent, which its owner then resumes from the last version.
type watchdog struct{ next http.RoundTripper }

func (w watchdog) WrappedRoundTripper() http.RoundTripper { return w.next }

func (w watchdog) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet || req.URL.Query().Get("watch") != "true" {
		return w.next.RoundTrip(req)
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, timer: time.AfterFunc(watchSilence, func() { cancel(errWatchSilent) })}
	resp, err := w.next.RoundTrip(req.WithContext(ctx))
	body.timer.Stop()
	switch {
	case err == nil:
		body.ReadCloser, resp.Body = resp.Body, body
		return resp, nil
	case body.silent():
		err = errWatchSilent
	case utilnet.IsProbableEOF(err), utilnet.IsConnectionReset(err):
		err = errWatchRefused // client-go would retry for 10 s, and tell nobody.
	}
	cancel(nil)
	return nil, err
}

type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

func (b *watchedBody) silent() bool { return errors.Is(context.Cause(b.ctx), errWatchSilent) }

// Read times only the wait for the server, and not a slow reader.
func (b *watchedBody) Read(buffer []byte) (int, error) {
	b.timer.Reset(watchSilence)
	n, err := b.ReadCloser.Read(buffer)
	b.timer.Stop()
	if err != nil && b.silent() {
		err = io.EOF
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
