package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/screen"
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
	d.drawProblems()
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
		if s.Available == s.Total && s.Total > 0 {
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
	groups := health.Group(d.Problems, func(p Problem) [5]string {
		key := [5]string{p.Service, p.AddOn, string(p.State), p.Reason}
		if d.wide {
			key[4] = p.Message
		}
		return key
	})
	// Causes come before what may be their effects.
	slices.SortStableFunc(groups, func(a, b []Problem) int { return a[0].rank() - b[0].rank() })
	for i, group := range groups {
		if i == maxGroups && !d.wide {
			d.Line(screen.Faint.Textf("  … and %s more kinds of problem: -o wide shows all", screen.Number(len(groups)-i)))
			break
		}
		d.drawGroup(group)
	}
}

func (p Problem) rank() int { return slices.Index([]bool{p.Service != "", p.AddOn == "", true}, true) }

func (d *drawing) drawGroup(group []Problem) {
	first, since, alike := group[0], group[0].Since, true
	clusters := make([]string, len(group))
	for i, p := range group {
		clusters[i], alike = p.Cluster, alike && p.Message == first.Message
		if p.Since.Before(since) {
			since = p.Since
		}
	}
	subject := first.Service + strings.Trim(first.Cluster+"/"+first.AddOn, "/")
	if len(group) > 1 {
		subject = strings.TrimPrefix(first.AddOn+" on "+screen.Count(len(group), "cluster"), " on ")
	}
	mark, style := screen.Bad, screen.Red
	if first.State == health.Unknown {
		mark, style = screen.Unsure, screen.Yellow
	}
	title := []screen.Span{screen.Space(2), mark, screen.Space(1), screen.Bold.Text(subject), screen.Space(2), style.Text(screen.Shorten(first.Reason, 60))}
	if !since.IsZero() {
		title = append(title, screen.Faint.Text("  "+screen.Age(since, d.now)))
	}
	d.Line(title...)

	message := first.Message
	if !d.wide {
		message = screen.Shorten(message, maxMessage)
	}
	if !alike {
		message = first.Cluster + " says: " + message
	}
	d.Prose(screen.Space(4), screen.Plain.Text(message))
	if len(group) > 1 {
		d.Prose(screen.Space(4), screen.Faint.Text(screen.Some(clusters, d.names)))
	}
}

func (d *drawing) drawPaused() {
	if len(d.Paused) == 0 {
		return
	}
	type brake struct {
		addon      string
		everywhere bool
	}
	d.Heading("Paused")
	for _, group := range health.Group(d.Paused, func(p Pause) brake { return brake{p.AddOn, p.Cluster == ""} }) {
		d.Item(screen.Bullet, screen.Plain.Textf("%s on %s", group[0].AddOn, Where(group, d.names)))
	}
}

// Where names the clusters of an add-on's brakes, as [screen.Some] does.
func Where(brakes []Pause, limit int) string {
	clusters := make([]string, len(brakes))
	for i, brake := range brakes {
		clusters[i] = cmp.Or(brake.Cluster, "every cluster")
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
