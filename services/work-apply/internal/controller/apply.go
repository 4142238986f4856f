package controller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/work-apply/internal/drift"
	"pennant.dev/pennant/services/work-apply/internal/manifest"
	"pennant.dev/pennant/services/work-apply/internal/record"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

// establishTimeout is how long a work's own CRD may take to be served before
// its custom resources are reported as failing.
const establishTimeout = 5 * time.Second

// pass is one reconcile of a work that is not being deleted.
type pass struct {
	*controller
	work    *workv1.ManifestWork
	record  *record.Record
	entries record.Entries
	recheck time.Time
}

func (c *controller) apply(ctx context.Context, work *workv1.ManifestWork) (queue.Result, error) {
	work, err := c.hub.hold(ctx, work)
	if err != nil {
		return queue.Done, err
	}
	manifests, unknownGroups := c.resolve(ctx, work)
	r, err := c.claim(ctx, work, manifests)
	if err != nil {
		return queue.Done, c.refuse(ctx, work, err)
	}

	p := &pass{controller: c, work: work, record: r, entries: record.EntriesOf(r)}
	tasks := plan(work, manifests, r)
	prunable, kept := record.Leftovers(r, manifests)
	if isComplete(work) {
		unknownGroups = nil
		prunable = slices.DeleteFunc(prunable, func(e record.Entry) bool { return !leftBehind(work, e.ResourceIdentifier) })
	}
	unknownSince := c.memory.begin(work, idsOf(tasks), unknownGroups, time.Now())
	if len(unknownGroups) > 0 {
		p.recheckAt(drift.Backoff(unknownSince, time.Now()))
	}
	if err := c.watch(ctx, work.Name, tasks, prunable); err != nil {
		return queue.Done, err
	}
	if err := p.applyAll(ctx, tasks); err != nil {
		return queue.Done, c.refuse(ctx, work, err)
	}
	notes, pruneErr := p.prune(ctx, tasks, prunable)
	if err := p.save(ctx); err != nil {
		return queue.Done, c.refuse(ctx, work, err)
	}

	establishing := time.Since(unknownSince) < establishTimeout && definesAny(tasks, unknownGroups)
	if !isComplete(work) && !establishing {
		err = p.report(ctx, manifests, append(notes, keptNotes(kept)...))
	}
	return queue.At(p.recheck), errors.Join(pruneErr, err)
}

// refuse reports what kept a whole work from being applied, unless that is
// only a race which the next attempt will not see.
func (c *controller) refuse(ctx context.Context, work *workv1.ManifestWork, cause error) error {
	if apierrors.IsConflict(cause) || apierrors.IsAlreadyExists(cause) || apierrors.IsNotFound(cause) {
		return cause
	}
	var err error
	if !isComplete(work) {
		_, err = c.hub.report(ctx, work, func(work *workv1.ManifestWork) { report.Refused(work, cause) })
	}
	if isRefusal(cause) {
		return err
	}
	return errors.Join(cause, err)
}

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

// applyAll records the objects that may be about to exist, and then applies
// each manifest that is due. A manifest's own failure stops nothing.
func (p *pass) applyAll(ctx context.Context, tasks []task) error {
	for _, t := range tasks {
		if _, known := p.entries[t.ID()]; !known && t.strategy.Type != workv1.UpdateStrategyTypeReadOnly {
			p.entries.Set(t.Manifest, "")
		}
	}
	if err := p.save(ctx); err != nil {
		return err
	}
	for _, t := range tasks {
		if err := p.visitIfDue(ctx, t); err != nil {
			return err
		}
		last := p.memory.history(p.work.Name, t.ID()).Last
		t.Err = last.Err
		if uid := last.Left.UID; uid != "" {
			p.entries.Set(t.Manifest, uid)
		} else if t.Err == nil {
			delete(p.entries, t.ID())
		}
	}
	return nil
}

// prune releases the objects that an edit took out of the work.
func (p *pass) prune(ctx context.Context, tasks []task, prunable []record.Entry) (notes []string, err error) {
	// Some objects are served by two API groups. One that moved between them stays.
	prunable = slices.DeleteFunc(prunable, func(e record.Entry) bool {
		moved := e.UID != "" && slices.ContainsFunc(tasks, func(t task) bool { return p.entries[t.ID()].UID == e.UID })
		if moved {
			delete(p.entries, e.ResourceIdentifier)
		}
		return moved
	})
	if len(prunable) == 0 {
		return nil, nil
	}
	if err := p.hub.confirm(ctx, p.work); err != nil {
		return nil, err
	}
	out := p.release(ctx, p.record, p.work, prunable, p.entries)
	return out.notes, out.err
}

func (p *pass) save(ctx context.Context) (err error) {
	p.record, err = p.patchRecord.Status(ctx, p.record, func(r *record.Record) {
		p.entries.Store(r)
		r.Status.EvictionStartTime = nil
	})
	return err
}

func (p *pass) report(ctx context.Context, manifests []*manifest.Manifest, notes []string) error {
	outcomes := make([]report.Outcome, len(manifests))
	for i, m := range manifests {
		outcomes[i] = report.Outcome{Meta: m.Meta, Err: m.Err}
	}
	_, err := p.hub.report(ctx, p.work, func(work *workv1.ManifestWork) { report.Applied(work, outcomes, notes) })
	return err
}

func (p *pass) recheckAt(t time.Time) {
	if !t.IsZero() && (p.recheck.IsZero() || t.Before(p.recheck)) {
		p.recheck = t
	}
}

func idsOf(tasks []task) []workv1.ResourceIdentifier {
	ids := make([]workv1.ResourceIdentifier, len(tasks))
	for i, t := range tasks {
		ids[i] = t.ID()
	}
	return ids
}

// definesAny reports whether the tasks have applied a CRD in one of the API groups.
func definesAny(tasks []task, groups []string) bool {
	return slices.ContainsFunc(tasks, func(t task) bool {
		_, group, _ := strings.Cut(t.Meta.Name, ".")
		return t.Err == nil && t.Resource() == crdResource && slices.Contains(groups, group)
	})
}

func keptNotes(kept []record.Entry) []string {
	var notes []string
	for _, entry := range kept {
		notes = append(notes, manifest.Describe(entry.ResourceIdentifier)+" is kept, because the work lost it when the hub was restored or replaced")
	}
	return notes
}
