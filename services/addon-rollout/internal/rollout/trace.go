package rollout

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/libs/traceid"
	"pennant.dev/pennant/libs/waves"
	"pennant.dev/pennant/services/addon-rollout/internal/decide"
)

// tracedStep shows one decision in traces. It keeps nothing for the next: the ledger
// carries the span of its last turn, and the rollout's status when its phase began,
// so a replica that takes over goes on with the same trace.
type tracedStep struct {
	seen decide.Seen
	// decided is when its spans start. Others may act on the ledger before its write returns.
	decided time.Time
	// before and after are the ledger. before is empty if there was none.
	before, after *v1alpha1.AddOnLedger
	// turns name what the step does to the attempt as a whole, and turn is the span of the last.
	turns []string
	turn  traceid.Span
}

// traceStep chooses the trace of the running reconcile. That of a new revision goes on
// from its edit, and that of a halt from the failure that caused it.
func (c *controller) traceStep(ctx context.Context, seen decide.Seen, ledger *v1alpha1.AddOnLedger, next *v1alpha1.Ledger) *tracedStep {
	s := &tracedStep{seen: seen, decided: time.Now(), before: cmp.Or(ledger, &v1alpha1.AddOnLedger{})}
	if next == nil {
		return s
	}
	if s.turns = turnsBetween(&s.before.Spec, next); len(s.turns) == 0 {
		if s.before.Spec.Stage == v1alpha1.StageRolling {
			telemetry.Adopt(ctx, traceid.Annotated(s.before)) // An approval, or the end of a soak.
		}
		return s
	}
	var parent traceid.Span
	name := seen.Rollout.Name
	if revision, ok := c.revisions.Get("", v1alpha1.RevisionName(name, next.Target)); ok && next.Target != s.before.Spec.Target {
		parent = traceid.Annotated(revision)
	} else if addon, ok := c.addons.Get(waves.Culprit(next), name); ok {
		key := v1alpha1.LedgerKey(addon)
		parent = cmp.Or(telemetry.LastWrite(addon), waves.Move(s.before, key, s.before.Spec.Standings()[key]))
	}
	telemetry.Continue(ctx, parent)
	s.turn = telemetry.Reserve(ctx)
	return s
}

const turnBegin, turnHalt, turnUndo = "begin rollout", "halt", "undo"

func turnsBetween(before, after *v1alpha1.Ledger) []string {
	switch again := after.Attempt != before.Attempt; {
	case after.Stage == v1alpha1.StageUndone && before.Stage == v1alpha1.StageRolling && !again:
		return []string{turnHalt, turnUndo}
	case after.Stage == v1alpha1.StageUndone && (again || before.Stage != after.Stage):
		return []string{turnUndo}
	case after.Stage == v1alpha1.StageHalted && (again || before.Stage != after.Stage):
		return []string{turnHalt}
	case again:
		return []string{turnBegin}
	}
	return nil
}

// mark puts the span of a turn on the ledger, whose spec then changes anyway.
func (s *tracedStep) mark(ledger *v1alpha1.AddOnLedger) {
	if len(s.turns) > 0 {
		s.turn.Annotate(ledger)
	}
}

// recorded shows the turns of a ledger that has been written, and begins the trace of
// each cluster that it moves.
func (s *tracedStep) recorded(ctx context.Context, ledger *v1alpha1.AddOnLedger) {
	if s.after = cmp.Or(ledger, s.before); s.after == s.before || !traceid.Annotated(s.after).Valid() {
		return
	}
	var moved []traceid.Span
	was, standings := s.before.Spec.Standings(), s.after.Spec.Standings()
	for _, cluster := range s.seen.Clusters {
		standing := standings[cluster.Key]
		if standing.State == was[cluster.Key].State && len(s.turns) == 0 {
			continue
		}
		if move := waves.Move(s.after, cluster.Key, standing); move.Valid() && move != s.turn && move != waves.Move(s.before, cluster.Key, was[cluster.Key]) {
			s.beginMove(ctx, move, cluster.Name, standing)
			moved = append(moved, move)
		}
	}
	for i, name := range s.turns {
		span := telemetry.Span{Name: name, Failed: name == turnHalt, Attributes: s.attributes(s.after.Spec.Target, s.after.Spec.Wave)}
		span.Start = s.decided.Add(time.Duration(i) * time.Microsecond) // Viewers sort by it.
		if name != turnBegin {
			span.Links = []traceid.Span{traceid.Annotated(s.before)}
		}
		if i == len(s.turns)-1 {
			span.ID = s.turn
		}
		if name == turnUndo {
			span.Links = append(span.Links, moved...)
		}
		telemetry.Record(ctx, span)
	}
}

// beginMove sends the root of a cluster's trace at once, so that a change which is stuck
// can be looked at. That of an admission reaches back to the start of the attempt.
func (s *tracedStep) beginMove(ctx context.Context, move traceid.Span, cluster string, standing v1alpha1.Standing) {
	root := telemetry.Span{
		Name: "return cluster", Start: s.decided, ID: move, Links: []traceid.Span{traceid.Annotated(s.after)},
		Attributes: s.attributes(standing.Revision, standing.Wave),
	}
	root.Attributes["pennant.cluster"] = cluster
	if history := s.after.Spec.History; standing.State != v1alpha1.StateReturning && len(history) > 0 {
		root.Name, root.Start = "admit cluster", history[len(history)-1].StartedAt.Time
		telemetry.Record(ctx, telemetry.Span{Name: "wait: " + api.ReasonAwaitingWave, Parent: move, Start: root.Start})
	}
	telemetry.Record(ctx, root)
}

// stay is a stretch of time in which a rollout stands at one wave, in one phase.
type stay struct {
	attempt int64
	wave    string
	phase   v1alpha1.RolloutPhase
}

func stayOf(status v1alpha1.AddOnRolloutStatus) stay {
	return stay{status.Attempt, status.Wave, status.Phase}
}

// noteStay notes the start of a stay in the status that tells of it, unless the rollout is at rest.
func (s *tracedStep) noteStay(before v1alpha1.AddOnRolloutStatus, status *v1alpha1.AddOnRolloutStatus, now time.Time) {
	if stayOf(before) == stayOf(*status) {
		return
	}
	var note traceid.Note
	if stage := s.after.Spec.Stage; stage == v1alpha1.StageRolling || status.Phase == v1alpha1.PhaseUndoing {
		note = traceid.Note{Span: traceid.Annotated(s.after), Generation: status.ObservedGeneration, Awaits: string(status.Phase), Since: now}
	}
	status.Conditions = note.Into(status.Conditions, now)
}

// reported shows the stay that a status has ended: a wave, with a link to the trace of
// each of its clusters, or a wait.
func (s *tracedStep) reported(ctx context.Context, before, after v1alpha1.AddOnRolloutStatus) {
	note := traceid.NoteIn(before.Conditions)
	if note.Awaits == "" || stayOf(before) == stayOf(after) {
		return
	}
	span := telemetry.Span{Name: "wait: " + note.Awaits, Parent: note.Span, Start: note.Since, Attributes: s.attributes(before.Revision, before.Wave)}
	if span.Failed = after.Attempt == before.Attempt && after.Phase.Stopped() && !before.Phase.Stopped(); span.Failed {
		span.Links = []traceid.Span{s.turn}
	}
	if before.Phase == v1alpha1.PhaseProgressing {
		span.Name = "wave " + before.Wave
		standings := s.before.Spec.Standings()
		for _, key := range slices.Sorted(maps.Keys(standings)) {
			if standings[key].Wave == before.Wave {
				span.Links = append(span.Links, waves.Move(s.before, key, standings[key]))
			}
		}
	}
	telemetry.Record(ctx, span)
}

func (s *tracedStep) attributes(revision int64, wave string) map[string]string {
	attributes := map[string]string{"pennant.addon": s.seen.Rollout.Name, "pennant.revision": strconv.FormatInt(revision, 10)}
	if wave != "" {
		attributes["pennant.wave"] = wave
	}
	return attributes
}
