package hooks

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

func TestNextStep(t *testing.T) {
	sequence := works.Sequence{ID: "2-b", Phases: []source.Phase{source.Before, source.Before, source.After}}
	holding := func(position string, applied bool) *works.Work {
		return &works.Work{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{api.HookStepAnnotation: position}},
			Objects:    []works.Object{{Applied: applied}},
		}
	}
	for name, tc := range map[string]struct {
		recorded  string
		work      *works.Work
		delivered bool
		action    Action
		step      int
		blocks    bool
	}{
		"a new revision is recorded first":     {recorded: "1-a/done", action: Record, blocks: true},
		"a position out of range starts again": {recorded: "2-b/99", action: Record, blocks: true},
		"an earlier revision's work goes":      {recorded: "2-b/0", work: holding("1-a/0", true), action: Clear, blocks: true},
		"a step that runs is left":             {recorded: "2-b/0", work: holding("2-b/0", false), action: Run, blocks: true},
		"its end is recorded":                  {recorded: "2-b/0", work: holding("2-b/0", true), action: Record, step: 1, blocks: true},
		"it does not count for the next":       {recorded: "2-b/1", work: holding("2-b/0", true), action: Run, step: 1, blocks: true},
		"a work cannot skip a step":            {recorded: "2-b/0", work: holding("2-b/done", true), action: Clear, blocks: true},
		"a phase ends with its work":           {recorded: "2-b/2", work: holding("2-b/1", true), action: Clear, step: 2},
		"later hooks wait for the objects":     {recorded: "2-b/2", action: Wait, step: 2},
		"and then run":                         {recorded: "2-b/2", delivered: true, action: Run, step: 2},
		"nothing runs twice":                   {recorded: "2-b/done", delivered: true, action: Finish, step: 3},
	} {
		got := Next(sequence, tc.recorded, tc.work, func() bool { return tc.delivered })
		if got.Action != tc.action || got.Step != tc.step || got.Blocks != tc.blocks {
			t.Errorf("%s: got %+v, want action %d, step %d, blocks %t", name, got, tc.action, tc.step, tc.blocks)
		}
	}
}
