package object

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/internal/fields"
	"pennant.dev/pennant/libs/applier/internal/merge"
	"pennant.dev/pennant/libs/applier/internal/ownership"
	"pennant.dev/pennant/libs/applier/internal/truce"
	"pennant.dev/pennant/libs/applier/manifest"
)

// Conflict says that an object is somebody else's, and was not touched.
type Conflict struct {
	Object manifest.ID
	// OtherOwner is empty if nobody owns the object. Writer then names a field
	// manager that wrote it, if there is one.
	OtherOwner, Writer string
}

func (c *Conflict) Error() string {
	whose := "belongs to " + c.OtherOwner
	if c.OtherOwner == "" {
		whose = "exists already with other values"
		if c.Writer != "" {
			whose += ", written by " + c.Writer
		}
	}
	return fmt.Sprintf(`%s %s. To take it over, annotate the ClusterManagementAddOn with %s: "true"`, manifest.Describe(c.Object), whose, api.TakeOverAnnotation)
}

// meet deals with an object that is not the owner's: it shares it, takes it
// over, or reports a conflict.
func (r Request) meet(ctx context.Context, live *unstructured.Unstructured, verdict ownership.Verdict) (Result, error) {
	if live.GetDeletionTimestamp() != nil {
		return Result{Entry: r.Entry}, errTerminating
	}
	// A namespace holds what is others', so it never becomes ours to delete.
	if r.Entry.Group == "" && r.Entry.Resource == "namespaces" {
		return r.shareNamespace(ctx, live, verdict)
	}
	// If two add-ons may both take it over, the one that lost it does not take it back.
	take := r.Owner.TakeOver && (!verdict.Lost || r.Edited)
	if r.isHook() && take {
		return Result{Entry: r.Entry}, r.clearForHook(ctx, live)
	}
	if !r.isHook() && (!take || verdict.Standing == ownership.Neighbours) {
		if same, err := r.identical(ctx, live); err != nil {
			return Result{Entry: r.Entry}, err
		} else if same {
			return r.share(ctx, live, verdict)
		}
	}
	if take {
		return r.writeAs(ctx, live, ownership.Marks{}, true)
	}
	conflict := &Conflict{Object: r.Entry.ID, OtherOwner: verdict.OtherOwner}
	if managers := live.GetManagedFields(); len(managers) > 0 {
		conflict.Writer = managers[0].Manager
	}
	return Result{Entry: r.Entry}, conflict
}

// identical reports whether the object has all that the manifest asks for. Only
// the server knows that "1000m" is "1", and that false may go unsaid.
func (r Request) identical(ctx context.Context, live *unstructured.Unstructured) (bool, error) {
	if r.Strategy.Type == workv1.UpdateStrategyTypeCreateOnly {
		return true, nil
	}
	wanted := merge.Shared(r.Manifest, live)
	for _, path := range r.scene(ctx, live).Settle(nil).Yielded {
		fields.Put(wanted.Object, path, fields.Get(live.Object, path))
	}
	if reflect.DeepEqual(wanted.Object, live.Object) {
		return true, nil
	}
	stored, err := r.objects().Update(ctx, wanted, metav1.UpdateOptions{FieldManager: bookkeeper, DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return merge.Hash(stored) == merge.Hash(live) && maps.Equal(stored.GetLabels(), live.GetLabels()) &&
		maps.Equal(stored.GetAnnotations(), live.GetAnnotations()), nil
}

// share joins the owners of a neighbour's object, so that it stays for as long
// as any of them wants it. A foreign object is not written at all.
func (r Request) share(ctx context.Context, live *unstructured.Unstructured, verdict ownership.Verdict) (_ Result, err error) {
	result := Result{Live: live, Entry: r.Entry, Note: "the object was there already, so it is shared and never deleted"}
	if verdict.OtherOwner != "" {
		result.Note = "the object is shared with " + verdict.OtherOwner
	}
	if result.Entry.UID = ""; verdict.Standing == ownership.Foreign {
		return result, nil
	}
	if result.Live, err = mark(ctx, r.objects(), live, r.Owner.Own(ownership.Of(live), r.Keep || r.Owner.Keeps(live))); err != nil {
		return Result{Entry: r.Entry}, err
	}
	result.Entry.UID = live.GetUID()
	return result, nil
}

// shareNamespace adds the labels and annotations that a namespace lacks, unless
// another tool owns it. Only a take-over changes those that it has.
func (r Request) shareNamespace(ctx context.Context, live *unstructured.Unstructured, verdict ownership.Verdict) (_ Result, err error) {
	open := verdict.OtherOwner == "" || verdict.Standing == ownership.Neighbours
	wanted, changes := merge.Shared(r.Manifest, live), map[string]any{}
	var unmet []string
	for name, read := range map[string]func(metav1.Object) map[string]string{"labels": metav1.Object.GetLabels, "annotations": metav1.Object.GetAnnotations} {
		added := map[string]string{}
		for key, value := range read(wanted) {
			switch current, set := read(live)[key]; {
			case set && current == value, r.Strategy.Type == workv1.UpdateStrategyTypeCreateOnly:
			case !Paused(live) && (open && !set || r.Owner.TakeOver && verdict.Standing == ownership.Foreign):
				added[key], changes[name] = value, added
			default:
				unmet = append(unmet, key)
			}
		}
	}
	if len(changes) > 0 {
		if live, err = patchMetadata(ctx, r.objects(), live, changes); err != nil {
			return Result{Entry: r.Entry}, err
		}
	}
	result, err := r.share(ctx, live, verdict)
	if slices.Sort(unmet); len(unmet) > 0 {
		result.Note += ", and these labels and annotations are not as the manifest has them: " + strings.Join(unmet, ", ")
	}
	return result, err
}

var autoscalers = schema.GroupVersionResource{Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"}

func (r Request) scene(ctx context.Context, live *unstructured.Unstructured) truce.Scene {
	return truce.Scene{
		Manifest: merge.Stored(r.Manifest), Live: live, Manager: r.manager(), Settled: r.Settled,
		Autoscaled: sync.OnceValue(func() bool {
			list, err := r.Client.Resource(autoscalers).Namespace(r.Entry.Namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				return !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) // In doubt, stop no pods.
			}
			return slices.ContainsFunc(list.Items, func(autoscaler unstructured.Unstructured) bool {
				target, _, _ := unstructured.NestedStringMap(autoscaler.Object, "spec", "scaleTargetRef")
				return target["kind"] == r.Manifest.GetKind() && target["name"] == r.Entry.Name
			})
		}),
	}
}
