package demo

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// Narrator says what happens, and how long each thing took.
type Narrator struct {
	Out    io.Writer
	Colour bool

	lap time.Time
}

// The styles of a terminal's SGR sequence.
const (
	bold  = "1"
	faint = "2"
	red   = "31"
	green = "32"
)

// Section runs one part of the story under a heading.
func (n *Narrator) Section(title string, run func() error) error {
	fmt.Fprintf(n.Out, "\n%s\n", n.styled(bold, title))
	n.lap = time.Now()
	err := run()
	if err != nil {
		n.line(n.styled(red, "✗"), "did not finish")
	}
	return err
}

// Do announces an action, from which the next result is timed.
func (n *Narrator) Do(format string, args ...any) {
	fmt.Fprintf(n.Out, "  %s\n", n.styled(faint, "→ "+fmt.Sprintf(format, args...)))
	n.lap = time.Now()
}

// Done reports a result, with the time since the last action or heading.
func (n *Narrator) Done(format string, args ...any) {
	n.line(n.styled(green, "✓"), fmt.Sprintf(format, args...))
}

// Show quotes a command and its output.
func (n *Narrator) Show(command, output string) {
	fmt.Fprintf(n.Out, "\n  %s\n", n.styled(bold, "$ "+command))
	for line := range strings.Lines(output) {
		fmt.Fprintf(n.Out, "  %s %s", n.styled(faint, "│"), line)
	}
	fmt.Fprintln(n.Out)
}

func (n *Narrator) line(mark, text string) {
	elapsed := time.Since(n.lap)
	took := fmt.Sprintf("%d ms", elapsed.Milliseconds())
	if elapsed >= time.Second {
		took = fmt.Sprintf("%.1f s", elapsed.Seconds())
	}
	fmt.Fprintf(n.Out, "  %s %-68s %7s\n", mark, text, took)
}

func (n *Narrator) styled(style, text string) string {
	if !n.Colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}
