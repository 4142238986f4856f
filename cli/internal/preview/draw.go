package preview

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/screen"
)

// What a report leaves out unless it is wide.
const (
	maxGroups = 5
	maxNames  = 5
)

// Draw lays the report out for people. Clusters whose changes differ only by
// their own name are shown once, unless it is wide.
func (r Report) Draw(wide bool) *screen.Page {
	page := &screen.Page{}
	notable := slices.DeleteFunc(slices.Clone(r.Clusters), func(o Outcome) bool {
		return len(o.Changes)+len(o.Warnings) == 0 && o.Error == "" || o.Error != "" && r.Adoption != nil
	})
	groups := health.Group(notable, func(o Outcome) string {
		if wide {
			return o.Cluster
		}
		return strings.ReplaceAll(fmt.Sprint(o.Error, o.Changes, o.Warnings), o.Cluster, "\x00")
	})
	for i, group := range groups {
		if i == maxGroups && !wide {
			page.Gap()
			page.Line(screen.Faint.Textf("… and %s with other changes: -o wide shows all", screen.Count(len(slices.Concat(groups[i:]...)), "cluster")))
			break
		}
		drawGroup(page, group)
	}
	page.Gap()
	r.drawSummary(page, wide)
	r.drawWaves(page, wide)
	if r.Adoption != nil {
		r.Adoption.draw(page, r.AddOn)
	}
	return page
}

func drawGroup(page *screen.Page, group []Outcome) {
	first := group[0]
	title := first.Cluster
	if len(group) > 1 {
		title += ", and likewise " + screen.Some(names(group[1:]), maxNames)
	}
	page.Heading(title)
	if first.Error != "" {
		page.Item(screen.Bad, screen.Red.Text("It cannot be rendered: "+first.Error))
	}
	for _, warning := range first.Warnings {
		page.Item(screen.Warning, screen.Plain.Text(warning))
	}
	for _, change := range first.Changes {
		page.Gap()
		page.Line(screen.Bold.Text(change.subject()), screen.Space(2), screen.Yellow.Text(change.consequence()))
		for line := range strings.Lines(change.Diff) {
			style := map[byte]screen.Style{'+': screen.Green, '-': screen.Red, '@': screen.Cyan}[line[0]]
			page.Line(style.Text(strings.TrimSuffix(line, "\n")))
		}
	}
}

func (c Change) subject() string {
	subject := c.Kind + " " + path.Join(c.Namespace, c.Name)
	if c.HostingCluster != "" {
		subject += " on " + c.HostingCluster
	}
	return subject
}

func (c Change) consequence() string {
	text := map[Action]string{
		Create: "is created", Update: "is updated", Delete: "is deleted",
		Orphan: "leaves the add-on, and stays on the cluster", Ignore: "stays as it is, because of its update strategy",
	}[c.Action]
	if c.Pods != "" {
		text += ", and its pods " + strings.ToLower(string(c.Pods))
	}
	return text
}

func (r Report) drawSummary(page *screen.Page, wide bool) {
	where := func(matches func(Outcome) bool) []string {
		return names(slices.DeleteFunc(slices.Clone(r.Clusters), func(o Outcome) bool { return !matches(o) }))
	}
	list := func(clusters []string) string {
		if wide {
			return screen.Some(clusters, 0)
		}
		return screen.Some(clusters, maxNames)
	}
	total := screen.Count(len(r.Clusters), "cluster")
	changed, failed := where(func(o Outcome) bool { return len(o.Changes) > 0 }), where(func(o Outcome) bool { return o.Error != "" })
	switch {
	case len(r.Clusters) == 0:
		page.Prose(screen.Plain.Textf("No cluster has %s. To see what one would get, name it: CLUSTER/%s", r.AddOn, r.AddOn))
	case len(changed) > 0:
		page.Prose(screen.Bold.Textf("%s would change on %s of %s.", r.AddOn, screen.Number(len(changed)), total))
	case len(failed) == 0:
		page.Prose(screen.Good, screen.Plain.Textf(" Nothing would change on %s.", total))
	}
	if len(failed) > 0 {
		page.Prose(screen.Bad, screen.Plain.Textf(" %s cannot be rendered for %s.", r.AddOn, list(failed)))
	}

	type disruption struct {
		subject string
		pods    Pods
	}
	var order []disruption
	clusters := map[disruption][]string{}
	for _, o := range r.Clusters {
		for _, c := range o.Changes {
			if d := (disruption{c.subject(), c.Pods}); c.Pods == Restart || c.Pods == Stop {
				if clusters[d] = append(clusters[d], o.Cluster); len(clusters[d]) == 1 {
					order = append(order, d)
				}
			}
		}
	}
	for i, d := range order {
		if i == 2*maxGroups && !wide {
			page.Item(screen.Warning, screen.Plain.Textf("So would those of %s more workloads.", screen.Number(len(order)-i)))
			break
		}
		page.Item(screen.Warning, screen.Plain.Textf("The pods of %s would %s on %s.", d.subject, strings.ToLower(string(d.pods)), list(clusters[d])))
	}
	if unsure := where(func(o Outcome) bool { return len(o.Unknown) > 0 }); len(changed) > 0 && len(unsure) > 0 {
		page.Item(screen.Warning, screen.Plain.Textf("More may change, and pods may restart, on %s: only the cluster can tell.", list(unsure)))
	} else if len(changed) > 0 && len(order) == 0 {
		page.Item(screen.Good, screen.Plain.Text("No pod would restart."))
	}
	if paused := where(func(o Outcome) bool { return o.Paused && len(o.Changes) > 0 }); len(paused) > 0 {
		page.Item(screen.Bullet, screen.Plain.Textf("It is paused on %s, where the change waits for \"kubectl pennant resume\".", list(paused)))
	}
}

func (a Adoption) draw(page *screen.Page, addon string) {
	if !a.Possible {
		page.Heading("Stock OCM deploys " + addon + ", and Pennant cannot adopt it")
		for _, obstacle := range a.Obstacles {
			page.Item(screen.Bad, screen.Plain.Text(obstacle))
		}
		return
	}
	page.Heading("Stock OCM deploys " + addon + ", and Pennant can adopt it")
	for i, step := range a.Steps {
		page.Item(screen.Plain.Textf("%d.", i+1), screen.Plain.Text(step))
	}
}

func names(outcomes []Outcome) []string {
	clusters := make([]string, len(outcomes))
	for i, o := range outcomes {
		clusters[i] = o.Cluster
	}
	return clusters
}
