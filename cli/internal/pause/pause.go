// Package pause pauses and resumes add-ons, for the fleet or for some clusters.
package pause

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
)

const workers = 16

// Result is the output of "pause" and "resume". Its JSON is a public interface.
type Result struct {
	Changed   []fleet.Pause `json:"changed"`
	Unchanged []fleet.Pause `json:"unchanged"`
	Warnings  []string      `json:"warnings"`
}

// Set pauses or resumes. It marks the add-on's definition if the scope is the
// whole fleet, and otherwise the add-on of each cluster in it. After a
// failure, the result still says what was changed.
func Set(ctx context.Context, h *hub.Hub, scope fleet.Scope, paused bool) (Result, error) {
	r := Result{Changed: []fleet.Pause{}, Unchanged: []fleet.Pause{}, Warnings: []string{}}
	s, err := fleet.Read(ctx, h, scope)
	if err = cmp.Or(err, s.Check()); err != nil {
		return r, err
	}
	annotation := map[string]*string{api.PausedAnnotation: nil}
	if paused {
		annotation[api.PausedAnnotation] = new("true")
	}
	var group errgroup.Group
	var mu sync.Mutex
	group.SetLimit(workers)
	set := func(pause fleet.Pause, was bool, annotate func() error) {
		group.Go(func() error {
			list := &r.Unchanged
			if was != paused {
				if err := annotate(); err != nil {
					return err
				}
				list = &r.Changed
			}
			mu.Lock()
			defer mu.Unlock()
			*list = append(*list, pause)
			return nil
		})
	}

	definition := s.Definition()
	everywhere := scope.Cluster == "" && scope.Selector == "" && definition != nil
	if everywhere {
		set(fleet.Pause{AddOn: scope.AddOn}, hub.Paused(definition), func() error {
			_, err := hub.Annotate(ctx, h.Definitions.Patch, definition, annotation)
			return err
		})
	} else {
		for addon := range s.Installed {
			set(fleet.Pause{AddOn: addon.Name, Cluster: addon.Namespace}, hub.Paused(addon), func() error {
				_, err := hub.Annotate(ctx, h.AddOns(addon.Namespace).Patch, addon, annotation)
				return err
			})
		}
	}
	if err = group.Wait(); err == nil && len(r.Changed)+len(r.Unchanged) == 0 {
		err = fmt.Errorf("%s is not installed on %s", scope.AddOn, cmp.Or(scope.Cluster, "any cluster that matches "+scope.Selector))
	}
	for _, list := range [][]fleet.Pause{r.Changed, r.Unchanged} {
		slices.SortFunc(list, func(a, b fleet.Pause) int { return cmp.Compare(a.Cluster, b.Cluster) })
	}
	if warning := caveat(s, paused, everywhere); warning != "" && err == nil {
		r.Warnings = append(r.Warnings, warning)
	}
	return r, err
}

// caveat says why a pause may not do what its user expects, or returns "".
func caveat(s fleet.Snapshot, paused, everywhere bool) string {
	var held []string
	for addon := range s.Installed {
		if hub.Paused(addon) {
			held = append(held, addon.Namespace)
		}
	}
	switch definition := s.Definition(); {
	case paused && slices.ContainsFunc(s.Clusters, hub.Stock) && !hub.Adopted(definition):
		return "Stock OCM deploys " + s.AddOn + " and ignores the brake. It holds only once Pennant has adopted the add-on."
	case !paused && !everywhere && definition != nil && hub.Paused(definition):
		return fmt.Sprintf(`%s is still paused on every cluster: "kubectl pennant resume %s" ends that.`, s.AddOn, s.AddOn)
	case !paused && everywhere && len(held) > 0:
		return fmt.Sprintf(`%s is still paused on %s: "kubectl pennant resume %s/%s" ends that for one.`, s.AddOn, screen.Some(held, 3), held[0], s.AddOn)
	}
	return ""
}
