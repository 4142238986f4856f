package ui

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A page's size does not depend on that of the fleet.
const (
	rowsPerPage   = 50
	groupsPerPage = 16
	leastPerGroup = 3
)

// gridQuery is the part of the fleet page's URL that chooses what the grid shows.
type gridQuery struct {
	Search, Group string
	// Page counts from 1.
	Page int
}

func gridQueryOf(values url.Values) gridQuery {
	page, _ := strconv.Atoi(values.Get("page")) // Anything else is the first.
	return gridQuery{values.Get("q"), values.Get("group"), max(page, 1)}
}

func (q gridQuery) path() string {
	values := url.Values{}
	if text := strings.TrimSpace(q.Search); text != "" {
		values.Set("q", text)
	}
	if q.Group != "" {
		values.Set("group", q.Group)
	}
	if q.Page > 1 {
		values.Set("page", strconv.Itoa(q.Page))
	}
	return withQuery("/", values)
}

// searchPath leads to the clusters that pass some terms.
func searchPath(terms ...string) string { return gridQuery{Search: strings.Join(terms, " ")}.path() }

// grid is one page of the clusters that a search finds.
type grid struct {
	gridQuery
	// Labels are those that it can be grouped by.
	Labels []string
	// Mistake says what is wrong with the search.
	Mistake  string
	Headings []heading
	// Groups has one without a name if the grid is not grouped.
	Groups []group
	Found  int
	Pager  pager
}

// heading is an add-on, and how it stands on all the clusters that were found.
type heading struct {
	Name  string
	Tally tally
}

// group is the clusters that have one value of a label.
type group struct {
	// Term finds just these clusters, and Path leads to them.
	Name, Term, Path string
	Size             int
	// Tallies are in the order of the headings.
	Tallies []tally
	Lines   []line
	matches []match
}

// line is a cluster in the grid. Cells is in the order of the headings, with nil for an add-on that it lacks.
type line struct {
	*row
	Worst tone
	Cells []*cell
}

// pager says which of Total things, counted from 1, are on the page.
type pager struct {
	First, Last, Total int
	Noun               string
	Previous, Next     string
}

func (b *board) grid(q gridQuery) grid {
	g := grid{gridQuery: q, Labels: b.labels}
	if q.Group != "" && !slices.Contains(b.labels, q.Group) {
		g.Labels = append(slices.Clone(b.labels), q.Group)
	}
	s, err := b.parse(q.Search)
	if err != nil {
		g.Mistake = err.Error()
		return g
	}
	found := s.find(b.rows)
	g.Found = len(found)
	for i, tally := range s.count(found) {
		g.Headings = append(g.Headings, heading{s.columns[i].Name, tally})
	}
	if q.Group == "" {
		found, g.Pager = paginate(q, found, rowsPerPage, "cluster")
		g.Groups = []group{{Size: len(found), Lines: s.lines(found)}}
		return g
	}
	g.Groups, g.Pager = paginate(q, groupBy(q.Group, found), groupsPerPage, "group")
	for i := range g.Groups {
		group, room := &g.Groups[i], max(rowsPerPage/len(g.Groups), leastPerGroup)
		group.Path, group.Size = searchPath(q.Search, group.Term), len(group.matches)
		group.Tallies, group.Lines = s.count(group.matches), s.lines(group.matches[:min(room, group.Size)])
	}
	return g
}

// groupBy puts the groups with the worst clusters first. Those without the label come last among their like.
func groupBy(label string, found []match) (groups []group) {
	type key struct {
		value    string
		labelled bool
	}
	index := map[key]int{}
	for _, m := range found {
		var k key
		k.value, k.labelled = m.labels()[label]
		i, known := index[k]
		if !known {
			g := group{Name: label + "=" + k.value, Term: label + "=" + k.value}
			if !k.labelled {
				g.Name, g.Term = "no "+label, "!"+label
			}
			i, index[k], groups = len(groups), len(groups), append(groups, g)
		}
		groups[i].matches = append(groups[i].matches, m)
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(a.matches[0].worst, b.matches[0].worst), cmp.Compare(b.Term[0], a.Term[0]), cmp.Compare(a.Term, b.Term))
	})
	return groups
}

func (s search) count(matches []match) []tally {
	tallies, index := make([]tally, len(s.columns)), make(map[*column]int, len(s.columns))
	for i, c := range s.columns {
		index[c] = i
	}
	for _, m := range matches {
		for i := range m.shown {
			tallies[index[m.shown[i].column]][m.shown[i].Tone]++
		}
	}
	return tallies
}

func (s search) lines(matches []match) []line {
	lines := make([]line, len(matches))
	for i, m := range matches {
		lines[i].row, lines[i].Worst = m.row, m.worst
		for _, c := range s.columns {
			lines[i].Cells = append(lines[i].Cells, m.cell(c))
		}
	}
	return lines
}

// paginate gives the last page for one beyond it, since a list may shrink while it is shown.
func paginate[T any](q gridQuery, all []T, size int, noun string) ([]T, pager) {
	pages := max((len(all)+size-1)/size, 1)
	page := min(q.Page, pages)
	p := pager{First: (page-1)*size + 1, Last: min(page*size, len(all)), Total: len(all), Noun: noun}
	if q.Page = page - 1; page > 1 {
		p.Previous = q.path()
	}
	if q.Page = page + 1; page < pages {
		p.Next = q.path()
	}
	return all[p.First-1 : p.Last], p
}
