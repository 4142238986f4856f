// Package proxy stands between a client and an API server. It records the
// client's requests, and injects faults into those that a test chooses. The
// client's bearer token passes through, so its rights stay the same.
package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	"pennant.dev/pennant/devfleet/internal/port"
)

// Proxy is a running proxy to one API server.
type Proxy struct {
	// URL is what clients use in place of the API server's.
	URL string

	target   *url.URL
	port     *port.Reservation
	server   *http.Server
	upstream *http.Transport

	mu       sync.Mutex
	listener net.Listener
	closed   bool
	requests []*Request
	rules    []*rule
	hangs    []*hang
	cuts     int
	conns    map[net.Conn]struct{}
	open     map[*Request]context.CancelCauseFunc
}

type rule struct {
	fault   Fault
	matches []Match
}

var quiet = log.New(io.Discard, "", 0)

// Start serves on a free loopback port. It presents certificate, and expects
// the same one from the target.
func Start(target string, certificate tls.Certificate) (*Proxy, error) {
	targetURL, err := url.Parse(target)
	if err != nil {
		return nil, err
	}
	root, err := x509.ParseCertificate(certificate.Certificate[0])
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(root)
	reserved, err := port.Reserve()
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		URL:      "https://" + reserved.Address.String(),
		port:     reserved,
		target:   targetURL,
		upstream: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableCompression: true},
		conns:    map[net.Conn]struct{}{},
		open:     map[*Request]context.CancelCauseFunc{},
	}
	p.server = &http.Server{
		Handler:   http.HandlerFunc(p.serve),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
		HTTP2:     &http.HTTP2Config{MaxConcurrentStreams: 1000},
		ConnState: p.track,
		ErrorLog:  quiet,
	}
	if err := p.listen(); err != nil {
		reserved.Free()
		return nil, err
	}
	return p, nil
}

func (p *Proxy) listen() error {
	listener, err := p.port.Listen()
	if err == nil {
		p.listener = listener
		go func() { _ = p.server.ServeTLS(listener, "", "") }()
	}
	return err
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	_ = p.server.Close()
	p.upstream.CloseIdleConnections()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.closed = true
		_ = p.listener.Close() // The server may not have taken it over yet.
		p.port.Free()
	}
}

// Requests returns the matching requests since the last Reset, oldest first.
func (p *Proxy) Requests(matches ...Match) []Request {
	p.mu.Lock()
	all := make([]Request, len(p.requests))
	for i, r := range p.requests {
		all[i] = *r
	}
	p.mu.Unlock()
	return slices.DeleteFunc(all, func(r Request) bool { return !matchAll(r, matches) })
}

// Count returns the number of matching requests since the last Reset.
func (p *Proxy) Count(matches ...Match) int { return len(p.Requests(matches...)) }

// Reset forgets the requests so far.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

// Inject applies a fault to the matching requests from now until heal is
// called. Where several faults match, the earliest is nearest to the client.
func (p *Proxy) Inject(fault Fault, matches ...Match) (heal func()) {
	return add(p, &p.rules, &rule{fault: fault, matches: matches})
}

// add never changes a list in place, so that requests can use it unlocked.
func add[T any](p *Proxy, list *[]*T, item *T) (remove func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*list = append(slices.Clone(*list), item)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		*list = slices.DeleteFunc(slices.Clone(*list), func(other *T) bool { return other == item })
	}
}

func (p *Proxy) serve(w http.ResponseWriter, in *http.Request) {
	r, err := describe(in)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	ctx, cancel := context.WithCancelCause(in.Context())
	defer cancel(nil)
	p.mu.Lock()
	p.requests = append(p.requests, r)
	p.open[r] = cancel
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.open, r)
	}()

	forwarder := httputil.ReverseProxy{
		Rewrite:      func(request *httputil.ProxyRequest) { request.SetURL(p.target) },
		Transport:    exchange{proxy: p, request: r},
		ErrorLog:     quiet,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	forwarder.ServeHTTP(w, in.WithContext(ctx))
}

// exchange takes one request through the faults to the API server.
type exchange struct {
	proxy   *Proxy
	request *Request
}

func (e exchange) RoundTrip(out *http.Request) (*http.Response, error) {
	ctx, p, r := out.Context(), e.proxy, *e.request
	if err := p.awaitFlow(ctx, r); err != nil {
		return nil, err
	}
	p.mu.Lock()
	rules := p.rules
	p.mu.Unlock()

	var through func(rules []*rule) (*http.Response, error)
	through = func(rules []*rule) (*http.Response, error) {
		for i, rule := range rules {
			if matchAll(r, rule.matches) {
				return rule.fault(ctx, r, func() (*http.Response, error) { return through(rules[i+1:]) })
			}
		}
		return e.note(p.upstream.RoundTrip(out))
	}
	response, err := e.note(through(rules))
	if err != nil {
		return nil, err
	}
	response.Body = &gatedBody{ReadCloser: response.Body, ctx: ctx, await: func() error { return p.awaitFlow(ctx, r) }}
	return response, nil
}

func (e exchange) note(response *http.Response, err error) (*http.Response, error) {
	if err == nil {
		e.proxy.mu.Lock()
		defer e.proxy.mu.Unlock()
		e.request.Code = response.StatusCode
	}
	return response, err
}
