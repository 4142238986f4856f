package rollout

import (
	"fmt"
	"slices"
	"strings"

	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

const (
	barWidth   = 30
	waveWidth  = 20
	maxNames   = 20
	maxGroups  = 10
	maxMessage = 300
)

// Bar draws the rollout in one line, or in one for each wave. live is true on a terminal.
func (r Report) Bar(live bool) *screen.Page {
	var page screen.Page
	switch {
	case r.selector != "":
		page.Prose(screen.Plain.Textf("No cluster has %s yet, since none matches %q. To see their labels: kubectl get managedclusters --show-labels", r.AddOn, r.selector))
	case r.outdated:
		page.Prose(screen.Plain.Textf("Waiting for the hub to take up the latest change to %s.", r.AddOn))
	case r.Rollout != nil:
		r.drawWaves(&page, live)
	case r.Total == 0:
		page.Prose(screen.Plain.Textf("No cluster has %s yet.", r.AddOn))
	default:
		counts := fmt.Sprintf("  %s/%s", screen.Number(r.Done), screen.Count(r.Total, "cluster"))
		if len(r.Failed) > 0 {
			counts += ", " + screen.Number(len(r.Failed)) + " failed"
		}
		page.Line(slices.Concat([]screen.Span{screen.Bold.Text(r.AddOn), screen.Space(2)},
			bar(r.Done, len(r.Failed), r.Total, barWidth), []screen.Span{screen.Plain.Text(counts)})...)
	}
	return &page
}

// bar still shows one failure in ten thousand, and is full only at the end.
func bar(done, failed, total, width int) []screen.Span {
	total = max(total, 1)
	failed = (failed*width + total - 1) / total
	done = min(done*width/total, width-failed)
	return []screen.Span{
		screen.Green.Text(strings.Repeat("█", done)), screen.Red.Text(strings.Repeat("▒", failed)), screen.Faint.Text(strings.Repeat("░", width-done-failed)),
	}
}

// Explain adds to a page the clusters that have failed or are waited for.
func (r Report) Explain(page *screen.Page, wide bool) {
	if r.Cause != "" {
		page.Item(screen.Bad, screen.Plain.Text(health.Gist(r.Cause)))
	}
	if r.outdated {
		return
	}
	if r.inWaves() {
		r.explainWaves(page, wide)
	} else if r.Cause == "" {
		explain(page, screen.Bad, screen.Red, r.Failed, wide)
		explain(page, screen.Unsure, screen.Yellow, r.Waiting, wide)
	}
}

// inWaves reports whether a rollout has more to tell than its clusters do.
func (r Report) inWaves() bool {
	return r.Rollout != nil && r.Rollout.Phase != v1alpha1.PhaseComplete && r.Result != Complete
}

func explain(page *screen.Page, mark screen.Span, style screen.Style, laggards []Laggard, wide bool) {
	groups := health.Group(laggards, func(l Laggard) string { return l.Reason })
	for i, group := range groups {
		clusters := make([]string, len(group))
		for i, l := range group {
			clusters[i] = l.Cluster
		}
		names, message := screen.Some(clusters, 0), health.Gist(group[0].Message)
		if !wide {
			names, message = screen.Some(clusters, maxNames), screen.Abridge(message, maxMessage)
		}
		if i == maxGroups && !wide {
			page.Line(screen.Faint.Textf("  … and %d more reasons: -o wide shows all", len(groups)-i))
			return
		}
		page.Prose(screen.Space(2), mark, screen.Space(1), style.Text(screen.Truncate(group[0].Reason, 60)), screen.Space(2), screen.Bold.Text(names))
		page.Prose(screen.Space(4), screen.Plain.Text(message))
	}
}

// Conclusion says, below the bar, how the rollout ended and where to look next.
func (r Report) Conclusion(wide bool) *screen.Page {
	page := &screen.Page{}
	r.Explain(page, wide)
	if r.Result == Complete {
		page.Prose(screen.Good, screen.Plain.Textf(" %s is up to date and available on %s.", r.AddOn, screen.Count(r.Total, "cluster")))
	}
	if r.Cause != "" && r.Rollout != nil && r.Rollout.Revision > 0 {
		page.Gap()
		page.Line(screen.Plain.Text("To see what changed: "), screen.Cyan.Text("kubectl pennant rollout history "+r.AddOn))
	} else if laggards := slices.Concat(r.Failed, r.Waiting); len(laggards) > 0 && r.Cause == "" && !r.inWaves() {
		page.Gap()
		page.Line(screen.Plain.Text("To see why: "), screen.Cyan.Textf("kubectl pennant why %s/%s", laggards[0].Cluster, r.AddOn))
	}
	return page
}
