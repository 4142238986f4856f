package conditions

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestSetKeepsOrderAndMovesTimeOnlyWithStatus(t *testing.T) {
	then := metav1.NewTime(time.Unix(1000, 0))
	list := []metav1.Condition{{Type: "Ours", Status: "True", Reason: "A", LastTransitionTime: then}, {Type: "Theirs"}}

	if Set(&list, True("Ours", "A", "")) {
		t.Error("setting the same condition is a change")
	}
	if !Set(&list, True("Ours", "B", strings.Repeat("é", MaxMessage))) || list[0].LastTransitionTime != then {
		t.Errorf("a new reason gave the time %v", list[0].LastTransitionTime)
	}
	if n := len(list[0].Message); n > MaxMessage {
		t.Errorf("the message has %d bytes", n)
	}
	if !Set(&list, False("Ours", "B", "")) || list[0].LastTransitionTime == then {
		t.Error("a new status kept the old time")
	}
	if len(list) != 2 || list[0].Type != "Ours" || list[1].Type != "Theirs" {
		t.Errorf("the list is now %v", list)
	}
}

func FuzzTruncate(f *testing.F) {
	f.Add("short", uint8(10))
	f.Add("ééééé", uint8(8))
	f.Add("bad \xff byte", uint8(10))
	f.Add("tiny", uint8(2))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		got := Truncate(text, int(limit))
		if len(got) > int(limit) || !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
		if utf8.ValidString(text) && len(text) <= int(limit) && got != text {
			t.Errorf("text that fits became %q", got)
		}
	})
}
