package hooks

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

func TestPrelude(t *testing.T) {
	upgrade := works.Sequence{ID: "a", Phases: []source.Phase{source.Before, source.After}}
	install := upgrade
	install.Install = true
	refused := []*works.Work{{Applied: &metav1.Condition{Status: metav1.ConditionFalse}}}
	kept := []*works.Work{{Deleting: &metav1.Condition{Reason: api.ReasonAwaitingHooks}}}
	for name, tc := range map[string]struct {
		Removal
		want Prelude
	}{
		"a failed pre-install hook":     {Removal{Delivery: install, Recorded: "a/0", Works: []*works.Work{{Slot: works.StepSlot("c")}}, Missing: true}, Skip},
		"an install that has not begun": {Removal{Delivery: install, Missing: true, Foreground: true}, Skip},
		"a second attempt to install":   {Removal{Delivery: install, Recorded: "a/0", Works: refused}, Begin},
		"the collector is at work":      {Removal{Delivery: install, Recorded: "a/done", Works: refused, Foreground: true}, Await},
		"the cluster keeps the objects": {Removal{Delivery: install, Recorded: "a/done", Works: kept, Missing: true, Foreground: true}, Begin},
		"but not yet all of them":       {Removal{Delivery: install, Recorded: "a/done", Works: append(kept, refused...), Foreground: true}, Await},
		"it has taken the works":        {Removal{Delivery: install, Recorded: "a/1", Missing: true}, Restore},
		"they are back":                 {Removal{Delivery: install, Recorded: "a/done", Works: []*works.Work{{}}}, Await},
		"the cluster has answered":      {Removal{Delivery: install, Recorded: "a/done", Works: refused}, Begin},
		"a pause restores nothing":      {Removal{Delivery: install, Recorded: "a/done", Missing: true, Halted: true}, Begin},
		"a held upgrade is never sent":  {Removal{Delivery: upgrade, Recorded: "a/0", Missing: true}, Begin},
		"nothing comes back mid-way":    {Removal{Recorded: "b/pre-delete/1", Missing: true}, Begin},
	} {
		if got := tc.Prelude(); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}
