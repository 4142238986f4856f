package lineage_test

import (
	"strconv"
	"strings"
	"testing"

	"pennant.dev/pennant/libs/lineage"
)

func TestTheLargestRecordFitsAWorkAndALargerTextIsNoAnswer(t *testing.T) {
	memo := lineage.Memo{ID: "1-install-abc", Inputs: strings.Repeat("f", 64), Memento: make([]byte, lineage.MaxMemento)}
	answer := lineage.Encode(lineage.Answer{Runs: memo})
	if lineage.ParseAnswer(answer).Runs.ID != memo.ID || len(answer)+len(lineage.Encode(memo)) > 200<<10 {
		t.Errorf("an answer of %d bytes is refused, or leaves a work no room", len(answer))
	}
	memo.Memento = make([]byte, 2*lineage.MaxMemento)
	if lineage.ParseAnswer(lineage.Encode(lineage.Answer{Runs: memo})).Runs.ID != "" {
		t.Error("an answer past the limit was read")
	}
}

func FuzzParseAnswer(f *testing.F) {
	for _, seed := range []string{`{"runs":{"id":"2-upgrade-x","record":"e30="},"step":1}`, `{"lacks":"a"}`, `{"runs":{"id":"a/done"}}`, `{"step":-1}`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		answer := lineage.ParseAnswer(text)
		if answer.Step < 0 || strings.Contains(answer.Runs.ID, "/") || len(answer.Runs.ID) > 63 {
			t.Errorf("%+v cannot be a position among hooks", answer)
		}
		if _, ok := answer.Runs.StepAt(answer.Runs.ID + "/" + strconv.Itoa(answer.Step)); !ok {
			t.Errorf("the step of %+v is not found again", answer)
		}
	})
}
