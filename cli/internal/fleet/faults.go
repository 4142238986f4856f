package fleet

import (
	"slices"
	"strings"

	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/screen"
)

// Faults gathers the problems that are alike, with causes before what may be their
// effects. If exact, those with different messages stay apart.
func (r Report) Faults(exact bool) [][]Problem {
	groups := health.Group(r.Problems, func(p Problem) [5]string {
		key := [5]string{p.Service, p.AddOn, string(p.State), p.Reason}
		if exact {
			key[4] = p.Message
		}
		return key
	})
	slices.SortStableFunc(groups, func(a, b []Problem) int { return a[0].rank() - b[0].rank() })
	return groups
}

// Fault is a group of [Report.Faults], told once.
type Fault struct {
	// Problem is the first, with the time of the earliest.
	Problem
	Subject  string
	Clusters []string
	speaker  string
}

// Tell sums up a group of [Report.Faults].
func Tell(group []Problem) Fault {
	f, alike := Fault{Problem: group[0], Clusters: make([]string, len(group))}, true
	for i, p := range group {
		f.Clusters[i], alike = p.Cluster, alike && p.Message == f.Message
		if p.Since.Before(f.Since) {
			f.Since = p.Since
		}
	}
	if f.Subject = f.Service + strings.Trim(f.Cluster+"/"+f.AddOn, "/"); len(group) > 1 {
		f.Subject = strings.TrimPrefix(f.AddOn+" on "+screen.Count(len(group), "cluster"), " on ")
	}
	if !alike {
		f.speaker = f.Cluster + " says: "
	}
	return f
}

// Says returns the message, abridged unless wide, and whose it is if the clusters' differ.
func (f Fault) Says(wide bool) string {
	if wide {
		return f.speaker + health.Gist(f.Message)
	}
	return f.speaker + screen.Abridge(health.Gist(f.Message), maxMessage)
}

func (p Problem) rank() int { return slices.Index([]bool{p.Service != "", p.AddOn == "", true}, true) }
