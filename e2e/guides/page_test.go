package guides_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

// step is one thing that a page has its reader do.
type step struct {
	command string
	// shown are the lines that the page prints below the command.
	shown []string
	code  int
}

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	fileName  = regexp.MustCompile(`^# (\S+\.yaml)\n`)
	exitNote  = regexp.MustCompile(`# exits with (\d+)$`)
	continued = regexp.MustCompile(`\\\n\s*`)
)

// blocks returns a page's code blocks, each as its language and its text.
func blocks(t *testing.T, page string) (found [][2]string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Fleet(t).Root, page))
	harness.Check(t, err)
	for _, match := range codeBlock.FindAllStringSubmatch(string(text), -1) {
		found = append(found, [2]string{match[1], match[2]})
	}
	return found
}

// stepsOf returns the commands of a page's console blocks. A YAML block that starts with
// a file's name is a step too, which saves that file.
func stepsOf(t *testing.T, page string) (steps []step) {
	t.Helper()
	for _, block := range blocks(t, page) {
		language, text := block[0], block[1]
		if name := fileName.FindStringSubmatch(text); language == "yaml" && name != nil {
			steps = append(steps, step{command: "cat >" + name[1] + " <<'EOF'\n" + text + "EOF"})
		}
		if language != "console" {
			continue
		}
		if !strings.HasPrefix(text, "$ ") {
			t.Fatalf("%s has a console block that does not start with a command:\n%s", page, text)
		}
		for line := range strings.Lines(continued.ReplaceAllString(text, "")) {
			if command, isCommand := strings.CutPrefix(strings.TrimSpace(line), "$ "); isCommand {
				s := step{command: command}
				if note := exitNote.FindStringSubmatch(command); note != nil {
					s.code, _ = strconv.Atoi(note[1]) // It is all digits.
				}
				steps = append(steps, s)
			} else {
				last := &steps[len(steps)-1]
				last.shown = append(last.shown, line)
			}
		}
	}
	if len(steps) == 0 {
		t.Fatalf("%s has nothing to run", page)
	}
	return steps
}

// age matches what differs from run to run, such as 0s or 2m5s.
var age = regexp.MustCompile(`\b\d+(m\d+)?[sm]\b`)

// lacks returns the first text that the page shows, and that the output does not have in
// that order. Spaces and ages do not count, and "..." stands for anything.
func (s step) lacks(output string) string {
	normal := func(text string) string { return age.ReplaceAllString(strings.Join(strings.Fields(text), " "), "0s") }
	rest := normal(output)
	for _, line := range s.shown {
		for part := range strings.SplitSeq(line, "...") {
			var found bool
			if _, rest, found = strings.Cut(rest, normal(part)); !found {
				return strings.TrimSpace(part)
			}
		}
	}
	return ""
}

func TestOutputIsComparedWithThePage(t *testing.T) {
	t.Parallel()
	const output = "web is failing (for 1m12s)\n\n  ✓ Work   one\n  ✗ Verdict  two,\n    three\n"
	for shown, want := range map[string]string{
		"web is failing (for 3s)\n✗ Verdict two, three": "",
		"web ... (for 0s)\n...\nthree":                  "",
		"web is available":                              "web is available",
		"✗ Verdict\n✓ Work":                             "✓ Work",
	} {
		if got := (step{shown: strings.Split(shown, "\n")}).lacks(output); got != want {
			t.Errorf("%q: got %q, want %q", shown, got, want)
		}
	}
}
