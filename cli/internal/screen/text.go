package screen

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"

	"pennant.dev/pennant/libs/conditions"
)

// escapeSequence matches a terminal's CSI and OSC sequences, whose arguments
// would be left behind as litter if only their control characters went.
var escapeSequence = regexp.MustCompile(`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)`)

// Clean returns text as one line that cannot steer a terminal.
func Clean(text string) string {
	if strings.ContainsAny(text, "\x1b\u009b") {
		text = escapeSequence.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case steers(r):
			return -1
		}
		return r
	}, text)
}

func steers(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Truncate cuts text to at most limit characters. For a message, use [Abridge].
func Truncate(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// Abridge cuts a message to about limit characters, and keeps its cause.
func Abridge(message string, limit int) string { return conditions.Shorten(message, limit) }

// Number writes n with its thousands set apart.
func Number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Count writes n and a regular noun: "1 cluster", "2 clusters".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Some lists at most limit names, and counts the rest. With limit 0 it lists all.
func Some(names []string, limit int) string {
	if limit == 0 || len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:limit], ", ") + " and " + Number(len(names)-limit) + " more"
}

// Age writes the time between two moments as kubectl does: "45s", "3m", "2d4h".
func Age(from, to time.Time) string { return duration.HumanDuration(max(to.Sub(from), 0)) }

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command writes a command line that a shell would split into these arguments.
func Command(args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		if quoted[i] = arg; !shellSafe.MatchString(arg) {
			quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
