// Package settle says whose version of an add-on is to run, on the clusters that a
// restored or rebuilt hub is behind.
package settle

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

// Result is the output of "settle". Its JSON is a public interface.
type Result struct {
	AddOn string     `json:"addon"`
	Use   api.Choice `json:"use"`
	// Clusters are those that were told.
	Clusters []string `json:"clusters"`
}

// Holds passes a choice to each cluster in scope that has something to settle. After a
// failure, the result still says which were told.
func Holds(ctx context.Context, h *hub.Hub, scope fleet.Scope, use api.Choice) (Result, error) {
	r := Result{AddOn: scope.AddOn, Use: use, Clusters: []string{}}
	s, err := fleet.Read(ctx, h, scope)
	if err = cmp.Or(err, s.Check()); err != nil {
		return r, err
	}
	for addon := range s.Installed {
		if told, err := tell(ctx, h, addon, use); err != nil {
			return r, fmt.Errorf("on %s: %w", addon.Namespace, err)
		} else if told {
			r.Clusters = append(r.Clusters, addon.Namespace)
		}
	}
	slices.Sort(r.Clusters)
	return r, nil
}

func tell(ctx context.Context, h *hub.Hub, addon *hub.AddOn, use api.Choice) (told bool, _ error) {
	if !open(addon.Status.Conditions, api.HeldCondition, use) {
		return false, nil
	}
	deployed, err := h.WorksOf(ctx, addon)
	if err != nil {
		return false, err
	}
	for _, work := range deployed {
		if open(work.Status.Conditions, workv1.WorkApplied, use) {
			if _, err := hub.Annotate(ctx, h.Works(work.Namespace).Patch, work, map[string]*string{api.SettleAnnotation: new(string(use))}); hub.IgnoreGone(err) != nil {
				return told, err
			}
			told = true
		}
	}
	return told, nil
}

// open reports whether a choice would change anything. kind is the condition that tells of a hold.
func open(list []metav1.Condition, kind string, use api.Choice) bool {
	reason := conditions.Get(list, kind).Reason
	return reason == api.ReasonHubBehind ||
		use == api.UseHub && (reason == api.ReasonClusterVersionKept || conditions.IsTrue(list, api.UnknownToHubCondition))
}

// Draw lays the result out for people.
func (r Result) Draw() *screen.Page {
	page, where := &screen.Page{}, screen.Some(r.Clusters, 0)
	switch {
	case len(r.Clusters) == 0:
		page.Prose(screen.Plain.Textf("There is nothing to settle for %s.", r.AddOn))
	case r.Use == api.UseHub:
		page.Prose(screen.Good, screen.Plain.Textf(" The hub's version of %s goes to %s, and the objects that it lacks are removed.", r.AddOn, where))
	default:
		page.Prose(screen.Good, screen.Plain.Textf(" %s stays as it is on %s, until you next change it on the hub.", r.AddOn, where))
	}
	return page
}
