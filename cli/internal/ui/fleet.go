package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/config"
)

// fleetView is the front page.
type fleetView struct {
	Tone     tone
	Headline string
	Clusters tally
	AddOns   int
	Findings findingList
	// Rollouts are those that are under way or have stopped.
	Rollouts []*progress
	Grid     grid
	// Unseen says what the user's rights keep from the page.
	Unseen []string
}

func (fleetView) name() (string, string) { return "fleet", "Fleet" }

func (v *visit) fleet() view {
	b := v.board
	f := fleetView{Clusters: b.clusters, AddOns: len(b.columns), Findings: fold(b.findings("")), Grid: b.grid(gridQueryOf(v.request.URL.Query())), Unseen: v.unseen()}
	f.Tone, f.Headline = b.headline()
	for _, c := range b.columns {
		if c.rollout != nil && c.rollout.Status.Phase != v1alpha1.PhaseComplete {
			f.Rollouts = append(f.Rollouts, progressOf(c.rollout, b.Now))
		}
	}
	slices.SortStableFunc(f.Rollouts, func(a, b *progress) int { return cmp.Compare(a.Tone, b.Tone) })
	return f
}

// headline is green only when "status" exits with 0.
func (b *board) headline() (tone, string) {
	worst, total, troubled := available, b.clusters.Total(), b.clusters.Problems()
	for _, fault := range b.faults {
		worst = min(worst, toneOf(fault.Verdict))
	}
	switch {
	case troubled == 1:
		return worst, fmt.Sprintf("1 of %s needs attention", screen.Count(total, "cluster"))
	case troubled > 1:
		return worst, fmt.Sprintf("%s of %s need attention", screen.Number(troubled), screen.Count(total, "cluster"))
	case len(b.faults) > 0:
		return worst, b.faults[0].Subject + " needs attention"
	case total == 0:
		return waiting, "No clusters yet"
	case b.clusters[updating] > 0:
		return updating, "No problems, and " + screen.Count(b.clusters[updating], "cluster") + " updating"
	}
	return available, "No problems on " + screen.Count(total, "cluster")
}

func (v *visit) unseen() (notes []string) {
	note := func(r right, consequence string) {
		notes = append(notes, fmt.Sprintf("You lack the right to %s, so %s.", r, consequence))
	}
	if v.board.Replicas == nil {
		note(right{verb: "list", resource: coordinationv1.SchemeGroupVersion.WithResource("leases")}, "a service that is down on the hub does not show")
	}
	if r := (right{verb: "list", resource: v1alpha1.AddOnRollouts}); len(v.board.Rollouts) == 0 && v.lacks(r) {
		note(r, "rollouts do not show")
	}
	hashed := slices.ContainsFunc(v.board.columns, func(c *column) bool {
		return slices.ContainsFunc(c.Versions, func(version fleet.Version) bool { return strings.HasPrefix(version.Version, "#") })
	})
	sources := []right{{verb: "list", resource: config.Templates}, {verb: "list", resource: v1alpha1.AddOnCharts}}
	if hashed {
		if i := slices.IndexFunc(sources, v.lacks); i >= 0 {
			note(sources[i], "an add-on without a rollout shows a hash in place of its version")
		}
	}
	return notes
}
