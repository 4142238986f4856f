// Package lineage is how a chart's release outlives the hub that made it. addon-deploy
// sends a [Memo] with each revision, and work-apply keeps it with its copy of the work. To
// a hub that has lost that revision it gives an [Answer], from which addon-deploy resumes.
package lineage

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
)

const (
	// MemoAnnotation is on works. It is as secret as the works' Secrets.
	MemoAnnotation = api.Group + "/revision-memo"
	// SerialAnnotation numbers the memos on the deploy works of one add-on. A work gets a new
	// memo only when it is written anyway, so the one that counts is the [Newest].
	SerialAnnotation = api.Group + "/memo-serial"
	// AnswerAnnotation is the cluster's reply to a memo, and as secret.
	AnswerAnnotation = api.Group + "/cluster-answer"

	// MaxMemento leaves room for a memo and an answer among one work's annotations.
	MaxMemento = 64 << 10
	maxText    = 96 << 10
)

var validID = regexp.MustCompile(`^[a-z0-9-]{1,63}$`)

// Memo describes one revision of a chart that the hub renders. The zero value is none.
type Memo struct {
	ID string `json:"id"`
	// Inputs is equal for revisions of the same chart and values.
	Inputs string `json:"inputs"`
	// Base is the revision in the last answer that the hub took up.
	Base string `json:"base,omitempty"`
	// Presumed says that the hub has only a backup's word for the revision's being installed.
	Presumed bool `json:"presumed,omitempty"`
	// Before and After count the steps of its hooks on either side of the delivery.
	Before int `json:"before,omitempty"`
	After  int `json:"after,omitempty"`
	// Memento is what addon-deploy needs to render it again. Only that reads it.
	Memento []byte `json:"record,omitempty"`
}

// Answer is what a cluster has, in the place of the work that carries the answer.
type Answer struct {
	// Runs is the revision on the cluster, and Step the first of its hooks that has not ended.
	// If that is one of those before the delivery, the revision's objects have not arrived.
	Runs Memo `json:"runs,omitzero"`
	Step int  `json:"step,omitempty"`
	// Lacks is a revision that the hub takes to be installed, and of which nothing is there.
	Lacks string `json:"lacks,omitempty"`
}

// MemoOn returns the memo on a work, or the zero value if it has none that can be read.
func MemoOn(work metav1.Object) (m Memo) {
	if !decode(work.GetAnnotations()[MemoAnnotation], &m) || !validID.MatchString(m.ID) {
		return Memo{}
	}
	return m
}

// Newest returns the value of [MemoAnnotation] that counts for an add-on's deploy works on one
// cluster, and its serial.
func Newest[Work metav1.Object](works []Work) (memo string, serial int64) {
	for _, work := range works {
		text := work.GetAnnotations()[MemoAnnotation]
		number, _ := strconv.ParseUint(work.GetAnnotations()[SerialAnnotation], 10, 32) // A cluster can edit it.
		if text != "" && cmp.Or(cmp.Compare(int64(number), serial), cmp.Compare(text, memo)) > 0 {
			memo, serial = text, int64(number)
		}
	}
	return memo, serial
}

// ParseAnswer returns the zero value for text that is no answer. A cluster has written it.
func ParseAnswer(text string) (a Answer) {
	if !decode(text, &a) || a.Step < 0 || a.Runs.ID != "" && !validID.MatchString(a.Runs.ID) {
		return Answer{}
	}
	return a
}

func decode[T Memo | Answer](text string, into *T) bool {
	return len(text) <= maxText && json.Unmarshal([]byte(text), into) == nil
}

// Encode returns the value of an annotation.
func Encode[T Memo | Answer](value T) string {
	encoded, _ := json.Marshal(value) // Strings, numbers and bytes always encode.
	return string(encoded)
}

// StepAt returns the step of this revision that a value of [api.HookStepAnnotation] names.
func (m Memo) StepAt(position string) (step int, ok bool) {
	number, ours := strings.CutPrefix(position, m.ID+"/")
	step, err := strconv.Atoi(number)
	return step, ours && err == nil && step >= 0
}
