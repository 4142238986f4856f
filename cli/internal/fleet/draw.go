package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/verdict"
)

// What a report leaves out unless it is wide.
const (
	maxGroups  = 12
	maxNames   = 3
	maxMessage = 300
)

// Draw lays the report out for people. Its length follows the number of distinct
// faults and not the size of the fleet, unless it is wide.
func (r Report) Draw(s Snapshot, wide bool) *screen.Page {
	d := drawing{Report: r, now: s.Now, selector: s.Selector, wide: wide, names: maxNames}
	if wide {
		d.names = 0
	}
	d.drawClusters()
	d.drawAddOns()
	d.drawVersions()
	d.drawProblems()
	d.drawWarnings()
	d.drawPaused()
	d.drawExpiring()
	d.drawHint()
	return &d.Page
}

type drawing struct {
	Report
	screen.Page
	now      time.Time
	selector string
	wide     bool
	names    int
}

func (d *drawing) drawClusters() {
	if d.Clusters.Total == 0 && d.selector != "" {
		d.Prose(screen.Plain.Text("No cluster matches " + d.selector + "."))
		return
	} else if d.Clusters.Total == 0 {
		d.Prose(screen.Plain.Text(`No clusters. "kubectl pennant join" adds one.`))
		return
	}
	spans := []screen.Span{screen.Bold.Text(screen.Count(d.Clusters.Total, "cluster"))}
	separator := ": "
	part := func(n int, style screen.Style, state string) {
		if n > 0 {
			spans, separator = append(spans, screen.Plain.Text(separator), style.Text(screen.Number(n)+" "+state)), ", "
		}
	}
	part(d.Clusters.Available, screen.Green, "available")
	part(d.Clusters.Failing, screen.Red, "failing")
	part(d.Clusters.Unknown, screen.Yellow, "unknown")
	d.Line(spans...)
}

func (d *drawing) drawAddOns() {
	d.Gap()
	if len(d.AddOns) == 0 {
		d.Line(screen.Plain.Text("No add-ons."))
		return
	}
	rows := [][]screen.Span{{screen.Bold.Text("ADD-ON"), screen.Bold.Text("AVAILABLE")}}
	for _, s := range d.AddOns {
		style := screen.Plain
		if s.Available == s.Total && s.Total > 0 && s.Degraded == 0 {
			style = screen.Green
		}
		rows = append(rows, []screen.Span{screen.Plain.Text(s.Name), style.Text(screen.Number(s.Available) + "/" + screen.Number(s.Total))})
	}
	column := func(title string, style screen.Style, always bool, count func(Summary) int) {
		if !always && !d.wide && !slices.ContainsFunc(d.AddOns, func(s Summary) bool { return count(s) > 0 }) {
			return
		}
		rows[0] = append(rows[0], screen.Bold.Text(title))
		for i, s := range d.AddOns {
			cell := screen.Faint.Text("0")
			if n := count(s); n > 0 {
				cell = style.Text(screen.Number(n))
			}
			rows[i+1] = append(rows[i+1], cell)
		}
	}
	column("FAILING", screen.Red, true, func(s Summary) int { return s.Failing })
	column("UNKNOWN", screen.Yellow, true, func(s Summary) int { return s.Unknown })
	column("DEGRADED", screen.Yellow, false, func(s Summary) int { return s.Degraded })
	column("UPDATING", screen.Cyan, false, func(s Summary) int { return s.Updating })
	column("DELETING", screen.Plain, false, func(s Summary) int { return s.Deleting })
	column("PAUSED", screen.Yellow, false, func(s Summary) int { return s.Paused })
	d.Table(0, rows)
}

func (d *drawing) drawProblems() {
	if len(d.Problems) == 0 {
		return
	}
	d.Heading("Problems")
	groups := d.Faults(d.wide)
	for i, group := range groups {
		if i == maxGroups && !d.wide {
			d.Line(screen.Faint.Textf("  … and %s more kinds of problem: -o wide shows all", screen.Number(len(groups)-i)))
			break
		}
		d.drawFault(Tell(group))
	}
}

func (d *drawing) drawFault(f Fault) {
	mark, style := screen.Bad, screen.Red
	switch f.State {
	case verdict.Unknown:
		mark, style = screen.Unsure, screen.Yellow
	case verdict.Degraded, verdict.Available:
		mark, style = screen.Warning, screen.Yellow
	}
	title := []screen.Span{screen.Space(2), mark, screen.Space(1), screen.Bold.Text(f.Subject), screen.Space(2), style.Text(screen.Truncate(f.Reason, 60))}
	if !f.Since.IsZero() {
		title = append(title, screen.Faint.Text("  "+screen.Age(f.Since, d.now)))
	}
	d.Line(title...)
	d.Prose(screen.Space(4), screen.Plain.Text(f.Says(d.wide)))
	if len(f.Clusters) > 1 {
		d.Prose(screen.Space(4), screen.Faint.Text(screen.Some(f.Clusters, d.names)))
	}
}

func (d *drawing) drawWarnings() {
	if len(d.Warnings) == 0 {
		return
	}
	d.Heading("Warnings")
	groups := health.Group(d.Warnings, func(w Warning) [2]string { return [2]string{w.AddOn, w.Reason} })
	for i, group := range groups {
		if i == maxGroups && !d.wide {
			d.Line(screen.Faint.Textf("  … and %s more: -o wide shows all", screen.Number(len(groups)-i)))
			break
		}
		clusters, message := make([]string, len(group)), group[0].Message
		for i, w := range group {
			clusters[i] = w.Cluster
		}
		if !d.wide {
			message = screen.Abridge(message, maxMessage)
		}
		subject := strings.TrimPrefix(group[0].AddOn+" on "+screen.Some(clusters, d.names), " on ")
		d.Item(screen.Warning, screen.Plain.Textf("%s: %s", subject, message))
	}
}

func (d *drawing) drawPaused() {
	if len(d.Paused) == 0 {
		return
	}
	type reach struct {
		addon      string
		everywhere bool
	}
	d.Heading("Paused")
	for _, group := range health.Group(d.Paused, func(p Pause) reach { return reach{p.AddOn, p.Cluster == ""} }) {
		d.Item(screen.Bullet, screen.Plain.Textf("%s on %s", group[0].AddOn, Where(group, d.names)))
	}
}

// Where names the clusters of an add-on's pauses, as [screen.Some] does.
func Where(pauses []Pause, limit int) string {
	clusters := make([]string, len(pauses))
	for i, pause := range pauses {
		clusters[i] = cmp.Or(pause.Cluster, "every cluster")
	}
	return screen.Some(clusters, limit)
}

func (d *drawing) drawExpiring() {
	if len(d.Expiring) == 0 {
		return
	}
	clusters := make([]string, len(d.Expiring))
	for i, c := range d.Expiring {
		clusters[i] = c.Cluster + " in " + screen.Age(d.now, c.Expires)
	}
	d.Heading("Credentials that expire soon")
	d.Item(screen.Warning, screen.Plain.Text(screen.Some(clusters, d.names)+`. To renew one, run "kubectl pennant join" again.`))
}

func (d *drawing) drawHint() {
	i := slices.IndexFunc(d.Problems, func(p Problem) bool { return p.AddOn != "" && p.Cluster != "" })
	if i < 0 {
		i = slices.IndexFunc(d.Problems, func(p Problem) bool { return p.Cluster != "" })
	}
	if i >= 0 {
		d.Gap()
		target := strings.TrimSuffix(d.Problems[i].Cluster+"/"+d.Problems[i].AddOn, "/")
		d.Line(screen.Plain.Text("To see why: "), screen.Cyan.Text("kubectl pennant why "+target))
	}
}
