package reference

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const library = "pennant-library"

var valuesHeader = []string{"Value", "Default", "Meaning"}

// chartValues lists each chart's values, with the comment above each for its meaning.
func chartValues(c Checkout, p *page) error {
	charts, err := c.folders("charts")
	if err != nil {
		return err
	}
	var common struct{ Exports struct{ Service yaml.Node } }
	if err := c.decode("charts/"+library+"/values.yaml", &common); err != nil {
		return err
	}
	p.heading(2, "Every service's chart")
	p.table(valuesHeader, valueRows(&common.Exports.Service, charts))
	for _, chart := range charts {
		if chart == library {
			continue
		}
		var about struct{ Description string }
		var values yaml.Node
		if err := cmp.Or(c.decode("charts/"+chart+"/Chart.yaml", &about), c.decode("charts/"+chart+"/values.yaml", &values)); err != nil {
			return err
		}
		p.heading(2, chart)
		p.paragraphs(strings.TrimSuffix(about.Description, ".") + ".")
		for _, mapping := range values.Content {
			p.table(valuesHeader, valueRows(mapping, charts))
		}
	}
	return nil
}

// valueRows goes two levels deep, but not into an umbrella's section for one of the charts.
func valueRows(values *yaml.Node, charts []string) (rows [][]string) {
	for key, value := range entries(values) {
		if value.Kind != yaml.MappingNode || len(value.Content) == 0 || slices.Contains(charts, key.Value) {
			rows = append(rows, []string{code(key.Value), code(inline(value)), comment(key)})
			continue
		}
		if about := comment(key); about != "" {
			rows = append(rows, []string{code(key.Value), "", about})
		}
		for inner, value := range entries(value) {
			rows = append(rows, []string{code(key.Value + "." + inner.Value), code(inline(value)), comment(inner)})
		}
	}
	return rows
}

func entries(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// comment returns the lines straight above a key.
func comment(key *yaml.Node) string {
	var text string
	for line := range strings.SplitSeq(key.HeadComment, "\n") {
		if rest, commented := strings.CutPrefix(line, "#"); commented {
			text += rest
		} else {
			text = ""
		}
	}
	return plain(text)
}

// inline spells a value on one line.
func inline(value *yaml.Node) string {
	var parts []string
	switch {
	case value.Kind == yaml.MappingNode:
		for key, value := range entries(value) {
			parts = append(parts, key.Value+": "+inline(value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case value.Kind == yaml.SequenceNode:
		for _, item := range value.Content {
			parts = append(parts, inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case value.Style == yaml.DoubleQuotedStyle:
		return fmt.Sprintf("%q", value.Value)
	}
	return value.Value
}
