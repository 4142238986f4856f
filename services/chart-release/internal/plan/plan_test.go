package plan

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

func TestDecide(t *testing.T) {
	for name, c := range map[string]struct {
		unheld, deleted, crdGoing bool
		annotation                string
		movingTo                  v1alpha1.RenderOn
		want                      Course
	}{
		"usual":                            {want: Run},
		"held by a work that orphans it":   {unheld: true, annotation: api.HeldByAnnotation, want: Run},
		"on its way here":                  {movingTo: v1alpha1.OnCluster, want: Run},
		"on its way to the hub":            {movingTo: v1alpha1.OnHub, want: HandToHub},
		"paused":                           {annotation: api.PausedAnnotation, want: Pause},
		"paused and deleted":               {annotation: api.PausedAnnotation, deleted: true, want: Pause},
		"deleted":                          {deleted: true, want: Uninstall},
		"deleted with its CRD":             {deleted: true, crdGoing: true, want: Detach},
		"deleted once the hub has it":      {deleted: true, movingTo: v1alpha1.OnHub, want: Abandon},
		"deleted as a move here is undone": {deleted: true, movingTo: v1alpha1.OnCluster, want: Abandon},
		"left by its work":                 {unheld: true, annotation: api.LeftByAnnotation, want: Detach},
		"left by its work, and deleted":    {unheld: true, deleted: true, want: Detach},
	} {
		release := &v1alpha1.ChartRelease{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{c.annotation: "true"}}}
		if !c.unheld {
			release.OwnerReferences = []metav1.OwnerReference{{Kind: "AppliedManifestWork"}}
		}
		if c.deleted {
			release.DeletionTimestamp = &metav1.Time{}
		}
		if c.movingTo != "" {
			release.Spec.Handover = &v1alpha1.Handover{To: c.movingTo}
		}
		if got := Decide(release, c.crdGoing); got != c.want {
			t.Errorf("%s: got course %d, want %d", name, got, c.want)
		}
	}
}

func TestAnUpgradeStageByStage(t *testing.T) {
	failed := state.Progress{Failure: "it has failed"}
	for name, c := range map[string]struct {
		stage   state.Stage
		hooks   state.Progress
		refused bool

		running string
		repairs bool
		status  helmrelease.Status
	}{
		"hooks prepare":       {stage: state.PreHooks, running: "old"},
		"one of those failed": {stage: state.PreHooks, hooks: failed, running: "old", repairs: true, status: helmrelease.Failed},
		"objects are applied": {stage: state.Applying, running: "new", repairs: true},
		"objects are refused": {stage: state.Applying, refused: true, running: "new", repairs: true, status: helmrelease.Failed},
		"a later hook failed": {stage: state.PostHooks, hooks: failed, running: "new", repairs: true, status: helmrelease.Failed},
		"a repair is refused": {stage: state.Deployed, refused: true, running: "new", repairs: true, status: helmrelease.Deployed},
	} {
		s := state.State{Previous: state.Revision{ID: "old", Stage: state.Deployed}, Latest: state.Revision{ID: "new", Stage: c.stage, Hooks: c.hooks}}
		if running, repairs, status := s.Running().ID, Repairs(s), Status(s.Latest, c.refused); running != c.running || repairs != c.repairs || status != c.status {
			t.Errorf("%s: %s runs, repairs is %v, and the status %q", name, running, repairs, status)
		}
	}
}
