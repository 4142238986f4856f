package status_test

import (
	"strings"
	"testing"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

func TestCompleted(t *testing.T) {
	const seen = "R.Generation=2 R.ObservedGeneration=2 R.Desired=2 "
	for feedback, want := range map[string]struct{ atFirst, afterCompleting bool }{
		seen + "R.Updated=2 R.Ready=2 R.Current=2":                                            {true, true},
		seen + "R.Updated=2 R.Ready=1 R.Current=2":                                            {false, true},
		seen + "R.Updated=1 R.Ready=1 R.Current=1":                                            {false, true},
		seen + "R.Updated=2 R.Ready=2 R.Current=3":                                            {false, false},
		"R.Generation=3 R.ObservedGeneration=2 R.Desired=2 R.Updated=2 R.Ready=2 R.Current=2": {false, true},
		"R.Generation=1 R.ObservedGeneration=1 R.Desired=0":                                   {true, true},
		"": {false, true},
	} {
		for _, kind := range []string{"Deployment", "DaemonSet", "StatefulSet"} {
			facts, work := deployed(t, workloads, kind+" "+feedback)
			completed := func() bool { return strings.HasPrefix(judge(facts, work, "Progressing"), "False Completed") }
			atFirst := completed()
			conditions.Set(&facts.AddOn.Status.Conditions, conditions.True(api.ArrivedCondition, api.ReasonArrived, ""))
			if after := completed(); atFirst != want.atFirst || after != want.afterCompleting {
				t.Errorf("%s with %s: got %t and %t, want %+v", kind, feedback, atFirst, after, want)
			}
		}
	}
}

func TestOnlyTheCurrentGenerationCounts(t *testing.T) {
	facts, work := deployed(t, workloads, "ControllerRevision")
	for _, step := range []struct {
		generation, observed int64
		applied              bool
		want, progress       string
	}{
		{1, 0, true, " : ", "False WaitingForManifestApplied"},
		{1, 1, false, "False AddonManifestAppliedFailed", "False Failed"},
		{2, 1, false, " : ", "False WaitingForManifestApplied"},
		{2, 2, true, "True AddonManifestApplied", "False Completed"},
		{3, 2, true, "True AddonManifestApplied", "True Progressing: progressing... work is not ready"},
	} {
		applied := conditions.False("Applied", "R", "")
		if step.applied {
			applied.Status = "True"
		}
		work.Generation, work.Status.Conditions[0] = step.generation, conditions.For(step.observed, applied)
		work.Status.Conditions[1].ObservedGeneration = step.observed
		got, progress := judge(facts, work, "ManifestApplied"), judge(facts, work, "Progressing")
		if !strings.HasPrefix(got, step.want) || !strings.HasPrefix(progress, step.progress) {
			t.Errorf("%+v: got %q and %q", step, got, progress)
		}
	}
}
