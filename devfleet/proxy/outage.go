package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
)

// Cut closes every connection and refuses new ones, as a server that is down
// would, until heal is called.
func (p *Proxy) Cut() (heal func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cuts++
	_ = p.listener.Close()
	for conn := range p.conns {
		_ = conn.Close()
	}
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.cuts--; p.cuts > 0 || p.closed {
			return
		}
		if err := p.listen(); err != nil {
			panic(fmt.Errorf("listening again on a reserved port: %w", err))
		}
	})
}

func (p *Proxy) track(conn net.Conn, state http.ConnState) {
	conn = conn.(*tls.Conn).NetConn() // A cut cable says no TLS goodbye.
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case state == http.StateNew && p.cuts > 0:
		_ = conn.Close()
	case state == http.StateNew:
		p.conns[conn] = struct{}{}
	case state == http.StateClosed:
		delete(p.conns, conn)
	}
}

// Drop breaks off the matching requests that are open now, such as watches.
func (p *Proxy) Drop(matches ...Match) { p.cancel(context.Canceled, matches) }

// End finishes the matching answers that are open now as if they were complete,
// so that a client resumes a watch where it would start a broken one afresh.
func (p *Proxy) End(matches ...Match) { p.cancel(errEnded, matches) }

var errEnded = errors.New("the answer was ended early")

func (p *Proxy) cancel(cause error, matches []Match) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for r, cancel := range p.open {
		if matchAll(*r, matches) {
			cancel(cause)
		}
	}
}

type hang struct {
	matches []Match
	healed  chan struct{}
}

// Hang stalls the matching requests, open watches included, until heal is
// called. Connections stay up, so only a client's own deadline tells it.
func (p *Proxy) Hang(matches ...Match) (heal func()) {
	h := &hang{matches: matches, healed: make(chan struct{})}
	remove := add(p, &p.hangs, h)
	return sync.OnceFunc(func() {
		remove()
		close(h.healed)
	})
}

// awaitFlow returns once no hang holds the request.
func (p *Proxy) awaitFlow(ctx context.Context, r Request) error {
	for {
		p.mu.Lock()
		hangs := p.hangs
		p.mu.Unlock()
		i := slices.IndexFunc(hangs, func(h *hang) bool { return matchAll(r, h.matches) })
		if i < 0 {
			return nil
		}
		select {
		case <-hangs[i].healed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// gatedBody withholds what it has read for as long as await blocks.
type gatedBody struct {
	io.ReadCloser
	ctx   context.Context
	await func() error
}

func (b *gatedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	gateErr := b.await()
	if errors.Is(context.Cause(b.ctx), errEnded) {
		return 0, io.EOF
	}
	if gateErr != nil {
		return 0, gateErr
	}
	return n, err
}
