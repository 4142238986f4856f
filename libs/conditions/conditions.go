// Package conditions builds and sets status conditions that an API server will
// accept, keeping the order and times of those that other writers own.
package conditions

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxMessage is the longest message, in bytes, that the CRDs are sure to take.
const MaxMessage = 32768

// True returns a condition that holds.
func True(conditionType, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

// False returns a condition that does not hold.
func False(conditionType, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

// Unknown returns a condition that cannot be judged.
func Unknown(conditionType, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionUnknown, Reason: reason, Message: message}
}

// For returns c as observed at a generation.
func For(generation int64, c metav1.Condition) metav1.Condition {
	c.ObservedGeneration = generation
	return c
}

// Set edits the condition of c's type in place, or appends c, and reports whether
// that changed anything. The transition time moves only with the status: to c's
// if it has one, or else to now.
func Set(list *[]metav1.Condition, c metav1.Condition) bool {
	c.Message = Shorten(c.Message, MaxMessage)
	return meta.SetStatusCondition(list, c)
}

// Remove drops the condition of a type, and reports whether there was one.
func Remove(list *[]metav1.Condition, conditionType string) bool {
	return meta.RemoveStatusCondition(list, conditionType)
}

// Get returns the condition of a type. An absent one has the empty status.
func Get(list []metav1.Condition, conditionType string) metav1.Condition {
	if c := meta.FindStatusCondition(list, conditionType); c != nil {
		return *c
	}
	return metav1.Condition{}
}

// IsTrue reports whether the condition of a type is present and True.
func IsTrue(list []metav1.Condition, conditionType string) bool {
	return meta.IsStatusConditionTrue(list, conditionType)
}

// Truncate returns text as valid UTF-8 of at most limit bytes, marking a cut with
// an ellipsis. JSON would rewrite invalid bytes, and the text that came back
// would never equal ours. For an error or a message, use [Shorten].
func Truncate(text string, limit int) string {
	const ellipsis = "..."
	text = strings.ToValidUTF8(text, string(utf8.RuneError))
	if len(text) <= limit {
		return text
	}
	if limit < len(ellipsis) {
		return ellipsis[:max(limit, 0)]
	}
	cut := limit - len(ellipsis)
	for cut > 0 && !utf8.RuneStart(text[cut]) {
		cut--
	}
	return text[:cut] + ellipsis
}

// validReason is what the CRDs admit, up to a length that is fit to show.
var validReason = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9_,:]{0,126}[A-Za-z0-9_])?$`)

// ValidReason reports whether text from elsewhere can be the reason of a condition.
func ValidReason(text string) bool { return validReason.MatchString(text) }
