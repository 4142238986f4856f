package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
)

// Request is one call to the API server, in RBAC's terms.
type Request struct {
	Time time.Time
	// Verb is get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is empty for discovery and probes. Name is empty for a create.
	Group, Resource, Subresource, Namespace, Name string

	Path  string
	Query url.Values
	Body  []byte
	// Code is the status of the answer, even of one that was then lost. It is 0
	// while there is none.
	Code int
}

func (r Request) String() string { return fmt.Sprintf("%s %s -> %d", r.Verb, r.Path, r.Code) }

var requestInfo = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func describe(r *http.Request) (*Request, error) {
	info, err := requestInfo.NewRequestInfo(r)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return &Request{
		Time: time.Now(), Verb: info.Verb,
		Group: info.APIGroup, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: info.Name,
		Path: r.URL.Path, Query: r.URL.Query(), Body: body,
	}, nil
}

// Match chooses requests. Where several are given, all must hold.
type Match func(Request) bool

func matchAll(r Request, matches []Match) bool {
	return !slices.ContainsFunc(matches, func(match Match) bool { return !match(r) })
}

// Reads matches gets and lists of objects: not watches, discovery or probes.
func Reads(r Request) bool { return r.Resource != "" && Verb("get", "list")(r) }

// Writes matches the requests that change objects.
func Writes(r Request) bool {
	return Verb("create", "update", "patch", "delete", "deletecollection")(r)
}

// Watches matches watches.
func Watches(r Request) bool { return r.Verb == "watch" }

// Work matches what an idle service never sends: reads and writes, other than
// of Leases.
func Work(r Request) bool { return (Reads(r) || Writes(r)) && r.Resource != "leases" }

// Verb matches any of the verbs.
func Verb(verbs ...string) Match {
	return func(r Request) bool { return slices.Contains(verbs, r.Verb) }
}

// Resource matches any of the resources, written as in RBAC: "manifestworks"
// does not cover "manifestworks/status".
func Resource(resources ...string) Match {
	return func(r Request) bool { return slices.Contains(resources, path.Join(r.Resource, r.Subresource)) }
}

// Namespace matches requests in one namespace.
func Namespace(namespace string) Match {
	return func(r Request) bool { return r.Namespace == namespace }
}

// Name matches requests for objects of one name.
func Name(name string) Match { return func(r Request) bool { return r.Name == name } }

// Code matches recorded requests by the status of their answer.
func Code(code int) Match { return func(r Request) bool { return r.Code == code } }

// Not matches what match does not.
func Not(match Match) Match { return func(r Request) bool { return !match(r) } }

// Times matches the first n requests that it is asked about, so give it last.
func Times(n int) Match {
	var seen atomic.Int64
	return func(Request) bool { return seen.Add(1) <= int64(n) }
}
