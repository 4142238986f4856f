package rollout

import (
	"fmt"
	"slices"
	"strings"

	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/screen"
)

const (
	barWidth   = 30
	maxNames   = 20
	maxGroups  = 10
	maxMessage = 300
)

// Bar draws the rollout in one line.
func (r Report) Bar() *screen.Page {
	var page screen.Page
	if r.Total == 0 {
		page.Prose(screen.Plain.Textf("No cluster has %s yet.", r.AddOn))
		return &page
	}
	// One failure in ten thousand still shows, and the bar is full only at the end.
	failed := (len(r.Failed)*barWidth + r.Total - 1) / r.Total
	done := min(r.Done*barWidth/r.Total, barWidth-failed)
	counts := fmt.Sprintf("  %s/%s clusters", screen.Number(r.Done), screen.Number(r.Total))
	if len(r.Failed) > 0 {
		counts += ", " + screen.Number(len(r.Failed)) + " failed"
	}
	page.Line(screen.Bold.Text(r.AddOn), screen.Space(2), screen.Green.Text(strings.Repeat("█", done)), screen.Red.Text(strings.Repeat("▒", failed)),
		screen.Faint.Text(strings.Repeat("░", barWidth-done-failed)), screen.Plain.Text(counts))
	return &page
}

// Explain adds to a page the clusters that have failed or are waited for.
func (r Report) Explain(page *screen.Page, wide bool) {
	explain(page, screen.Bad, screen.Red, r.Failed, wide)
	explain(page, screen.Unsure, screen.Yellow, r.Waiting, wide)
}

func explain(page *screen.Page, mark screen.Span, style screen.Style, laggards []Laggard, wide bool) {
	groups := health.Group(laggards, func(l Laggard) string { return l.Reason })
	for i, group := range groups {
		clusters := make([]string, len(group))
		for i, l := range group {
			clusters[i] = l.Cluster
		}
		names, message := screen.Some(clusters, 0), group[0].Message
		if !wide {
			names, message = screen.Some(clusters, maxNames), screen.Shorten(message, maxMessage)
		}
		if i == maxGroups && !wide {
			page.Line(screen.Faint.Textf("  … and %d more reasons: -o wide shows all", len(groups)-i))
			return
		}
		page.Prose(screen.Space(2), mark, screen.Space(1), style.Text(screen.Shorten(group[0].Reason, 60)), screen.Space(2), screen.Bold.Text(names))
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
	if laggards := slices.Concat(r.Failed, r.Waiting); len(laggards) > 0 {
		page.Gap()
		page.Line(screen.Plain.Text("To see why: "), screen.Cyan.Textf("kubectl pennant why %s/%s", laggards[0].Cluster, r.AddOn))
	}
	return page
}
