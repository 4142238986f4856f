package why

import (
	"slices"
	"strings"
	"time"

	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/screen"
)

// What a report leaves out unless it is wide.
const (
	maxObjects = 8
	maxDetail  = 400
)

// kindWidth fits the longest [Kind].
const kindWidth = len(Heartbeat)

// Draw lays the report out for people.
func (r Report) Draw(now time.Time, wide bool) *screen.Page {
	page := &screen.Page{}
	r.drawHeadline(page, now)
	page.Gap()
	for _, link := range r.Chain {
		link.draw(page, string(link.Kind), "", wide)
		objects, hidden := link.Objects, 0
		if len(objects) > maxObjects && !wide {
			objects = slices.DeleteFunc(slices.Clone(objects), Link.dull)
			hidden = len(link.Objects) - len(objects)
		}
		for i, object := range objects {
			branch := "├ "
			if i == len(objects)-1 && hidden == 0 {
				branch = "└ "
			}
			object.draw(page, "", branch, wide)
		}
		if hidden > 0 {
			page.Line(screen.Space(kindWidth+6), screen.Faint.Textf("└ %s, all applied", screen.Count(hidden, "other object")))
		}
	}
	r.drawNotes(page)
	if len(r.Advice) > 0 {
		page.Heading("What to try")
	}
	for _, advice := range r.Advice {
		page.Prose(screen.Space(2), screen.Plain.Text(advice.Text))
		if advice.Command != "" {
			page.Suggest(advice.Command)
		}
	}
	var traces [][]screen.Span
	for _, trace := range [][2]string{{"Trace of the last change", r.Traces.LastChange}, {"Trace of the last rollout", r.Traces.Rollout}} {
		if trace[1] != "" {
			traces = append(traces, []screen.Span{screen.Faint.Text(trace[0]), screen.Faint.Text(trace[1])})
		}
	}
	if len(traces) > 0 {
		page.Gap()
		page.Table(0, traces)
		if r.Traces.Rollout == "" { // Only a rollout shows that tracing is on.
			page.Line(screen.Faint.Text("It exists if tracing was on."))
		}
	}
	return page
}

func (r Report) drawHeadline(page *screen.Page, now time.Time) {
	style, state := screen.Yellow, "has unknown health"
	switch r.Verdict.State {
	case health.Available:
		style, state = screen.Green, "is available"
		if !r.Healthy {
			style, state = screen.Yellow, "shows as available, but not all is well"
		}
	case health.Failing:
		style, state = screen.Red, "is failing"
	case health.Deleting:
		state = "is being deleted"
	}
	spans := []screen.Span{screen.Bold.Text(strings.TrimSuffix(r.Cluster+"/"+r.AddOn, "/")), screen.Space(1), style.Text(state)}
	if !r.Verdict.Since.IsZero() && (r.Healthy || r.Verdict.State != health.Available) {
		spans = append(spans, screen.Faint.Textf(" (for %s)", screen.Age(r.Verdict.Since, now)))
	}
	page.Line(spans...)
}

func (r Report) drawNotes(page *screen.Page) {
	notes := r.Warnings
	if r.Paused {
		notes = append([]string{`The add-on is paused, so no change reaches it until "kubectl pennant resume".`}, notes...)
	}
	if first(r.Chain, Stale) != nil {
		page.Gap()
		page.Item(staleMark, screen.Faint.Text("was so when the cluster last reported, and may not be now"))
	}
	if len(notes) > 0 {
		page.Gap()
	}
	for _, note := range notes {
		page.Item(screen.Warning, screen.Plain.Text(screen.Shorten(note, maxDetail)))
	}
}

var staleMark = screen.Faint.Text("~")

// dull is true of an object with nothing to tell.
func (l Link) dull() bool { return (l.State == OK || l.State == Stale) && l.Detail == "" }

func (l Link) draw(page *screen.Page, kind, branch string, wide bool) {
	mark, style, pointer := screen.Good, screen.Plain, screen.Space(2)
	switch l.State {
	case Broken:
		mark = screen.Bad
	case Waiting:
		mark = screen.Unsure
	case Stale:
		mark, style = staleMark, screen.Faint
	}
	if l.cause {
		if style = screen.Red; l.State == Waiting {
			style = screen.Yellow
		}
		pointer = style.Text("▶ ")
	}
	detail := l.Detail
	if !wide {
		detail = screen.Shorten(detail, maxDetail)
	}
	separator := " "
	if l.Kind == Verdict && (l.cause || wide) {
		separator = ": "
	} else if l.Kind == Verdict {
		detail = "" // The links above have said it better.
	}
	page.Prose(pointer, mark, screen.Space(1), screen.Bold.Text(kind), screen.Space(kindWidth-len(kind)+2),
		screen.Faint.Text(branch), style.Text(strings.TrimSpace(l.Subject+separator+detail)))
}
