package object

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/work-apply/internal/merge"
)

var errTerminating = errors.New("the object is being deleted, and will be created again once it is gone")

// Request asks for one manifest to be applied.
type Request struct {
	Client    dynamic.ResourceInterface
	Manifest  *unstructured.Unstructured
	Strategy  workv1.UpdateStrategy
	Ownership Ownership
	// Settled says that this very manifest has been applied before.
	Settled bool
	// New says that the object is probably absent, which saves a read.
	New bool
	// BeforeCreate is called before the object is created, and can forbid that.
	BeforeCreate func(context.Context) error
}

// Result is what Apply found and did. It is meaningful beside an error too.
type Result struct {
	// Live is the object as last seen, or nil if it is absent or was not read.
	Live *unstructured.Unstructured
	// Changed is false if nothing was written or the write made no difference.
	Changed bool
}

// Apply makes an object agree with its manifest as far as the strategy asks.
func Apply(ctx context.Context, r Request) (Result, error) {
	var refused error
	if r.New && (r.Strategy.Type == workv1.UpdateStrategyTypeUpdate || r.Strategy.Type == workv1.UpdateStrategyTypeCreateOnly) {
		var created *unstructured.Unstructured
		if created, refused = r.create(ctx); refused == nil {
			return Result{Live: created, Changed: true}, nil
		}
	}
	for attempt := 1; ; attempt++ {
		live, err := get(ctx, r.Client, r.Manifest.GetName())
		if err != nil {
			return Result{}, err
		}
		// Admission runs first, so any refusal may hide that the object exists.
		if live == nil && refused != nil && !overtaken(refused) {
			return Result{}, refused
		}
		written, err := r.write(ctx, live)
		switch {
		case err == nil:
			changed := written != nil && (live == nil || written.GetResourceVersion() != live.GetResourceVersion())
			return Result{Live: written, Changed: changed}, nil
		case !overtaken(err) || attempt == attempts:
			return Result{Live: live}, err
		}
	}
}

func (r Request) write(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	switch strategy := r.Strategy.Type; {
	case strategy == workv1.UpdateStrategyTypeReadOnly:
		if live == nil || r.Ownership.Owns {
			return live, nil
		}
		return r.Ownership.patch(ctx, r.Client, live)
	case live != nil && Paused(live):
		return nil, ErrPaused
	case live != nil && live.GetDeletionTimestamp() != nil:
		return nil, errTerminating
	case strategy == workv1.UpdateStrategyTypeServerSideApply:
		return r.serverSideApply(ctx, live)
	case live == nil:
		return r.create(ctx)
	case strategy == workv1.UpdateStrategyTypeCreateOnly:
		return r.Ownership.patch(ctx, r.Client, live)
	case strategy == workv1.UpdateStrategyTypeUpdate:
		return r.update(ctx, live)
	default:
		return nil, fmt.Errorf("unknown update strategy %q", strategy)
	}
}

func (r Request) create(ctx context.Context) (*unstructured.Unstructured, error) {
	if err := r.BeforeCreate(ctx); err != nil {
		return nil, err
	}
	object := merge.New(r.Manifest)
	object.SetOwnerReferences(r.Ownership.in(nil))
	return r.Client.Create(ctx, object, metav1.CreateOptions{FieldManager: workv1.DefaultFieldManager})
}

func (r Request) update(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if r.Settled || !merge.Changed(r.Manifest, live) {
		// What an edit added can rule out what the manifest sets, as valueFrom does value.
		if repaired, err := r.put(ctx, merge.Repair(r.Manifest, live), live); !apierrors.IsInvalid(err) {
			return repaired, err
		}
	}
	object := merge.Replace(r.Manifest, live)
	replaced, err := r.put(ctx, object, live)
	if refusesField(err) && merge.MayRecreate(r.Manifest) {
		return r.recreate(ctx, object, live)
	}
	return replaced, err
}

// refusesField tells the server's own validation from an admission policy, which
// answers Invalid too and must not be got round by deleting the object.
func refusesField(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsInvalid(err) && status.ErrStatus.Details != nil &&
		slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field != "" })
}

func (r Request) put(ctx context.Context, object, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if owners := live.GetOwnerReferences(); !r.Ownership.holdsIn(owners) {
		object.SetOwnerReferences(r.Ownership.in(owners))
	}
	if reflect.DeepEqual(object.Object, live.Object) {
		return live, nil
	}
	merge.Stamp(object, r.Manifest) // The edit that a repair undoes may have removed the stamp.
	return r.Client.Update(ctx, object, metav1.UpdateOptions{FieldManager: workv1.DefaultFieldManager})
}

// recreate swaps live for object, but only once the server has shown that it
// would accept object: a bad manifest must not cost a working Secret.
func (r Request) recreate(ctx context.Context, object, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	options := metav1.CreateOptions{FieldManager: workv1.DefaultFieldManager}
	rehearsal := options
	rehearsal.DryRun = []string{metav1.DryRunAll}
	if _, err := r.Client.Create(ctx, object, rehearsal); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	if err := r.BeforeCreate(ctx); err != nil {
		return nil, err
	}
	if err := remove(ctx, r.Client, live); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	return r.Client.Create(ctx, object, options)
}
