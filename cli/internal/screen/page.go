package screen

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Style is the argument of a terminal's SGR sequence.
type Style string

// The styles of a [Span].
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Span is text in one style. It can only be made clean.
type Span struct {
	style Style
	text  string
}

// Text returns text in this style.
func (s Style) Text(text string) Span { return Span{s, Clean(text)} }

// Textf is Text with the arguments of fmt.Sprintf.
func (s Style) Textf(format string, args ...any) Span { return s.Text(fmt.Sprintf(format, args...)) }

func (s Span) width() int { return utf8.RuneCountInString(s.text) }

// The marks that start a line.
var (
	Good    = Green.Text("✓")
	Bad     = Red.Text("✗")
	Unsure  = Yellow.Text("?")
	Warning = Yellow.Text("!")
	Bullet  = Faint.Text("•")
)

// Page is text that is put together before it is shown.
type Page struct{ lines []line }

type line struct {
	spans []Span
	// flows says that the last span may go on under itself, on further lines.
	flows bool
}

// Line adds a line that is never broken, such as a command to copy.
func (p *Page) Line(spans ...Span) { p.lines = append(p.lines, line{spans: spans}) }

// Prose adds a line whose last span wraps, on a terminal, under its own start.
func (p *Page) Prose(spans ...Span) { p.lines = append(p.lines, line{spans, true}) }

// Item adds indented prose after a mark.
func (p *Page) Item(mark, text Span) { p.Prose(Space(2), mark, Space(1), text) }

// Gap adds an empty line, unless the page is empty or ends in one.
func (p *Page) Gap() {
	if len(p.lines) > 0 && len(p.lines[len(p.lines)-1].spans) > 0 {
		p.Line()
	}
}

// Heading starts a section.
func (p *Page) Heading(title string) {
	p.Gap()
	p.Prose(Bold.Text(title))
}

// Suggest adds a command for the reader to run.
func (p *Page) Suggest(command string) { p.Line(Space(4), Cyan.Text(command)) }

// Append adds the lines of another page.
func (p *Page) Append(other *Page) { p.lines = append(p.lines, other.lines...) }

// Table adds rows of equal length in aligned columns, with the last as prose.
func (p *Page) Table(indent int, rows [][]Span) {
	if len(rows) == 0 {
		return
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], cell.width())
		}
	}
	for _, row := range rows {
		spans, last := []Span{Space(indent)}, len(row)-1
		for i, cell := range row[:last] {
			spans = append(spans, cell, Space(widths[i]-cell.width()+2))
		}
		p.Prose(append(spans, row[last])...)
	}
}

// Space returns n spaces.
func Space(n int) Span { return Span{text: strings.Repeat(" ", max(n, 0))} }

// String returns the page as a pipe would get it.
func (p *Page) String() string { return join(p.render(0, false)) }

func join(lines []string) string { return strings.Join(append(lines, ""), "\n") }

// narrowest is the least room in which prose is worth wrapping.
const narrowest = 24

// render returns the page's lines. Width 0 wraps nothing.
func (p *Page) render(width int, colour bool) []string {
	var rendered []string
	for _, l := range p.lines {
		var start strings.Builder
		indent, last := 0, Span{}
		for _, span := range l.spans {
			start.WriteString(last.paint(colour))
			indent, last = indent+last.width(), span
		}
		parts := []string{last.text}
		if l.flows && width-indent >= narrowest {
			parts = wrap(last.text, width-indent)
		}
		prefix := start.String()
		for _, part := range parts {
			text := prefix + Span{last.style, part}.paint(colour)
			if l.flows {
				text = strings.TrimRight(text, " ")
			}
			rendered, prefix = append(rendered, text), Space(indent).text
		}
	}
	return rendered
}

func (s Span) paint(colour bool) string {
	if !colour || s.style == Plain || s.text == "" {
		return s.text
	}
	return "\x1b[" + string(s.style) + "m" + s.text + "\x1b[0m"
}

// wrap breaks text between words. A word that is too long keeps a line to itself.
func wrap(text string, width int) []string {
	if utf8.RuneCountInString(text) <= width {
		return []string{text}
	}
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		switch current := &lines[len(lines)-1]; {
		case *current == "":
			*current = word
		case utf8.RuneCountInString(*current)+1+utf8.RuneCountInString(word) <= width:
			*current += " " + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}
