package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/health"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/inputs"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/waves"
	"pennant.dev/pennant/services/addon-deploy/config"
)

// recordTime is how long the hub is given to record an edit that we cannot see, such as
// one of a values Secret, before an end that it reports is believed.
const recordTime = time.Second

// Waves lays an add-on's rollout over the reports on its clusters.
type Waves struct {
	Clients waves.Clients
	Began   time.Time
	// recorded is the first revision that was found to hold the configs which we read.
	recorded int64
	// ran is true once the rollout has been seen under way.
	ran bool
}

// Judge makes the result that of the rollout, if the add-on has one.
func (w *Waves) Judge(ctx context.Context, r *Report, s fleet.Snapshot, store *inputs.Store) error {
	trouble, troubled := s.Trouble(s.AddOn)
	rollout := s.RolloutOf(s.AddOn)
	if rollout == nil && !troubled {
		return nil
	}
	current := time.Since(w.Began) >= recordTime
	if rollout == nil {
		if r.Result = Progressing; current {
			r.Result, r.Cause = Failed, trouble.Message
		}
		return nil
	}
	status := rollout.Status
	r.Rollout, r.now = &status, s.Now
	if troubled {
		r.Cause = trouble.Message
	}
	if current && w.recorded == 0 && status.Revision > 0 && status.Phase != v1alpha1.PhaseRefused {
		if holds, err := w.hasConfigs(ctx, s, store, status.Revision); err != nil {
			return err
		} else if holds {
			w.recorded = status.Revision
		}
		current = w.recorded > 0
	}
	if s.Replicas.Down(hub.Pacer) && status.Phase != v1alpha1.PhaseNoController {
		r.Cause, current = hub.Pacer+" has no live replica on the hub, so no rollout goes on.", false
	}
	ended := status.Phase == v1alpha1.PhaseComplete || status.Phase.Stopped()
	w.ran = w.ran || !ended
	r.outdated = !current && ended && !w.ran
	if r.outdated && !s.Replicas.Down(hub.Pacer) {
		r.Cause = ""
	}
	request, _ := waves.RequestOn(rollout)
	unmet := request.Attempt > 0 && request.Attempt == status.Attempt && !conditions.IsTrue(status.Conditions, v1alpha1.RolloutRequestRefused)
	unpaced := status.Phase == v1alpha1.PhaseNoController || trouble.Reason == v1alpha1.ReasonDeployerTooOld
	switch {
	case current && unpaced:
		r.Result = Failed
	case !current, unmet, status.ObservedGeneration != rollout.Generation, status.Phase == v1alpha1.PhaseUndoing:
		r.Result = Progressing
	case status.Phase.Stopped():
		r.Result = Failed
	case status.Phase == v1alpha1.PhasePaused && r.Result == Failed:
	case status.Phase != v1alpha1.PhaseComplete && (s.Cluster == "" && s.Selector == "" || r.Result == Failed):
		r.Result = Progressing
	}
	return nil
}

// hasConfigs reports whether a revision is the newest, and has each of the definition's configs,
// at least as new as we read it. Of a reader who may not see revisions, it takes that on trust.
func (w *Waves) hasConfigs(ctx context.Context, s fleet.Snapshot, store *inputs.Store, number int64) (bool, error) {
	if _, err := w.Clients.Revisions.Get(ctx, v1alpha1.RevisionName(s.AddOn, number+1), metav1.GetOptions{}); err == nil {
		return false, nil
	}
	revision, err := w.Clients.Revisions.Get(ctx, v1alpha1.RevisionName(s.AddOn, number), metav1.GetOptions{})
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || s.Definition() == nil || err == nil && len(revision.Spec.Configs) == 0 {
		return true, nil
	} else if err != nil {
		return false, err
	}
	for _, ref := range config.NamedBy(s.Definition()) {
		live, err := store.Config(ctx, ref)
		if err != nil && !errors.Is(err, inputs.ErrForeign) {
			return false, err
		}
		if live != nil && !slices.ContainsFunc(revision.Spec.Configs, func(c v1alpha1.PinnedConfig) bool {
			var pinned unstructured.Unstructured
			return c.Resource == ref.Resource && c.Namespace == ref.Namespace && c.Name == ref.Name &&
				(c.Hash == live.Hash || pinned.UnmarshalJSON(c.Object.Raw) == nil && pinned.GetGeneration() > live.Object.GetGeneration())
		}) {
			return false, nil
		}
	}
	return true, nil
}

// drawWaves draws a line for each wave. On a terminal, a soak counts down.
func (r Report) drawWaves(page *screen.Page, live bool) {
	status := r.Rollout
	title := []screen.Span{screen.Bold.Text(r.AddOn), screen.Space(2), phaseStyle(status.Phase).Text(string(status.Phase))}
	if status.Revision > 0 {
		title = append(title, screen.Plain.Textf("  revision %d (%s)", status.Revision, status.Version))
	}
	if status.GoodRevision > 0 && status.GoodRevision != status.Revision {
		title = append(title, screen.Faint.Textf(", last good %d (%s)", status.GoodRevision, status.GoodVersion))
	}
	page.Line(title...)
	var nameWidth, countWidth int
	count := func(w v1alpha1.WaveStatus) string {
		return screen.Number(int(w.Updated)) + "/" + screen.Number(int(w.Clusters))
	}
	for _, w := range status.Waves {
		nameWidth, countWidth = max(nameWidth, len(w.Name)), max(countWidth, len(count(w)))
	}
	for _, w := range status.Waves {
		mark := map[v1alpha1.RolloutPhase]screen.Span{v1alpha1.PhaseComplete: screen.Good, v1alpha1.PhaseHalted: screen.Bad, v1alpha1.PhasePending: screen.Bullet}
		line := []screen.Span{screen.Space(2), screen.Cyan.Text("▶"), screen.Plain.Textf(" %-*s  ", nameWidth, w.Name)}
		if m, ok := mark[w.Phase]; ok {
			line[1] = m
		}
		line = append(line, bar(int(w.Updated), int(w.Failed+w.Excused), int(w.Clusters), waveWidth)...)
		page.Line(append(line, screen.Plain.Text(strings.TrimRight(fmt.Sprintf("  %*s  %s", countWidth, count(w), Remarks(w, r.now, live)), " ")))...)
	}
}

// Remarks says what a wave waits for, and counts its clusters that are not simply done.
// If live, a soak counts down.
func Remarks(w v1alpha1.WaveStatus, now time.Time, live bool) string {
	var remarks []string
	switch {
	case w.SoakUntil != nil && live && w.SoakUntil.After(now):
		remarks = append(remarks, "soaks for "+screen.Age(now, w.SoakUntil.Time)+" more")
	case w.SoakUntil != nil:
		remarks = append(remarks, "soaking")
	case w.Phase == v1alpha1.PhaseAwaitingApproval:
		remarks = append(remarks, "awaits approval")
	}
	for i, n := range []int32{w.Moving, w.Returning, w.Failed, w.Excused, w.Deferred} {
		if n > 0 {
			remarks = append(remarks, screen.Number(int(n))+[]string{" under way", " returning", " failed", " broken before", " deferred"}[i])
		}
	}
	return strings.Join(remarks, ", ")
}

func phaseStyle(phase v1alpha1.RolloutPhase) screen.Style {
	switch {
	case phase == v1alpha1.PhaseComplete:
		return screen.Green
	case phase.Stopped(), phase == v1alpha1.PhaseNoController:
		return screen.Red
	}
	return screen.Cyan
}

// explainWaves says what a rollout that is not complete waits for, or why it has stopped.
func (r Report) explainWaves(page *screen.Page, wide bool) {
	status := r.Rollout
	if r.Cause == "" {
		page.Item(screen.Bullet, screen.Plain.Text(health.Gist(conditions.Get(status.Conditions, v1alpha1.RolloutReady).Message)))
	}
	if status.Phase == v1alpha1.PhaseProgressing {
		explain(page, screen.Unsure, screen.Yellow, slices.DeleteFunc(slices.Clone(r.Waiting), func(l Laggard) bool { return l.Reason == api.ReasonAwaitingWave }), wide)
	}
	var failures []Laggard
	for _, note := range status.Failures {
		failures = append(failures, Laggard{note.Cluster, note.Reason, note.Message})
	}
	if len(failures) > 1 || r.Cause == "" {
		explain(page, screen.Bad, screen.Red, failures, wide)
	}
	var deferred []string
	for _, note := range status.Deferred {
		deferred = append(deferred, note.Cluster+" ("+strings.ToLower(note.Reason)+")")
	}
	if len(deferred) > 0 {
		page.Item(screen.Unsure, screen.Plain.Text("Deferred, to catch up later: "+strings.Join(deferred, ", ")))
	}
	if status.Irreversible != "" {
		page.Item(screen.Warning, screen.Plain.Text(status.Irreversible))
	}
}
