package object

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier/internal/ownership"
	"pennant.dev/pennant/libs/applier/internal/truce"
	"pennant.dev/pennant/libs/applier/inventory"
)

var (
	errTerminating = errors.New("the object is being deleted, and will be created again once it is gone")
	// errUnlisted interrupts a write until the inventory has been stored.
	errUnlisted = errors.New("the inventory must be stored first")
)

// Request asks for one manifest to be applied.
type Request struct {
	Client   dynamic.Interface
	Manifest *unstructured.Unstructured
	Strategy workv1.UpdateStrategy
	Owner    ownership.Owner
	// Entry is the object on the inventory. Recorded is the UID that it had there,
	// even if that has just been taken off.
	Entry    inventory.Entry
	Recorded types.UID
	// Keep says that the object is to outlast its owner.
	Keep bool
	// Settled says that this very manifest has been applied before, and Edited
	// that another, or another policy, was tried a moment ago.
	Settled, Edited bool
	// New says that the object is probably absent, which saves a read.
	New bool
	// Recreate allows deleting the object to change an immutable field.
	Recreate bool
	Rerun    Rerun
}

// Result is what Apply found and did. It is meaningful beside an error too.
type Result struct {
	// Live is the object as last seen, or nil if it is absent or was not read.
	Live *unstructured.Unstructured
	// Changed is false if nothing was written or the write made no difference.
	Changed bool
	// Entry is what the inventory should now say. With Again, it must be stored,
	// and the request then made once more.
	Entry inventory.Entry
	Again bool
	// Unfinished says that the object is applied, and needs another look in a while.
	Unfinished bool

	// Reverts are the changes of others that a repair has undone.
	Reverts []truce.Revert
	// Disputed are the truces to report.
	Disputed []inventory.Truce
	// Note says how the object differs from what a reader would assume.
	Note string
	// Gone is true of a Job that has run, and HandedOver of an object that the
	// works of the release's add-on have taken.
	Gone, HandedOver bool
}

// Apply makes an object agree with its manifest as far as the strategy asks.
func Apply(ctx context.Context, r Request) (Result, error) {
	var refused error
	if r.New && !r.hasRun() && (r.Strategy.Type == workv1.UpdateStrategyTypeUpdate || r.Strategy.Type == workv1.UpdateStrategyTypeCreateOnly) {
		var result Result
		if result, refused = r.visit(ctx, nil); refused == nil {
			return result, nil
		}
	}
	for attempt := 1; ; attempt++ {
		live, err := get(ctx, r.objects(), r.Manifest.GetName())
		if err != nil {
			return Result{Entry: r.Entry}, err
		}
		// Admission runs first, so any refusal may hide that the object exists.
		if live == nil && refused != nil && !overtaken(refused) {
			return Result{Entry: r.Entry}, refused
		}
		if result, err := r.visit(ctx, live); !overtaken(err) || attempt == attempts {
			return result, err
		}
	}
}

// visit acts on one reading of the object, which is nil if it is absent.
func (r Request) visit(ctx context.Context, live *unstructured.Unstructured) (Result, error) {
	result, err := r.act(ctx, live)
	switch {
	case errors.Is(err, errUnlisted):
		// The old UID would disown the new object, were we to stop before listing that.
		result = Result{Live: live, Entry: r.Entry, Again: true}
		result.Entry.UID, err = "", nil
	case err != nil:
		result.Live = live
	default:
		result.Changed = result.Live != nil && (live == nil || result.Live.GetResourceVersion() != live.GetResourceVersion())
	}
	return result, err
}

func (r Request) act(ctx context.Context, live *unstructured.Unstructured) (Result, error) {
	switch {
	case r.Strategy.Type == workv1.UpdateStrategyTypeReadOnly:
		return r.observe(ctx, live)
	case live == nil && r.hasRun():
		return r.gone(nil), nil
	case live == nil:
		return r.write(ctx, nil, false)
	case pendingRun(live) != "" && r.Owner.Owns(ownership.Of(live)):
		return r.confirmRun(ctx, live)
	}
	verdict := r.Owner.Judge(r.Manifest, live, r.Recorded)
	switch verdict.Standing {
	case ownership.HandedOver:
		return Result{Live: live, Entry: r.Entry, HandedOver: true}, nil
	case ownership.Neighbours, ownership.Foreign:
		return r.meet(ctx, live, verdict)
	default:
		return r.write(ctx, live, verdict.Standing == ownership.Inherited)
	}
}

// observe is the ReadOnly strategy. Its only write lets go of a kept object.
func (r Request) observe(ctx context.Context, live *unstructured.Unstructured) (_ Result, err error) {
	result := Result{Entry: r.Entry}
	if result.Entry.UID = ""; live == nil {
		return result, nil
	}
	marks := ownership.Of(live)
	if r.Keep {
		marks = r.Owner.Without(marks, true)
	}
	// For an add-on, a UID on the inventory is a title to the object.
	if r.Owner.AddOn == "" || r.Owner.Owns(ownership.Of(live)) && !r.Keep {
		result.Entry.UID = live.GetUID()
	}
	if result.Live, err = mark(ctx, r.objects(), live, marks); err != nil {
		result.Entry = r.Entry
	}
	return result, err
}

// write applies the manifest to an object that is absent or ours to change.
// Inherit says that another installer wrote it last.
func (r Request) write(ctx context.Context, live *unstructured.Unstructured, inherit bool) (Result, error) {
	return r.writeAs(ctx, live, ownership.Of(live), inherit)
}

// writeAs is write, for an object that is taken to have these marks.
func (r Request) writeAs(ctx context.Context, live *unstructured.Unstructured, marks ownership.Marks, inherit bool) (Result, error) {
	result := Result{Entry: r.Entry}
	switch {
	case live == nil:
	case Paused(live):
		return result, ErrPaused
	case live.GetDeletionTimestamp() != nil && r.ending(live).hasRun():
		return r.ending(live).gone(live), nil
	case live.GetDeletionTimestamp() != nil:
		result.Entry = r.ending(live).Entry
		return result, errTerminating
	}
	if release := ownership.Of(r.Manifest).Release; inherit || release.Name != "" {
		marks.Release = release
	}
	w := writer{Request: r, live: live, inherit: inherit}
	w.marks = r.Owner.Own(marks, r.Keep || r.Owner.Keeps(r.Manifest) || r.Owner.Keeps(live))
	scene := r.scene(ctx, live)
	if live != nil && r.Strategy.Type != workv1.UpdateStrategyTypeCreateOnly {
		w.terms = scene.Settle(r.Entry.Truces)
	}

	written, err := w.byStrategy(ctx)
	if live != nil && refusesField(err) {
		written, err = w.recreateIfAllowed(ctx, err)
	}
	if err == nil {
		if !inherit {
			marks.Release = ownership.Of(written).Release
		}
		// The write may have dropped a wish to be kept, and cannot drop another manager's marks.
		written, err = mark(ctx, r.objects(), written, r.Owner.Own(marks, r.Keep || r.Owner.Keeps(written)))
	}
	if err != nil {
		return result, err
	}

	result.Live, result.Disputed = written, w.terms.Disputed
	result.Entry.UID, result.Entry.Truces = written.GetUID(), w.terms.Standing
	if r.runsOnce() {
		result.Entry.Run, result.Again = r.run(written), pendingRun(written) != ""
	}
	if live != nil && r.Settled && written.GetUID() == live.GetUID() && written.GetResourceVersion() != live.GetResourceVersion() {
		result.Reverts = scene.Reverts(written)
	}
	if r.Strategy.Type != workv1.UpdateStrategyTypeCreateOnly {
		result.Unfinished, err = r.unblock(ctx, written)
	}
	return result, err
}

// writer is one write of an object.
type writer struct {
	Request
	// live is nil if the object is absent.
	live    *unstructured.Unstructured
	inherit bool
	// marks are those that the object gets.
	marks ownership.Marks
	terms truce.Terms
}

func (w writer) byStrategy(ctx context.Context) (*unstructured.Unstructured, error) {
	if err := w.silentRefusal(); err != nil {
		return nil, err
	}
	switch strategy := w.Strategy.Type; {
	case w.live == nil && w.Entry.UID != "":
		return nil, errUnlisted
	case strategy == workv1.UpdateStrategyTypeServerSideApply:
		return w.serverSideApply(ctx)
	case w.live == nil:
		return w.create(ctx, w.Manifest)
	case strategy == workv1.UpdateStrategyTypeCreateOnly:
		return w.live, nil
	case strategy == workv1.UpdateStrategyTypeUpdate:
		return w.update(ctx, w.Manifest)
	default:
		return nil, fmt.Errorf("unknown update strategy %q", strategy)
	}
}

func (r Request) objects() dynamic.ResourceInterface {
	return r.Client.Resource(r.Entry.GroupVersionResource()).Namespace(r.Entry.Namespace)
}

// manager is the field manager. A release writes as Helm does, so that Helm can carry on.
func (r Request) manager() string {
	if r.Owner.AppliedWork == nil {
		return "helm"
	}
	if config := r.Strategy.ServerSideApply; config != nil && r.Strategy.Type == workv1.UpdateStrategyTypeServerSideApply {
		return cmp.Or(config.FieldManager, workv1.DefaultFieldManager)
	}
	return workv1.DefaultFieldManager
}
