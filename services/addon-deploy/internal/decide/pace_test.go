package decide_test

import (
	"fmt"
	"testing"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/internal/decide"
	"pennant.dev/pennant/services/addon-deploy/internal/revision"
	"pennant.dev/pennant/services/addon-deploy/source"
)

func TestPace(t *testing.T) {
	w := newWorld(t, withSteps(holding("one"), source.Before))
	w.settle(succeeded)
	pace := func(number int64, granted bool) {
		w.seen.Pace = revision.Pace{Paced: true, Number: number, Granted: granted, Revision: &revision.Revision{Number: number}}
	}
	expect := func(when, job, want string) {
		t.Helper()
		w.settle(job)
		progress, _ := verdict.ProgressOf(w.seen.AddOn)
		if got := fmt.Sprint(w.deployed(), " ", w.condition(api.RevisionCondition), " ", progress == readiness.Arrived); got != want {
			t.Fatalf("%s: got %q, want %q", when, got, want)
		}
	}

	pace(1, false)
	expect("it has the first revision already", succeeded, "[one] True Revision1 true")
	w.edit(withSteps(holding("two"), source.Before))
	pace(2, false)
	expect("it has no grant", succeeded, "[one] False AwaitingWave false")
	if len(w.works) != 1 {
		t.Errorf("a hook has run without a grant: there are %d works", len(w.works))
	}
	pace(2, true)
	expect("its hook runs", running, "[one] True Revision2 false")
	expect("it is granted", succeeded, "[two] True Revision2 true")

	w.edit(holding("three"))
	pace(3, true)
	w.annotate(api.PausedAnnotation, "true")
	w.settle(succeeded)
	if got := w.condition(api.RevisionCondition); got != "True Revision2" {
		t.Errorf("while it is paused: %s", got)
	}
	w.annotate(api.PausedAnnotation, "")
	w.seen.Dependencies.On = []decide.Dependency{{Name: "missing"}}
	expect("it waits for a dependency", succeeded, "[two] True Revision2 false")
	w.seen.Dependencies.On, w.seen.Pace = nil, revision.Pace{}
	expect("the rollout is gone", succeeded, "[three]  true")
}
