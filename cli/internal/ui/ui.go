// Package ui serves the fleet as live web pages. It judges and changes nothing itself:
// every verdict, explanation and action is that of the package behind the matching
// command. Pages are rendered here, and a small script keeps the open one up to date
// by asking for it again.
package ui

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/preview"
	"pennant.dev/pennant/cli/internal/rollout"
)

// Options say how a [Server] presents itself.
type Options struct {
	// HubName is shown on every page.
	HubName string
	// Host is the name or address that the user asked to listen on.
	Host string
	// ReadOnly offers and accepts no action, whatever the user's rights.
	ReadOnly bool
}

// Server serves the pages of one hub, to whoever knows its address.
type Server struct {
	Options
	hub     *hub.Hub
	reviews authorizationclient.SelfSubjectAccessReviewInterface
	// secret starts every path. It is not kept in a cookie, which a browser would also
	// send to any other user's server on this machine.
	secret string
	pages  renderer
	feed   *feed

	explanations recent[explanation]
	histories    recent[rollout.History]
	diffs        recent[[]preview.Change]
	rights       recent[bool]
	outcomes     outcomes
}

// New builds a server with a secret of its own, without contacting the hub.
func New(h *hub.Hub, options Options) (*Server, error) {
	authorization, err := authorizationclient.NewForConfig(h.Config)
	if err != nil {
		return nil, err
	}
	s := &Server{Options: options, hub: h, reviews: authorization.SelfSubjectAccessReviews(), secret: strings.ToLower(rand.Text()), feed: newFeed()}
	s.pages = newRenderer(s.root())
	s.explanations.maxAge, s.histories.maxAge, s.diffs.maxAge, s.rights.maxAge = 1500*time.Millisecond, 15*time.Second, time.Minute, 15*time.Second
	return s, nil
}

func (s *Server) root() string { return "/" + s.secret }

// URL returns the address to open, for a server that listens at this one.
func (s *Server) URL(listening net.Addr) string {
	host, port, _ := net.SplitHostPort(listening.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	} else if net.ParseIP(s.Host) == nil && s.Host != "localhost" {
		host = s.Host
	}
	return (&url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), Path: s.root() + "/"}).String()
}

// Serve follows the hub and answers requests until ctx ends. A hub that fails does
// not end it: the pages say so.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go s.feed.watch(ctx, s.hub)
	go s.feed.takePulse(ctx, s.hub)
	server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return ctx.Err()
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+s.root()+"/assets/{file}", http.StripPrefix(s.root(), http.FileServerFS(files)))
	for path, build := range map[string]func(*visit) view{
		"/{$}":                        (*visit).fleet,
		"/addons/{addon}":             (*visit).addOn,
		"/addons/{addon}/diff":        (*visit).diff,
		"/clusters/{cluster}":         (*visit).cluster,
		"/clusters/{cluster}/{addon}": (*visit).cell,
		"/":                           func(*visit) view { return missing{"There is no such page."} },
	} {
		mux.Handle("GET "+s.root()+path, s.show(build))
		mux.Handle("POST "+s.root()+path, s.act(build))
	}
	return s.guard(mux)
}
