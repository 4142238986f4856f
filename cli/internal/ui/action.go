package ui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// confirmParameter names an offer. A GET asks about it, and a POST carries it out.
	confirmParameter = "confirm"
	outcomeParameter = "outcome"

	actionTimeout = 30 * time.Second
	keptOutcomes  = 64
)

// offer is something that the user can do on a page.
type offer struct {
	// key names the action and the state that it is offered in. So a confirmation is for
	// what the user saw, and lapses if the rollout moves on before it is given.
	key   string
	needs []right
	run   func(context.Context) (outcome, error)

	Label, Question, Detail string
	// Command does the same on a terminal.
	Command string
	// Style is "primary", "danger" or "".
	Style string
	// Path leads to the confirmation. Denied says why the user cannot go there, or is "".
	Path, Denied string
}

// right is a request that the hub may allow.
type right struct {
	verb            string
	resource        schema.GroupVersionResource
	namespace, name string
}

func (r right) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", r.verb, r.resource.Resource, strings.Trim(r.namespace+"/"+r.name, "/")))
}

// lacks is true only if the hub says so. It is the hub that refuses a request, and not this.
func (v *visit) lacks(r right) bool {
	denied, _ := v.rights.get(v.patience, r.String(), "", func(ctx context.Context) (bool, error) {
		review, err := v.reviews.Create(ctx, &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: r.verb, Group: r.resource.Group, Resource: r.resource.Resource, Namespace: r.namespace, Name: r.name},
		}}, metav1.CreateOptions{})
		return err == nil && !review.Status.Allowed, err
	})
	return denied
}

// toolbar is some offers, side by side.
type toolbar []*offer

// Denials returns each reason for a denial once.
func (t toolbar) Denials() (reasons []string) {
	for _, o := range t {
		if o.Denied != "" && !slices.Contains(reasons, o.Denied) {
			reasons = append(reasons, o.Denied)
		}
	}
	return reasons
}

// offer puts offers on the page.
func (v *visit) offer(offers ...*offer) toolbar {
	if v.ReadOnly {
		return nil
	}
	for _, o := range offers {
		o.Path = v.path(url.Values{confirmParameter: {o.key}})
		if v.edition.stale() != nil {
			o.Denied = "Nothing can be changed while the page is out of date."
		} else if i := slices.IndexFunc(o.needs, v.lacks); i >= 0 {
			o.Denied = "You lack the right to " + o.needs[i].String() + "."
		}
	}
	v.offers = append(v.offers, offers...)
	return offers
}

// act carries out an offer of the page as it is now, and leads back to the page.
func (s *Server) act(build func(*visit) view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, _ := s.visit(r, s.feed.current(), readTimeout, build)
		// What was confirmed is finished, even if the tab is closed.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), actionTimeout)
		defer cancel()
		id := s.outcomes.add(v.carryOut(ctx))
		http.Redirect(w, r, s.root()+v.path(url.Values{outcomeParameter: {id}}), http.StatusSeeOther)
	}
}

func (v *visit) carryOut(ctx context.Context) outcome {
	o := v.chosen()
	switch {
	case v.ReadOnly:
		return outcome{Failed: true, Text: "Nothing was changed, as this page is read-only."}
	case o == nil:
		return outcome{Failed: true, Text: "Nothing was changed, as things have moved on since you were asked."}
	case o.Denied != "":
		return outcome{Failed: true, Text: o.Denied}
	}
	result, err := o.run(ctx)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return outcome{Failed: true, Text: fmt.Sprintf("There was no answer in %s. A request that was sent stays, and may still be met.", actionTimeout)}
	case err != nil:
		return outcome{Failed: true, Text: v.explain(err)}
	}
	return result
}

// outcome is what came of an action.
type outcome struct {
	Failed bool
	Text   string
	Notes  []string
}

// outcomes keeps the last few, so that a URL carries only their numbers and cannot put words on a page.
type outcomes struct {
	mu    sync.Mutex
	count int
	kept  [keptOutcomes]outcome
}

func (o *outcomes) add(next outcome) (id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.count++
	o.kept[o.count%keptOutcomes] = next
	return strconv.Itoa(o.count)
}

func (o *outcomes) find(id string) *outcome {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := strconv.Atoi(id)
	if err != nil || n < 1 || n > o.count || n <= o.count-keptOutcomes {
		return nil
	}
	return new(o.kept[n%keptOutcomes])
}
