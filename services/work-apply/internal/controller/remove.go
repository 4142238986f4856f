package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-apply/internal/manifest"
	"pennant.dev/pennant/services/work-apply/internal/object"
	"pennant.dev/pennant/services/work-apply/internal/record"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

// remove releases a deleted work's objects, then its record, then the work.
func (c *controller) remove(ctx context.Context, work *workv1.ManifestWork) (err error) {
	if !slices.Contains(work.Finalizers, workv1.ManifestWorkFinalizer) {
		c.forget(work.Name)
		return nil
	}
	if !conditions.IsTrue(work.Status.Conditions, workv1.WorkDeleting) {
		if work, err = c.hub.report(ctx, work, func(work *workv1.ManifestWork) { report.Deleting(work, nil) }); err != nil {
			return err
		}
	}
	if err := c.hub.confirm(ctx, work); err != nil {
		return err
	}
	out, err := c.removeRecords(ctx, work)
	if err == nil && out.done {
		return c.hub.letGo(ctx, work)
	}
	if err != nil && out.err == nil { // The record failed, and not an object.
		if apierrors.IsConflict(err) {
			return err
		}
		out.notes = append(out.notes, err.Error())
	}
	_, reportErr := c.hub.report(ctx, work, func(work *workv1.ManifestWork) { report.Deleting(work, out.notes) })
	return errors.Join(err, reportErr)
}

func (c *controller) removeRecords(ctx context.Context, work *workv1.ManifestWork) (released, error) {
	records, err := c.recordsToRemove(ctx, work)
	if err != nil {
		return released{}, err
	}
	for _, r := range records {
		if r, err = c.terminate(ctx, r); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return released{}, err
		}
		if out, err := c.dissolve(ctx, r, work); err != nil || !out.done {
			return out, err
		}
	}
	return released{done: true}, nil
}

// recordsToRemove never trusts the cache that there are none. It leaves out the
// record of a later work of this name: a backup can bring back a deleted work.
func (c *controller) recordsToRemove(ctx context.Context, work *workv1.ManifestWork) ([]*record.Record, error) {
	if err := c.records.Err(); err != nil {
		return nil, err
	}
	records := c.records.ByIndex(byWork, work.Name)
	if c.agent.Pick(records) == nil {
		live, err := c.readRecord(ctx, c.agent.Name(work.Name))
		if apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		records = []*record.Record{live}
	}
	picked := c.agent.Pick(records)
	return slices.DeleteFunc(records, func(r *record.Record) bool {
		return r != picked && !c.agent.Owns(r) || record.FollowsAnother(r, work)
	}), nil
}

func (c *controller) readRecord(ctx context.Context, name string) (*record.Record, error) {
	r, err := c.managed.Work.WorkV1().AppliedManifestWorks().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading AppliedManifestWork %s: %w", name, err)
	}
	return r, nil
}

// terminate deletes a record behind its finalizer, and returns it as it then is.
func (c *controller) terminate(ctx context.Context, r *record.Record) (_ *record.Record, err error) {
	if r.DeletionTimestamp != nil {
		return r, nil
	}
	if r, err = c.patchRecord.AddFinalizer(ctx, r, workv1.AppliedManifestWorkFinalizer); err != nil {
		return nil, err
	}
	if err := c.patchRecord.Delete(ctx, r); err != nil {
		return nil, err
	}
	return c.readRecord(ctx, r.Name)
}

// dissolve releases all objects of a terminating record, and then the record.
// The work is nil if the hub does not have it.
func (c *controller) dissolve(ctx context.Context, r *record.Record, work *workv1.ManifestWork) (released, error) {
	if !slices.Contains(r.Finalizers, workv1.AppliedManifestWorkFinalizer) {
		return released{done: true}, nil
	}
	name, entries := r.Spec.ManifestWorkName, record.EntriesOf(r)
	c.memory.forget(name)
	if err := c.watch(ctx, name, nil, record.Listed(r)); err != nil {
		return released{}, err
	}
	out := c.release(ctx, r, work, record.Listed(r), entries)
	if !out.done {
		_, err := c.patchRecord.Status(ctx, r, entries.Store)
		return out, errors.Join(out.err, err)
	}
	c.objects.Release(name)
	_, err := c.patchRecord.RemoveFinalizers(ctx, r, workv1.AppliedManifestWorkFinalizer)
	return out, err
}

// released is how far the release of some objects got.
type released struct {
	done bool
	// notes tell of the objects that are paused or failed, and err joins the failures.
	notes []string
	err   error
}

// release lets go of objects in the reverse of the order that they are applied
// in, and takes those that are done out of entries.
func (c *controller) release(ctx context.Context, r *record.Record, work *workv1.ManifestWork, objects []record.Entry, entries record.Entries) released {
	out := released{done: true}
	for _, entry := range slices.SortedStableFunc(slices.Values(objects), func(a, b record.Entry) int {
		return cmp.Compare(manifest.Stage(b.Resource), manifest.Stage(a.Resource))
	}) {
		if len(out.notes) > 0 && manifest.Stage(entry.Resource) == 0 {
			break // A namespace or CRD would take with it an object that is, or may be, paused.
		}
		done, err := c.releaseOne(ctx, r, entry, leftBehind(work, entry.ResourceIdentifier))
		if done {
			delete(entries, entry.ResourceIdentifier)
		}
		out.done = out.done && done
		if err == nil {
			continue
		}
		err = fmt.Errorf("%s is not removed: %w", manifest.Describe(entry.ResourceIdentifier), err)
		out.notes = append(out.notes, err.Error())
		if !errors.Is(err, object.ErrPaused) {
			out.err = errors.Join(out.err, err)
		}
	}
	return out
}

func (c *controller) releaseOne(ctx context.Context, r *record.Record, entry record.Entry, orphan bool) (done bool, _ error) {
	defer c.takeTurn(entry.ResourceIdentifier)()
	ctx, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	// In a version that is no longer served, an object would only seem to be gone.
	resource, served, err := c.kinds.Serving(ctx, resourceOf(entry))
	if err != nil || !served {
		return err == nil, err
	}
	result, err := object.Release(ctx, object.Claim{
		Client: c.managed.Dynamic.Resource(resource).Namespace(entry.Namespace),
		Name:   entry.Name, Record: record.Owner(r), UID: types.UID(entry.UID), Orphan: orphan,
	})
	if result.Changed != nil {
		telemetry.Changed(ctx, result.Verb, result.Changed)
		slog.InfoContext(ctx, "released", "object", manifest.Describe(entry.ResourceIdentifier), "by", result.Verb)
	}
	return result.Done, err
}
