// Package pruning decides which of the objects that a version has dropped may go
// now. None goes while part of the version is refused, unless it is itself in the
// way, and none goes that the version needs.
package pruning

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
)

// Version is all that an owner wants now, and how the cluster took it.
type Version struct {
	Manifests []*manifest.Manifest
	Refusals  []Refusal
	// Postpone, if not empty, is another reason to prune nothing yet.
	Postpone string
}

// Refusal is why the cluster did not accept an object.
type Refusal struct {
	Object  manifest.ID
	Message string
}

// Plan is what to do with leftovers.
type Plan struct {
	// Steps are in the reverse of the order of applying.
	Steps []Step
	// Notes tell of those that stay for now.
	Notes []string
}

// Step removes one object.
type Step struct {
	inventory.Entry
	// Only, if set, says whether the live object is indeed in the way.
	Only func(*unstructured.Unstructured) bool
}

// Plan sorts the leftovers. Those that are kept are never deleted, so nothing
// speaks against letting go of them.
func (v Version) Plan(leftovers []inventory.Entry, kept func(manifest.ID) bool) Plan {
	var plan Plan
	postpone := v.Postpone
	if len(v.Refusals) > 0 {
		postpone = "part of the new version is not applied"
	}
	users := v.Users()
	for _, entry := range slices.SortedStableFunc(slices.Values(leftovers), func(a, b inventory.Entry) int {
		return cmp.Compare(manifest.Stage(b.Resource), manifest.Stage(a.Resource))
	}) {
		switch user, needed := users[entry.ID]; {
		case kept(entry.ID), !needed && postpone == "":
			plan.Steps = append(plan.Steps, Step{Entry: entry})
		case needed:
			plan.Notes = append(plan.Notes, fmt.Sprintf("%s is kept, because %s needs it", manifest.Describe(entry.ID), manifest.Describe(user)))
		default:
			if only := v.obstacle(entry.ID); only != nil {
				plan.Steps = append(plan.Steps, Step{Entry: entry, Only: only})
			}
			plan.Notes = append(plan.Notes, fmt.Sprintf("%s is kept for now, because %s", manifest.Describe(entry.ID), postpone))
		}
	}
	return plan
}

// Users returns, for each object that is needed, the first that needs it. What
// the version has a manifest for is that manifest's to look after.
func (v Version) Users() map[manifest.ID]manifest.ID {
	users := map[manifest.ID]manifest.ID{}
	for _, m := range slices.Backward(v.Manifests) {
		for _, id := range m.Needs() {
			users[id] = m.ID()
		}
	}
	for _, m := range v.Manifests {
		delete(users, m.ID())
	}
	return users
}
