package object

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/internal/fields"
	"pennant.dev/pennant/libs/applier/internal/merge"
	"pennant.dev/pennant/libs/applier/internal/truce"
)

// holdData are the resources whose deletion loses data. Only an annotation on the
// object or its manifest lets them be recreated, and none on a whole add-on.
var holdData = []string{"persistentvolumeclaims", "persistentvolumes", "customresourcedefinitions", "namespaces"}

// refusedFields returns what the server's own validation refused. An admission
// policy answers Invalid too, names no field, and must not be got round.
func refusedFields(err error) []metav1.StatusCause {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(status.ErrStatus.Details.Causes), func(cause metav1.StatusCause) bool { return cause.Field == "" })
}

func refusesField(err error) bool { return len(refusedFields(err)) > 0 }

var clusterIP = fieldpath.MakePathOrDie("spec", "clusterIP")

// silentRefusal returns the error that the server does not give for an add-on's Service that
// is to stop being headless. It would accept the write, and put the old value back.
func (w writer) silentRefusal() error {
	if w.Owner.AddOn == "" || w.Settled || w.live == nil || w.Entry.Group != "" || w.Entry.Resource != "services" || w.Strategy.Type == workv1.UpdateStrategyTypeCreateOnly {
		return nil
	}
	spec, _ := w.Manifest.Object["spec"].(map[string]any)
	wantsAddress := spec["type"] != "ExternalName" && spec["clusterIPs"] == nil && (spec["clusterIP"] == nil || spec["clusterIP"] == "")
	if !wantsAddress || fields.Get(w.live.Object, clusterIP) != corev1.ClusterIPNone || !fields.Managers(w.live).Owned(fields.Manager.IsInstaller).Has(clusterIP) {
		return nil
	}
	return apierrors.NewInvalid(w.Manifest.GroupVersionKind().GroupKind(), w.Manifest.GetName(), field.ErrorList{
		field.Forbidden(field.NewPath("spec", "clusterIP"), "a headless Service cannot get an address"),
	})
}

// recreateIfAllowed deals with a refused update. If the server would accept the
// manifest as a new object, the field is immutable. Nothing is deleted before the
// server has shown that: a bad manifest must not cost a working object.
func (w writer) recreateIfAllowed(ctx context.Context, refusal error) (*unstructured.Unstructured, error) {
	if !w.Owner.Alone(w.marks) && w.Owner.AddOn != "" || w.Strategy.ServerSideApply != nil && !w.Strategy.ServerSideApply.Force && w.othersHaveFields() {
		return nil, refusal
	}
	// A new object has no status to refuse. But the cure for a CRD's stored versions, say, is a migration.
	refused := refusedFields(refusal)[0].Field
	if strings.HasPrefix(refused, "status.") {
		return nil, refusal
	}
	_, err := w.objects().Create(ctx, merge.New(w.Manifest), metav1.CreateOptions{FieldManager: w.manager(), DryRun: []string{metav1.DryRunAll}})
	taken := refusesField(err) && !slices.ContainsFunc(refusedFields(err), func(cause metav1.StatusCause) bool {
		return !strings.Contains(cause.Message, "already allocated")
	}) && !strings.Contains(refusal.Error(), "already allocated")
	switch valid := err == nil || apierrors.IsAlreadyExists(err) || taken; {
	case !valid && refusesField(err):
		return nil, err
	case !valid:
		return nil, fmt.Errorf("%w; nor could it be created again: %w", refusal, err)
	case w.isJob() && (w.Settled || w.hasRun()):
		return nil, refusal // Admission has changed it, and would change the next one too.
	case w.isJob() && !finishedOrIdle(w.live) && !w.optedIn():
		return nil, ErrAwaitingJob
	case !w.isJob() && !w.mayRecreate():
		loss := ""
		if slices.Contains(holdData, w.Entry.Resource) {
			loss = ", which loses the data that it holds"
		}
		return nil, fmt.Errorf(`%s is immutable, so the object would have to be deleted and created again%s. To allow that, annotate it with %s: "true". The server said: %w`,
			refused, loss, api.RecreateAnnotation, refusal)
	case w.Entry.UID != "":
		return nil, errUnlisted
	}

	live, err := get(ctx, w.objects(), w.live.GetName()) // Gathering fields may have written it.
	if err != nil {
		return nil, err
	}
	if live != nil && live.GetUID() == w.live.GetUID() {
		if err := remove(ctx, w.objects(), live, w.dependents()); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		if len(live.GetFinalizers()) > 0 || w.dependents() == metav1.DeletePropagationOrphan || live.GetKind() == "Pod" {
			return nil, errTerminating
		}
	}
	w.live, w.terms = nil, truce.Terms{}
	return w.byStrategy(ctx)
}

func (w writer) optedIn() bool {
	return w.Manifest.GetAnnotations()[api.RecreateAnnotation] == "true" || w.live.GetAnnotations()[api.RecreateAnnotation] == "true"
}

func (w writer) mayRecreate() bool {
	if w.Strategy.Type == workv1.UpdateStrategyTypeUpdate && merge.MayRecreate(w.Manifest) {
		return true
	}
	return !w.Settled && (w.optedIn() || w.Recreate && !slices.Contains(holdData, w.Entry.Resource) && !w.Keep && !w.Owner.Keeps(w.live))
}

// dependents leaves a StatefulSet's pods to its successor where that can adopt
// them, and never lets its volumes go with it.
func (w writer) dependents() metav1.DeletionPropagation {
	selector := fieldpath.MakePathOrDie("spec", "selector")
	retention := fieldpath.MakePathOrDie("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	if w.Entry.Group == "apps" && w.Entry.Resource == "statefulsets" &&
		(reflect.DeepEqual(fields.Get(w.Manifest.Object, selector), fields.Get(w.live.Object, selector)) || fields.Get(w.live.Object, retention) == "Delete") {
		return metav1.DeletePropagationOrphan
	}
	return metav1.DeletePropagationBackground
}
