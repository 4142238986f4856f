package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/parcel"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/fetch"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

const (
	reconcileTimeout = fetch.TimeLimit + time.Minute
	maxBackoff       = 5 * time.Minute
	firstRetry       = time.Second
)

// reconcile makes sure that the chart of an AddOnChart's source is stored, and
// no other. It asks a registry only if it is not.
func (k *keeper) reconcile(ctx context.Context, name string) (queue.Result, error) {
	chart, ok := k.charts.Get("", name)
	if !ok {
		return queue.Done, k.prune(ctx, name, nil)
	}
	archive, err := k.store.Archive(ctx, store.ArchiveName(chart))
	var reason string
	switch {
	case parcel.Lost(err):
		archive, reason, err = k.obtain(ctx, chart)
	case err != nil:
		return queue.Done, err
	}
	if err != nil && (ctx.Err() != nil || reason == "") {
		return queue.Done, err // We are stopping or busy, which says nothing about the chart.
	}
	ready := conditions.True(v1alpha1.ChartReady, v1alpha1.ReasonStored, "")
	if err != nil {
		ready = conditions.False(v1alpha1.ChartReady, reason, err.Error())
	} else {
		ready.Message = fmt.Sprintf("%s %s is stored on the hub", archive.Chart, archive.Version) + k.drift(ctx, chart, archive)
	}
	chart, writeErr := k.patch.Status(ctx, chart, func(chart *addOnChart) {
		conditions.Set(&chart.Status.Conditions, conditions.For(chart.Generation, ready))
		if status := &chart.Status; err == nil {
			status.Chart, status.Version, status.Digest, status.Archive = archive.Chart, archive.Version, archive.Digest, k.archivePath(chart)
		}
	})
	switch {
	case writeErr != nil:
		return queue.Done, writeErr
	case ready.Status == metav1.ConditionFalse:
		slog.WarnContext(ctx, "the chart is not stored", "error", ready.Message)
		// Waiting as long as it has been failing doubles the wait each time.
		failing := time.Since(conditions.Get(chart.Status.Conditions, v1alpha1.ChartReady).LastTransitionTime.Time)
		return queue.After(min(max(failing, firstRetry), maxBackoff)), nil
	}
	return queue.Done, k.prune(ctx, name, chart)
}

func (k *keeper) archivePath(chart *addOnChart) string {
	return k.namespace + "/" + store.ArchiveName(chart)
}

// obtain fetches, checks and stores a chart. If that fails, it gives the reason.
func (k *keeper) obtain(ctx context.Context, chart *addOnChart) (archive store.Archive, reason string, err error) {
	from := chart.Spec.Source
	if chart.Status.Archive == k.archivePath(chart) {
		from.Digest = cmp.Or(from.Digest, chart.Status.Digest) // Our copy was lost, and the tag may have moved.
	}
	archive.Content, err = fetch.Archive(ctx, k.hub.Kube.CoreV1(), k.namespace, from)
	if errors.Is(err, fetch.ErrDigest) {
		return archive, v1alpha1.ReasonDigestMismatch, err
	} else if err != nil {
		return archive, v1alpha1.ReasonFetchFailed, err
	}
	metadata, err := render.Inspect(ctx, archive.Content)
	if _, invalid := errors.AsType[render.Fault](err); invalid {
		return archive, v1alpha1.ReasonChartInvalid, fmt.Errorf("reading %s: %w", fetch.Describe(from), err)
	} else if err != nil {
		return archive, "", err
	}
	archive.Chart, archive.Version, archive.Digest = metadata.Name, metadata.Version, parcel.Digest(archive.Content)
	return archive, v1alpha1.ReasonStoreFailed, k.store.PutArchive(ctx, chart, archive)
}

// drift tells someone who has put another chart into a ConfigMap why nothing happens.
func (k *keeper) drift(ctx context.Context, chart *addOnChart, archive store.Archive) string {
	from := v1alpha1.ChartSource{ConfigMap: chart.Spec.Source.ConfigMap}
	if from.ConfigMap == nil {
		return ""
	}
	current, err := fetch.Archive(ctx, k.hub.Kube.CoreV1(), k.namespace, from)
	if err != nil || parcel.Digest(current) == archive.Digest {
		return ""
	}
	return ". The ConfigMap now holds another archive: to use it, set spec.source.digest to " + parcel.Digest(current)
}

// prune deletes the archives of a chart's earlier sources, or if it is nil, all.
func (k *keeper) prune(ctx context.Context, name string, chart *addOnChart) error {
	for _, secret := range k.secrets.ByIndex(byChart, name) {
		if _, archive, _ := store.ArchiveOf(secret); chart != nil && archive == store.ArchiveName(chart) || slices.ContainsFunc(secret.OwnerReferences, isRollout) {
			continue
		}
		// The archive may be that of a spec which we have yet to see.
		live, err := k.client.Get(ctx, name, metav1.GetOptions{})
		switch {
		case err != nil && !apierrors.IsNotFound(err):
			return fmt.Errorf("reading AddOnChart %s: %w", name, err)
		case err == nil && (chart == nil || live.Generation != chart.Generation || live.UID != chart.UID):
			return nil
		}
		if err := k.store.Delete(ctx, secret); err != nil {
			return err
		}
	}
	return nil
}

// outcome is what of a chart's status its add-ons show.
func outcome(chart *addOnChart) metav1.Condition {
	if ready := conditions.Get(chart.Status.Conditions, v1alpha1.ChartReady); ready.Status == metav1.ConditionFalse {
		return metav1.Condition{Message: ready.Message, ObservedGeneration: ready.ObservedGeneration}
	}
	return metav1.Condition{}
}

// awaited says why a chart is not stored. Either answer changes with an event.
func (k *keeper) awaited(chart *addOnChart) error {
	if known, ok := k.charts.Get("", chart.Name); ok {
		if failure := outcome(known); failure.Message != "" && failure.ObservedGeneration == chart.Generation {
			return source.Permanent(errors.New(failure.Message))
		}
	}
	return fmt.Errorf("%w: fetching %s", source.ErrPending, fetch.Describe(chart.Spec.Source))
}
