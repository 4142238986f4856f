package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/libs/applier/internal/drift"
	"pennant.dev/pennant/libs/applier/internal/object"
	"pennant.dev/pennant/libs/applier/internal/truce"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
)

const (
	// completionGrace gives an owner time to learn that an object finished before
	// it was cleaned up.
	completionGrace = 5 * time.Second
	// maxLegs bounds the flights of one visit. Replacing a Job takes three.
	maxLegs = 4
)

// visited is what a pass learnt of one task.
type visited struct {
	Outcome
	recheckAt time.Time
	slowed    bool
}

// visit applies a manifest unless the last outcome stands, or it is too early.
// An error means that the pass cannot go on.
func (p pass) visit(ctx context.Context, t task, early bool) (v visited, err error) {
	key, recorded := objectKey{p.set.Key, t.ID()}, p.books.entries[t.ID()].UID
	landed, busy := p.pacer.collect(key)
	again := false
	if landed != nil {
		if again, err = p.land(ctx, t, landed); err != nil {
			return v, err
		}
	}
	known := p.memory.recall(key)
	why := known.due(t.inputs, time.Now())
	due := !busy && !early && (again || why != drift.NotDue)
	if due && !again && (why == drift.Drifted || why == drift.Vanished) {
		v.recheckAt, v.slowed = p.postponement(ctx, t, why, known.history)
		due = v.recheckAt.IsZero()
	}
	for leg := 0; due && leg < maxLegs; leg++ {
		request := p.request(t, known)
		request.Recorded = cmp.Or(request.Recorded, recorded)
		p.memory.update(key, func(r *recollection) { r.tried = t.inputs })
		if landed = p.pacer.fly(ctx, key, func(ctx context.Context) landing { return t.do(ctx, request, why) }); landed == nil {
			break
		}
		if due, err = p.land(ctx, t, landed); err != nil {
			return v, err
		}
	}

	known = p.memory.recall(key)
	// An edit that is taken back has the last visit's inputs, though the edit may be about to land.
	if known.history.Last.Inputs != t.inputs || known.flight != nil && known.tried != t.inputs || known.staleErr {
		v.Pending = true
		return v, nil
	}
	if v.Outcome = known.outcome; v.recheckAt.IsZero() && known.flight == nil {
		v.recheckAt = known.history.RetryAt()
	}
	v.doubt(known.history.FailingFor())
	if !due && known.history.Due(t.inputs, time.Now()) == drift.NotDue {
		p.list(t, known.entry) // An earlier pass may have failed to store it.
	}
	if early || due && known.flight == nil {
		v.recheckAt = time.Now().Add(firstPatience)
	}
	return v, nil
}

func (p pass) request(t task, known recollection) object.Request {
	entry, last := inventory.For(t.Manifest), known.history.Last
	entry.UID, entry.Memo = p.books.entries[t.ID()].UID, p.books.entries[t.ID()].Memo
	if t.policy.Rerun != RerunAlways {
		entry.Run.End = cmp.Or(entry.Run.End, known.endOf(entry.UID))
	}
	return object.Request{
		Client: p.clientFor(p.set), Manifest: t.Object, Strategy: t.policy.Strategy, Owner: p.ownerOf(p.set),
		Entry: entry, Recorded: entry.UID, Keep: t.keep, Recreate: t.policy.Recreate, Rerun: t.policy.Rerun,
		Settled: t.policy.Settled || known.manifest == t.Digest && last.Inputs == t.inputs,
		Edited:  !last.At.IsZero() && last.Inputs != t.inputs,
		New:     entry.UID == "" && last.Left.UID == "",
	}
}

// postponement returns until when a repair has to wait, and whether that is news.
func (p pass) postponement(ctx context.Context, t task, why drift.Reason, history drift.History) (time.Time, bool) {
	now := time.Now()
	if until := history.SeenAt.Add(completionGrace); why == drift.Vanished && t.policy.Rerun == RerunUnfinished && now.Before(until) {
		return until, false
	}
	yield := p.contests.Check(objectKey{p.set.Key, t.ID()}, string(t.inputs[:]), now)
	if yield.First {
		slog.WarnContext(ctx, "another writer keeps changing the object, so repairs slow down", "object", manifest.Describe(t.ID()))
	}
	return yield.Until, yield.First
}

// land takes in what a flight found, and reports whether another must follow.
func (p pass) land(ctx context.Context, t task, landed *landing) (again bool, _ error) {
	result := landed.applied
	switch {
	case errors.Is(landed.err, shard.ErrNotOwner), errors.Is(landed.err, errPanicked):
		return false, landed.err
	case result == nil:
		return false, nil // It was a removal, and the object is wanted again.
	}
	p.announce(ctx, t, landed)
	if result.Again && result.Entry.UID == "" && t.policy.Rerun == RerunUnfinished && p.set.Confirm != nil {
		if err := p.set.Confirm(ctx); apierrors.IsConflict(err) {
			return false, err
		} else if err != nil {
			result.Again, result.Entry = false, p.books.entries[t.ID()]
			landed.err = fmt.Errorf("the object is gone, and only the hub knows whether it was Complete: %w", err)
		}
	}
	if result.Again {
		p.books.entries[t.ID()] = result.Entry
		return true, p.books.save(ctx)
	}
	p.list(t, p.remember(ctx, t, landed))
	return false, nil
}

// list puts an entry on the inventory, unless there is nothing of it to remove or remember.
func (p pass) list(t task, entry Entry) {
	if p.books.entries[t.ID()] = entry; t.readOnly() && entry.UID == "" && entry.IsEmpty() && p.memory.recall(objectKey{p.set.Key, t.ID()}).outcome.Err == nil {
		delete(p.books.entries, t.ID())
	}
}

// remember ends a visit, and returns the object's entry.
func (p pass) remember(ctx context.Context, t task, landed *landing) Entry {
	key, result := objectKey{p.set.Key, t.ID()}, landed.applied
	visit := drift.Visit{Inputs: landed.inputs, Began: landed.began, At: landed.ended, Err: landed.err, Unfinished: result.Unfinished}
	if result.Live != nil {
		visit.Left = drift.Sight(result.Live)
	}
	_, conflict := errors.AsType[*Conflict](landed.err)
	visit.Waits = conflict || errors.Is(landed.err, ErrPaused) || errors.Is(landed.err, ErrAwaitingJob)
	if patient, is := errors.AsType[retrier](landed.err); is {
		visit.RetryAfter = patient.RetryAfter()
	}

	known := p.memory.recall(key)
	fights, truces := known.fights.After(result.Reverts, landed.ended)
	entry, undone := result.Entry, undoneBy(result.Reverts)
	for _, made := range truces {
		slog.WarnContext(ctx, "a field is left to the controller that keeps changing it", "object", manifest.Describe(t.ID()), "field", made.Field, "manager", made.Manager)
		entry.Truces = append(slices.DeleteFunc(slices.Clone(entry.Truces), func(old Truce) bool { return old.Field == made.Field }), made)
	}
	if landed.repairs() && (result.Changed || landed.err != nil && !visit.Waits) {
		if undone != known.undone || len(truces) > 0 {
			p.contests.Forget(key) // It is a fight only while the same is undone.
		}
		p.contests.Wrote(key, string(landed.inputs[:]), landed.ended)
	}

	overtaken := false
	p.memory.update(key, func(r *recollection) {
		overtaken = r.history.Finish(visit)
		r.entry, r.fights, r.undone, r.staleErr = entry, fights, undone, false
		r.outcome = Outcome{Err: landed.err, Truces: result.Disputed, Note: result.Note, Gone: result.Gone, Run: entry.Run.End, HandedOver: result.HandedOver}
		if r.manifest = [32]byte{}; landed.err == nil || known.manifest == landed.manifest {
			r.manifest = landed.manifest
		}
		overtaken = overtaken || r.endUntold()
	})
	if overtaken {
		p.options.OnChange(p.set.Key, t.ref().Observed())
	}
	if visit.Left.UID != known.history.Last.Left.UID {
		// A watch that polls would miss the object if it went again before the next poll.
		p.objects.Doubt(p.set.Key, t.ref())
	}
	return entry
}

// undoneBy stands for a repair's reverts. A controller's value may differ each time.
func undoneBy(reverts []truce.Revert) drift.Digest {
	var undone []string
	for _, revert := range reverts {
		if undone = append(undone, revert.Truce.Field); revert.ByPerson {
			undone = append(undone, revert.Value)
		}
	}
	return drift.DigestOf(undone)
}

func (l *landing) repairs() bool { return l.why == drift.Drifted || l.why == drift.Vanished }

// announce logs and traces what a flight did.
func (p pass) announce(ctx context.Context, t task, landed *landing) {
	switch result, what := landed.applied, manifest.Describe(t.ID()); {
	case result.Changed && landed.repairs():
		if p.options.Repairs != nil && !result.Again {
			p.options.Repairs.Inc()
		}
		telemetry.Changed(ctx, "repair", result.Live)
		slog.InfoContext(ctx, "repaired", "object", what)
	case result.Changed:
		telemetry.Changed(ctx, "apply", result.Live)
		slog.InfoContext(ctx, "applied", "object", what)
	case landed.err != nil && (landed.why == drift.Edited || p.memory.recall(objectKey{p.set.Key, t.ID()}).outcome.Err == nil):
		slog.WarnContext(ctx, "not applied", "object", what, "error", landed.err)
	}
}
