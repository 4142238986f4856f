package reference

import (
	"fmt"
	"strings"
)

// page is Markdown that is being written.
type page struct{ strings.Builder }

func (p *page) heading(level int, title string) {
	fmt.Fprintf(p, "\n%s %s\n", strings.Repeat("#", level), title)
}

func (p *page) paragraphs(text string) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		if paragraph = plain(paragraph); paragraph != "" {
			fmt.Fprintf(p, "\n%s\n", paragraph)
		}
	}
}

func (p *page) block(language, text string) {
	if text != "" {
		fmt.Fprintf(p, "\n```%s\n%s\n```\n", language, text)
	}
}

// table writes nothing if there are no rows.
func (p *page) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(p, "\n| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(p, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		p.WriteString("|\n")
	}
}

var markup = strings.NewReplacer(`\`, `\\`, "<", `\<`, "*", `\*`, "[", `\[`)

// plain puts text on one line, and keeps Markdown from reading anything into it.
func plain(text string) string { return markup.Replace(strings.Join(strings.Fields(text), " ")) }

// code returns a list of the texts as code.
func code(texts ...string) string {
	var spans []string
	for _, text := range texts {
		if text != "" {
			spans = append(spans, "`"+text+"`")
		}
	}
	return strings.Join(spans, ", ")
}
