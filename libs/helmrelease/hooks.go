package helmrelease

import (
	"cmp"
	"slices"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/render"
)

// Event is a moment at which hooks run.
type Event = releasev1.HookEvent

// The events of an uninstallation.
const (
	PreDelete  = releasev1.HookPreDelete
	PostDelete = releasev1.HookPostDelete
)

// Events returns those before and after a revision's objects are applied.
func Events(upgrade bool) (before, after Event) {
	if upgrade {
		return releasev1.HookPreUpgrade, releasev1.HookPostUpgrade
	}
	return releasev1.HookPreInstall, releasev1.HookPostInstall
}

// known are Helm's events. It drops a hook that names any other.
var known = []string{
	"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success",
}

// HooksAt returns the hooks of an event, in the order in which Helm runs them.
func HooksAt(event Event, objects []*unstructured.Unstructured) (hooks []render.Hook) {
	for _, object := range objects {
		h := render.HookOf(object)
		if slices.Contains(h.Events, string(event)) && !slices.ContainsFunc(h.Events, func(e string) bool { return !slices.Contains(known, e) }) {
			hooks = append(hooks, h)
		}
	}
	slices.SortStableFunc(hooks, func(a, b render.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Object.GetName(), b.Object.GetName()))
	})
	return hooks
}

// Skipped reports whether a spec's skipHooks names a hook or its event.
func Skipped(h render.Hook, event Event, skipHooks []string) bool {
	return slices.Contains(skipHooks, string(event)) || render.Skipped(h.Object, skipHooks)
}

// Runs reports whether a hook is a Job or a Pod, whose end is awaited.
func Runs(h render.Hook) bool {
	kind := h.Object.GroupVersionKind()
	return kind.Group == "batch" && kind.Kind == "Job" || kind.Group == "" && kind.Kind == "Pod"
}
