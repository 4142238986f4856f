// Package screen shows text to people and data to programs. Much of that text
// comes from managed clusters, which are not trusted, so there is no way to put
// anything on a [Page] without its being stripped of control characters.
package screen

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/term"
	"sigs.k8s.io/yaml"
)

// Screen is a terminal, a pipe or a file.
type Screen struct {
	file             *os.File
	terminal, colour bool
	// drawn is the number of lines that the next Redraw replaces.
	drawn     int
	documents int
	err       error
}

// New returns a screen that has colour only on a terminal, and never with NO_COLOR.
func New(file *os.File) *Screen {
	terminal := term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return &Screen{file: file, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// Terminal reports whether [Screen.Redraw] draws in place.
func (s *Screen) Terminal() bool { return s.terminal }

// Err returns the first failure to write, such as a full disk.
func (s *Screen) Err() error { return s.err }

func (s *Screen) write(text string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.file, text)
	}
}

func (s *Screen) size() (width, height int) {
	if s.terminal {
		width, height, _ = term.GetSize(int(s.file.Fd())) // Zero stands for no limit.
	}
	return width, height
}

// Print shows a page for good, in the place of one that was being redrawn.
func (s *Screen) Print(page *Page) {
	width, _ := s.size()
	s.write(s.erase() + join(page.render(width, s.colour)))
}

// Say prints one line of prose.
func (s *Screen) Say(spans ...Span) {
	var page Page
	page.Prose(spans...)
	s.Print(&page)
}

// Ask prints a question and leaves the cursor after it.
func (s *Screen) Ask(question string) { s.write(Bold.Text(question).paint(s.colour) + " ") }

// Redraw shows a page that the next one replaces. Without a terminal it is Print.
func (s *Screen) Redraw(page *Page) {
	if !s.terminal {
		s.Print(page)
		return
	}
	width, height := s.size()
	lines := page.render(width, s.colour)
	// The cursor cannot go back to a line that has scrolled away, or count one that wrapped.
	if height > 2 && len(lines) >= height {
		hidden := Faint.Textf("… %d more lines", len(lines)-height+2)
		lines = append(lines[:height-2], hidden.paint(s.colour))
	}
	const wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
	s.write(s.erase() + wrapOff + join(lines) + wrapOn)
	s.drawn = len(lines)
}

// Keep leaves on the screen what was last redrawn.
func (s *Screen) Keep() { s.drawn = 0 }

func (s *Screen) erase() string {
	if s.drawn == 0 {
		return ""
	}
	defer s.Keep()
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", s.drawn)
}

// JSON prints a value as one indented document.
func (s *Screen) JSON(value any) error {
	document, err := marshal(value)
	s.write(escape(document))
	return err
}

// YAML prints a value as the next document of a stream.
func (s *Screen) YAML(value any) error {
	document, err := ToYAML(value)
	if s.documents++; s.documents > 1 {
		document = "---\n" + document
	}
	s.write(document)
	return err
}

// ToYAML returns a value as YAML, in which control characters are escaped.
func ToYAML(value any) (string, error) {
	document, err := marshal(value)
	if err != nil {
		return "", err
	}
	// The library would write a bidirectional control raw, and outside quotes, where
	// it cannot be escaped. A U+0001 before it forces the quotes, and then goes.
	marked := bidiControl.ReplaceAllString(document, `\u0001$0`)
	converted, err := yaml.JSONToYAML([]byte(escape(marked)))
	return escape(markedBidiControl.ReplaceAllString(string(converted), "$1")), err
}

const bidiClass = `[\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`

var (
	bidiControl       = regexp.MustCompile(bidiClass)
	markedBidiControl = regexp.MustCompile(`\\x01(` + bidiClass + `)`)
)

func marshal(value any) (string, error) {
	var document strings.Builder
	encoder := json.NewEncoder(&document)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return document.String(), err
}

// escape spells out the control characters that JSON allows raw, such as U+009B.
// Only quoted strings hold them, so the data stays the same.
func escape(document string) string {
	var safe strings.Builder
	for _, r := range document {
		if r != '\n' && steers(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
