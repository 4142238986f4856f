package ui

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
)

// board is the report of "status", laid out as clusters by add-ons. It is shared: do not change it.
type board struct {
	fleet.Snapshot
	report fleet.Report
	faults []fleet.Fault

	// rows and columns are in the order of their names.
	rows    []*row
	columns []*column
	// labels are the keys of all the clusters' labels.
	labels []string
	// clusters counts each by the worst that it has.
	clusters tally
}

// row is a cluster.
type row struct {
	Name string
	// Tone is that of the cluster itself, and Reasons are those of its own problems.
	Tone    tone
	Reasons []string
	// cluster is nil if add-ons name a cluster that the hub does not have.
	cluster *hub.Cluster
	cells   []cell
}

// column is an add-on.
type column struct {
	fleet.Summary
	Tally tally
	// Either may be nil.
	definition *hub.Definition
	rollout    *hub.Rollout
}

// cell is an add-on on a cluster.
type cell struct {
	fleet.Given
	Tone   tone
	Reason string
	// Note says in a word what the mark alone does not.
	Note   string
	Paused bool
	column *column
}

func newBoard(s fleet.Snapshot) *board {
	b, rows, columns, labels := &board{Snapshot: s}, make(map[string]*row, len(s.Clusters)), map[string]*column{}, map[string]bool{}
	columnOf := func(name string) *column {
		if columns[name] == nil {
			columns[name] = &column{Summary: fleet.Summary{Name: name}}
		}
		return columns[name]
	}
	for _, cluster := range s.Clusters {
		rows[cluster.Name] = &row{Name: cluster.Name, Tone: available, cluster: cluster, cells: make([]cell, 0, len(s.AddOns)/len(s.Clusters))}
		for key := range cluster.Labels {
			labels[key] = true
		}
	}
	b.report = fleet.Survey(s, func(standing fleet.Standing) {
		r, c := rows[standing.Cluster], newCell(standing, columnOf(standing.AddOn))
		if r == nil {
			r = &row{Name: standing.Cluster, Tone: unknown}
			rows[r.Name] = r
		}
		r.cells = append(r.cells, c)
		c.column.Tally[c.Tone]++
	})
	for _, p := range b.report.Problems {
		if r := rows[p.Cluster]; r != nil && p.AddOn == "" {
			r.Tone, r.Reasons = min(r.Tone, toneOf(p.Verdict)), append(r.Reasons, p.Reason)
		}
	}
	for _, group := range b.report.Faults(false) {
		b.faults = append(b.faults, fleet.Tell(group))
	}
	for _, summary := range b.report.AddOns {
		columnOf(summary.Name).Summary = summary
	}
	for _, definition := range s.Definitions {
		columnOf(definition.Name).definition = definition
	}
	for _, rollout := range s.Rollouts {
		columnOf(rollout.Name).rollout = rollout
	}
	b.rows = slices.SortedFunc(maps.Values(rows), func(x, y *row) int { return cmp.Compare(x.Name, y.Name) })
	b.columns = slices.SortedFunc(maps.Values(columns), func(x, y *column) int { return cmp.Compare(x.Name, y.Name) })
	b.labels = slices.Sorted(maps.Keys(labels))
	for _, r := range b.rows {
		b.clusters[r.worst()]++
	}
	return b
}

func newCell(s fleet.Standing, column *column) cell {
	c := cell{Given: s.Given, Tone: toneOfStanding(s), Reason: s.Reason, Paused: s.Paused, column: column}
	switch {
	case s.OfCluster: // Its row says it, once.
	case s.Problem():
		c.Note = s.Reason
	case s.Progress == readiness.UnderWay, s.State != verdict.Available, s.Paused:
		c.Note = c.Tone.Word()
	}
	return c
}

// Tag is the version without an image's name, which a column would repeat in every cell.
func (c cell) Tag() string {
	image, _, _ := strings.Cut(c.Version, "@")
	return screen.Truncate(image[strings.LastIndex(image, ":")+1:], 24)
}

// AddOn names the cell's add-on.
func (c cell) AddOn() string { return c.column.Name }

// Ahead is true of a cluster that has a revision which has not passed every wave.
func (c cell) Ahead() bool {
	return c.column.rollout != nil && c.Revision > c.column.rollout.Status.GoodRevision
}

// Note is the first of the cluster's own problems, or "".
func (r *row) Note() string {
	if len(r.Reasons) == 0 {
		return ""
	}
	return strings.TrimPrefix(r.Reasons[0], "ManagedCluster")
}

func (r *row) worst() tone {
	worst := r.Tone
	for i := range r.cells {
		worst = min(worst, r.cells[i].Tone)
	}
	return worst
}

// cell returns nil if the cluster does not have the add-on.
func (r *row) cell(of *column) *cell {
	for i := range r.cells {
		if r.cells[i].column == of {
			return &r.cells[i]
		}
	}
	return nil
}

func (r *row) labels() map[string]string {
	if r.cluster == nil {
		return nil
	}
	return r.cluster.Labels
}

// row returns nil if there is none of that name.
func (b *board) row(name string) *row {
	if i, found := slices.BinarySearchFunc(b.rows, name, func(r *row, name string) int { return cmp.Compare(r.Name, name) }); found {
		return b.rows[i]
	}
	return nil
}

// column returns nil if there is none of that name.
func (b *board) column(name string) *column {
	if i := slices.IndexFunc(b.columns, func(c *column) bool { return c.Name == name }); i >= 0 {
		return b.columns[i]
	}
	return nil
}
