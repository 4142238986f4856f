package why

import (
	"context"
	"slices"
	"strings"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/verdict"
)

func awaitsDependency(addon *hub.AddOn) bool {
	c := verdict.FalseCondition(addon.Status.Conditions, api.DependenciesCondition)
	return c != nil && c.Reason == api.ReasonAwaitingDependency
}

// readAwaited follows, from each add-on that waits, its first dependency that is not done.
func readAwaited(ctx context.Context, h *hub.Hub, addon *hub.AddOn, cluster *hub.Cluster) (chain []*hub.AddOn, _ error) {
	for visited := []string{addon.Name}; awaitsDependency(addon); visited = append(visited, addon.Name) {
		definition, err := hub.Find(ctx, h.Definitions.Get, addon.Name)
		if definition == nil {
			return chain, err
		}
		names, _ := api.DependsOn(definition) // The add-on's own condition tells of a bad list.
		var next *hub.AddOn
		for _, name := range names {
			dependency, err := hub.Find(ctx, h.AddOns(addon.Namespace).Get, name)
			if err != nil {
				return nil, err
			}
			if dependency != nil && !slices.Contains(visited, name) && !verdict.OfAddOn(dependency, cluster, h.Now()).Done() {
				next = dependency
				break
			}
		}
		if next == nil {
			break
		}
		addon, chain = next, append(chain, next)
	}
	return chain, nil
}

func (e Evidence) needs() []Link {
	c := verdict.FalseCondition(e.AddOn.Status.Conditions, api.DependenciesCondition)
	link := Link{Kind: Needs}
	switch {
	case c == nil:
		return nil
	case c.Reason == api.ReasonAwaitingDependents:
		return []Link{link.is(Waiting, c.Message, Advice{Text: "It goes once the add-ons that need it have left this cluster."})}
	case c.Reason != api.ReasonAwaitingDependency:
		return []Link{link.is(Broken, c.Message, Advice{"Install what is missing, or correct " + api.DependsOnAnnotation + ":", "kubectl edit clustermanagementaddon " + e.AddOn.Name})}
	case len(e.Awaited) == 0:
		return []Link{link.is(Waiting, c.Message)}
	}
	names := make([]string, len(e.Awaited))
	for i, addon := range e.Awaited {
		names[i] = addon.Name
	}
	root := e.Awaited[len(e.Awaited)-1]
	state, v := Waiting, verdict.OfAddOn(root, e.Cluster.Cluster, e.Now)
	if _, why := verdict.ProgressOf(root); !v.Problem() {
		v.Message = why.Message
	} else if v.State == verdict.Failing {
		state = Broken
	}
	link.Subject = strings.Join(names, ", which needs ") + ":"
	return []Link{link.is(state, v.Message, Advice{"Mend that add-on first:", "kubectl pennant why " + e.Cluster.Name + "/" + root.Name})}
}
