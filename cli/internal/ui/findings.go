package ui

import (
	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/screen"
)

const (
	maxNames   = 3
	maxMessage = 300
)

// finding is a problem, a warning or a pause, told once for all the clusters that have it.
type finding struct {
	Tone                       tone
	Subject, Reason, Age, Text string
	// Path leads to its cause, or to its clusters. It is "" if no page tells more.
	Path string
}

// findings returns what "status" lists, for one add-on or with "" for all.
func (b *board) findings(addon string) (found []finding) {
	concerns := func(name string) bool { return addon == "" || name == addon }
	for _, fault := range b.faults {
		if concerns(fault.AddOn) {
			found = append(found, b.problem(fault))
		}
	}
	for _, group := range health.Group(b.report.Warnings, func(w fleet.Warning) [2]string { return [2]string{w.AddOn, w.Reason} }) {
		if first := group[0]; concerns(first.AddOn) {
			found = append(found, finding{
				Tone: warning, Subject: first.AddOn + " on " + some(group, func(w fleet.Warning) string { return w.Cluster }), Reason: first.Reason,
				Text: screen.Abridge(health.Gist(first.Message), maxMessage), Path: cellPath(first.Cluster, first.AddOn),
			})
		}
	}
	if expiring := b.report.Expiring; len(expiring) > 0 && addon == "" {
		found = append(found, finding{
			Tone: warning, Subject: some(expiring, func(c fleet.Credential) string { return c.Cluster }), Reason: "CredentialExpiring", Path: clusterPath(expiring[0].Cluster),
			Text: "The first hub credential expires in " + screen.Age(b.Now, expiring[0].Expires) + `. To renew one, run "kubectl pennant join" again.`,
		})
	}
	for _, group := range health.Group(b.report.Paused, func(p fleet.Pause) string { return p.AddOn }) {
		if first := group[0]; concerns(first.AddOn) {
			f := finding{Tone: paused, Subject: first.AddOn + " on " + fleet.Where(group, maxNames), Reason: "Paused", Path: addOnPath(first.AddOn)}
			if first.Cluster != "" {
				f.Path = cellPath(first.Cluster, first.AddOn)
			}
			found = append(found, f)
		}
	}
	return found
}

func (b *board) problem(fault fleet.Fault) finding {
	f := finding{Tone: toneOf(fault.Verdict), Subject: fault.Subject, Reason: fault.Reason, Text: fault.Says(false)}
	if !fault.Since.IsZero() {
		f.Age = screen.Age(fault.Since, b.Now)
	}
	switch many := len(fault.Clusters) > 1; {
	case fault.Service != "":
	case fault.Cluster == "":
		f.Path = addOnPath(fault.AddOn)
	case many && fault.AddOn == "":
		f.Path = searchPath("reason:" + fault.Reason)
	case many:
		f.Path = searchPath("addon:"+fault.AddOn, "reason:"+fault.Reason)
	case fault.AddOn == "":
		f.Path = clusterPath(fault.Cluster)
	default:
		f.Path = cellPath(fault.Cluster, fault.AddOn)
	}
	return f
}

func some[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return screen.Some(names, maxNames)
}

// findingList shows the first few findings, and folds more away.
type findingList struct {
	Shown, Folded []finding
	// Omitted counts those beyond both.
	Omitted int
}

// More counts those that are not shown at first.
func (l findingList) More() int { return len(l.Folded) + l.Omitted }

func fold(all []finding) findingList {
	const shown, listed = 4, 50
	return findingList{Shown: all[:min(shown, len(all))], Folded: all[min(shown, len(all)):min(listed, len(all))], Omitted: max(len(all)-listed, 0)}
}
