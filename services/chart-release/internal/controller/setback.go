package controller

import (
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

const (
	// patience is how long an error that may pass is not called a failure.
	patience = time.Minute

	firstRetry, maxRetry = 200 * time.Millisecond, 30 * time.Second
	// A chart may fail for want of something on the cluster, so it too is tried again.
	firstFailureRetry, maxFailureRetry = 5 * time.Second, 2 * time.Minute
)

// hubError is a failure to reach something on the hub. It does not unwrap: what is absent
// or refused there for a moment says nothing of the release.
type hubError struct{ error }

// setback is an error that has lasted since a time, at one generation of the spec.
type setback struct {
	standing
	generation int64
	since      time.Time
}

// after returns the setback once an error has happened, for the first time or again.
// Waiting as long as it has lasted doubles the wait each time.
func (s setback) after(err error, reason string, generation int64, now time.Time) setback {
	if s.generation != generation {
		s = setback{generation: generation, since: now}
	}
	lasted, limit := now.Sub(s.since), patience
	switch {
	case is[hubError](err):
		reason, limit = v1alpha1.ReasonAwaitingHub, readiness.DefaultDeadline
	case is[helmrelease.Taken](err), is[*applier.Conflict](err):
		reason, limit = api.ReasonOwnershipConflict, 0
	case is[render.Fault](err), errors.Is(err, state.ErrTooLarge), apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		limit = 0
	}
	wait := min(max(lasted, firstRetry), maxRetry)
	if limit == 0 {
		wait = min(max(lasted, firstFailureRetry), maxFailureRetry)
	}
	if s.standing = failed(reason, err.Error()); lasted < limit {
		s.progress = readiness.UnderWay
	}
	s.recheckAt = now.Add(wait)
	return s
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
