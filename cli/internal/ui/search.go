package ui

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/waves"
)

const maxTerms = 32

// search is the text of the search box, parsed. A cluster must pass every term.
type search struct {
	// columns are the add-ons to show. If narrowed, the clusters that have none of them are left out.
	columns  []*column
	narrowed bool
	tests    []func(match) bool
}

// match is a cluster with those of its cells that are shown.
type match struct {
	*row
	shown []cell
	// worst is the worst tone among them. The cluster's own counts unless the search names add-ons.
	worst tone
}

func (m match) has(test func(cell) bool) bool { return slices.ContainsFunc(m.shown, test) }

func (b *board) parse(text string) (search, error) {
	terms := strings.Fields(text)
	if len(terms) > maxTerms {
		return search{}, fmt.Errorf("a search has at most %d terms, and this has %d", maxTerms, len(terms))
	}
	var s search
	var rest []string
	for _, term := range terms {
		named, err := b.addOnsNamed(term)
		if err != nil {
			return s, err
		}
		if s.columns = append(s.columns, named...); len(named) == 0 {
			rest = append(rest, term)
		}
	}
	named := s.columns
	s.narrowed = len(named) > 0
	s.columns = slices.DeleteFunc(slices.Clone(b.columns), func(c *column) bool { return s.narrowed && !slices.Contains(named, c) })
	for _, term := range rest {
		test, err := s.parseTest(term)
		if err != nil {
			return s, fmt.Errorf("%.80s: %w", term, err)
		}
		s.tests = append(s.tests, test)
	}
	return s, nil
}

// addOnsNamed takes a plain word for an add-on's name only if it is in no cluster's.
func (b *board) addOnsNamed(term string) ([]*column, error) {
	if name, ok := strings.CutPrefix(term, "addon:"); ok {
		if c := b.column(name); c != nil {
			return []*column{c}, nil
		}
		return nil, hub.NoAddOn(name)
	}
	word := strings.ToLower(term)
	named := slices.DeleteFunc(slices.Clone(b.columns), func(c *column) bool { return !strings.Contains(c.Name, word) })
	if len(named) == 0 || slices.ContainsFunc(b.rows, func(r *row) bool { return strings.Contains(r.Name, word) }) {
		return nil, nil
	}
	return named, nil
}

func (s search) parseTest(term string) (func(match) bool, error) {
	switch key, value, _ := strings.Cut(term, ":"); key {
	case term: // It has no key.
	case "is":
		return parseState(value)
	case "wave":
		return s.parseWave(value)
	case "version":
		return func(m match) bool {
			return m.has(func(c cell) bool { return c.Version == value || c.Tag() == value })
		}, nil
	case "revision":
		number, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			return nil, errors.New("a revision is a number")
		}
		return func(m match) bool { return m.has(func(c cell) bool { return c.Revision == number }) }, nil
	case "reason":
		return func(m match) bool {
			return slices.Contains(m.Reasons, value) || m.has(func(c cell) bool { return c.Reason == value })
		}, nil
	}
	if strings.ContainsAny(term, "=!") {
		selector, err := labels.Parse(term)
		return func(m match) bool { return selector.Matches(labels.Set(m.labels())) }, err
	}
	return mentions(strings.ToLower(term)), nil
}

func parseState(name string) (func(match) bool, error) {
	if name == "problem" {
		return func(m match) bool { return m.worst.Problem() }, nil
	}
	state := tone(slices.Index(toneNames[:], name))
	if state < failing {
		return nil, errors.New("a state is one of problem, failing, warning, unknown, updating, deleting, paused, unprobed and available")
	}
	return func(m match) bool { return m.worst == state }, nil
}

func (s search) parseWave(name string) (func(match) bool, error) {
	if len(s.columns) != 1 || s.columns[0].rollout == nil {
		return nil, errors.New("name one add-on that has a rollout, as in addon:hello wave:canary")
	}
	plan, err := waves.Parse(s.columns[0].rollout.Spec)
	wave := plan.Index(name)
	if err == nil && wave < 0 {
		err = fmt.Errorf("%s has no such wave", s.columns[0].Name)
	}
	return func(m match) bool { return plan.Of(m.labels()) == wave }, err
}

// mentions looks for a word in lower case in all that a row shows, and in its labels' values.
func mentions(word string) func(match) bool {
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
	return func(m match) bool {
		for _, value := range m.labels() {
			if holds(value) {
				return true
			}
		}
		return holds(m.Name) || slices.ContainsFunc(m.Reasons, holds) || m.has(func(c cell) bool { return holds(c.Version) || holds(c.Note) })
	}
}

// find returns the clusters that pass, the worst first and then by name.
func (s search) find(rows []*row) []match {
	var byTone [len(toneNames)][]match
	for _, r := range rows {
		m := match{r, r.cells, r.worst()}
		if s.narrowed {
			m.shown, m.worst = nil, available
			for _, c := range r.cells {
				if slices.Contains(s.columns, c.column) {
					m.shown, m.worst = append(m.shown, c), min(m.worst, c.Tone)
				}
			}
		}
		if (!s.narrowed || len(m.shown) > 0) && !slices.ContainsFunc(s.tests, func(test func(match) bool) bool { return !test(m) }) {
			byTone[m.worst] = append(byTone[m.worst], m)
		}
	}
	return slices.Concat(byTone[:]...)
}
