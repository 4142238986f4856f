package ui

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/cli/internal/screen"
)

// editionHeader carries, in an answer, the number of the edition that it shows. A request that
// sends it back is answered once there is another, or after longestWait, so that ages count up.
const (
	editionHeader = "Pennant-Edition"
	longestWait   = time.Second
)

// How long a page waits for a read of its own, before it makes do with the last answer.
const (
	updatePatience = 500 * time.Millisecond
	loadPatience   = 2 * time.Second
)

// view is what a page shows between its header and its footer.
type view interface {
	// name returns its template and its title.
	name() (template, title string)
}

// missing is the view of what does not exist, or no longer does.
type missing struct{ Text string }

func (missing) name() (string, string) { return "missing", "Not found" }

// connecting is every view, until the hub has answered.
type connecting struct{}

func (connecting) name() (string, string) { return "connecting", "Connecting" }

// visit is one request for a page, and what the page comes to offer as it is built.
type visit struct {
	*Server
	request *http.Request
	// patience ends when the page has waited long enough for the hub.
	patience context.Context
	edition  edition
	board    *board
	offers   []*offer
}

func (s *Server) visit(r *http.Request, e edition, patience time.Duration, build func(*visit) view) (*visit, view) {
	v := &visit{Server: s, request: r, edition: e}
	if e.board == nil {
		return v, connecting{}
	}
	if v.board = e.board(); e.stale() != nil {
		patience = 0
	}
	var cancel context.CancelFunc
	v.patience, cancel = context.WithTimeout(r.Context(), patience)
	defer cancel()
	return v, build(v)
}

// page is all that the layout shows.
type page struct {
	Options
	Title string
	// Path is the page's own, without a question or an outcome.
	Path string
	// Problems counts the kinds of problem in the whole fleet.
	Problems int
	Alarm    *alarm
	Outcome  *outcome
	// Asking is true while a confirmation is shown. Offer is nil if it has lapsed.
	Asking bool
	Offer  *offer
	View   view
}

// alarm says that the page may be out of date.
type alarm struct{ Title, Cause, Age string }

func (s *Server) show(build func(*visit) view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		e, patience := s.feed.current(), loadPatience
		if shown, err := strconv.ParseUint(r.Header.Get(editionHeader), 10, 64); err == nil {
			ctx, cancel := context.WithTimeout(r.Context(), longestWait)
			defer cancel()
			e, patience = s.feed.after(ctx, shown), updatePatience
		}
		v, shown := s.visit(r, e, patience, build)
		query, status := r.URL.Query(), http.StatusOK
		template, title := shown.name()
		p := page{
			Options: s.Options, Title: title, Path: v.path(nil), Alarm: v.alarm(), View: shown,
			Outcome: s.outcomes.find(query.Get(outcomeParameter)), Asking: query.Has(confirmParameter), Offer: v.chosen(),
		}
		if v.board != nil {
			p.Problems = len(v.board.faults)
		}
		if _, absent := shown.(missing); absent {
			status = http.StatusNotFound
		}
		w.Header().Set(editionHeader, strconv.FormatUint(e.number, 10))
		s.pages.write(w, status, template, p)
	}
}

func (v *visit) alarm() *alarm {
	err := v.edition.stale()
	if err == nil {
		return nil
	}
	a := &alarm{Title: "The hub cannot be read", Cause: v.hub.Explain(err).Error()}
	switch {
	case unreachable(err):
		a.Title = "The hub is out of reach"
	case apierrors.IsForbidden(err):
		a.Title = "A right is missing"
	case apierrors.IsUnauthorized(err):
		a.Title = "The hub does not accept your credentials"
	}
	if v.board != nil {
		a.Age = screen.Age(v.edition.heard, time.Now())
	}
	return a
}

// explain puts into words why a part of the page is missing or old. It is "" for no error.
func (v *visit) explain(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, errPending):
		return "Waiting for the hub…"
	case apierrors.IsForbidden(err):
		return "A right is missing: " + err.Error()
	}
	return v.hub.Explain(err).Error()
}

// path returns the page's own, with these in place of any question or outcome.
func (v *visit) path(more url.Values) string {
	query := v.request.URL.Query()
	query.Del(confirmParameter)
	query.Del(outcomeParameter)
	maps.Copy(query, more)
	return withQuery(strings.TrimPrefix(v.request.URL.EscapedPath(), v.root()), query)
}

// chosen returns the offer that the URL names, or nil.
func (v *visit) chosen() *offer {
	key := v.request.URL.Query().Get(confirmParameter)
	if i := slices.IndexFunc(v.offers, func(o *offer) bool { return o.key == key }); i >= 0 {
		return v.offers[i]
	}
	return nil
}

func withQuery(path string, query url.Values) string {
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

func addOnPath(addon string) string { return "/addons/" + url.PathEscape(addon) }

func clusterPath(cluster string) string { return "/clusters/" + url.PathEscape(cluster) }

func cellPath(cluster, addon string) string {
	return clusterPath(cluster) + "/" + url.PathEscape(addon)
}
