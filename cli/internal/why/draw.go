package why

import (
	"slices"
	"strings"
	"time"

	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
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
		objects := link.Objects
		if !wide {
			objects = link.Notable()
		}
		hidden := len(link.Objects) - len(objects)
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
	r.Traces.draw(page)
	return page
}

func (t Traces) draw(page *screen.Page) {
	if t.LastChange+t.Rollout == "" {
		return
	}
	page.Gap()
	show := func(of, id, link string) {
		if id != "" {
			page.Line(screen.Faint.Textf("Trace of the last %-7s  %s", of, id))
		}
		if link != "" {
			page.Line(screen.Space(2), screen.Plain.Text(link))
		}
	}
	show("change", t.LastChange, t.LastChangeURL)
	if t.Rollout != t.LastChange {
		show("rollout", t.Rollout, t.RolloutURL)
	}
	if !t.tracingSeen {
		page.Line(screen.Faint.Text("Your tracing backend has it only if the services export traces."))
	}
}

// Headline says how the subject stands, in words that follow its name.
func (r Report) Headline() string {
	_, state := r.headline()
	return state
}

// unheard says why the hub hears nothing of a cluster, by the reason of the verdict.
var unheard = map[string]string{
	string(api.AwaitingAcceptance): "waits to be accepted",
	string(api.CutOff):             "is cut off",
	string(api.Revoked):            "is revoked",
	verdict.NoHeartbeatYet:         "has never reported",
	heartbeat.ReasonLost:           "is lost",
}

func (r Report) headline() (screen.Style, string) {
	style, state := screen.Yellow, "has unknown health"
	switch r.Verdict.State {
	case verdict.Available:
		style, state = screen.Green, "is available"
		if !r.Healthy {
			style, state = screen.Yellow, "shows as available, but not all is well"
		}
	case verdict.Degraded:
		state = "is available, and degraded"
	case verdict.Failing:
		style, state = screen.Red, "is failing"
		if r.Verdict.Progress == readiness.Failed && (r.Verdict.Health == readiness.Serving || r.Verdict.Health == readiness.Degraded) {
			state = "is failing: it is available, but its latest version has failed"
		}
	case verdict.Deleting:
		state = "is being deleted"
	case verdict.Unknown:
		if cause, ok := unheard[r.Verdict.Reason]; ok && r.AddOn == "" {
			state = cause
		} else if ok {
			state = "cannot be judged: its cluster " + cause
		}
	}
	return style, state
}

func (r Report) drawHeadline(page *screen.Page, now time.Time) {
	style, state := r.headline()
	spans := []screen.Span{screen.Bold.Text(strings.TrimSuffix(r.Cluster+"/"+r.AddOn, "/")), screen.Space(1), style.Text(state)}
	if !r.Verdict.Since.IsZero() && (r.Healthy || r.Verdict.State != verdict.Available) {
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
		page.Item(screen.Warning, screen.Plain.Text(screen.Abridge(note, maxDetail)))
	}
}

var staleMark = screen.Faint.Text("~")

// IsCause reports whether the link is the report's cause.
func (l Link) IsCause() bool { return l.cause }

// Notable returns the link's objects or, if they are many, those with something to tell.
func (l Link) Notable() []Link {
	if len(l.Objects) <= maxObjects {
		return l.Objects
	}
	return slices.DeleteFunc(slices.Clone(l.Objects), Link.dull)
}

// dull is true of an object with nothing to tell.
func (l Link) dull() bool { return (l.State == OK || l.State == Stale) && l.Detail == "" }

func (l Link) draw(page *screen.Page, kind, branch string, wide bool) {
	mark, style, pointer := screen.Good, screen.Plain, screen.Space(2)
	switch l.State {
	case Broken:
		mark = screen.Bad
	case Waiting:
		mark = screen.Unsure
	case Noted:
		mark = screen.Warning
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
		detail = screen.Abridge(detail, maxDetail)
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
