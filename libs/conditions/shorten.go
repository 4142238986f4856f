package conditions

import (
	"strings"
	"unicode/utf8"
)

// longValue is the length past which a value in braces tells a reader nothing.
const longValue = 64

// Shorten returns a message as valid UTF-8 of at most limit bytes, and keeps its
// cause. An error begins with its subject and ends with its cause, so the cut is
// made in between: first in the values that an API server quotes in braces, and
// then in the middle. A message can be wrapped and shortened again any number of times.
func Shorten(message string, limit int) string {
	const gap = " ... "
	message = strings.ToValidUTF8(message, string(utf8.RuneError))
	if len(message) > limit {
		message = withoutValues(message)
	}
	if len(message) <= limit || limit < 2*len(gap) {
		return Truncate(message, limit)
	}
	head := (limit - len(gap)) / 2
	tail := len(message) - (limit - len(gap) - head)
	for !utf8.RuneStart(message[head]) {
		head--
	}
	for tail < len(message) && !utf8.RuneStart(message[tail]) {
		tail++
	}
	return message[:head] + gap + message[tail:]
}

// withoutValues empties each long, balanced pair of braces.
func withoutValues(message string) string {
	var kept strings.Builder
	for {
		start := strings.IndexByte(message, '{')
		if start < 0 {
			break
		}
		length := valueLength(message[start:])
		if length == 0 {
			break
		}
		if length > longValue {
			kept.WriteString(message[:start] + "{...}")
		} else {
			kept.WriteString(message[:start+length])
		}
		message = message[start+length:]
	}
	return kept.String() + message
}

// valueLength measures the value that text opens with, or is 0 if it never closes.
func valueLength(text string) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
