package controller

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/render"
)

func TestOnlyALastingErrorIsAFailure(t *testing.T) {
	forbidden, start := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")), time.Now()
	for name, c := range map[string]struct {
		err    error
		lasted time.Duration
		want   readiness.Progress
		reason readiness.Reason
		wait   time.Duration
	}{
		"a busy machine":          {context.DeadlineExceeded, 0, readiness.UnderWay, "Given", firstRetry},
		"one that stays busy":     {context.DeadlineExceeded, patience, readiness.Failed, "Given", maxRetry},
		"a bad chart":             {fmt.Errorf("app: %w", render.Fault("bad")), 0, readiness.Failed, "Given", firstFailureRetry},
		"one that stays bad":      {render.Fault("bad"), time.Hour, readiness.Failed, "Given", maxFailureRetry},
		"a missing right":         {forbidden, 0, readiness.Failed, "Given", firstFailureRetry},
		"one that the hub grants": {hubError{forbidden}, time.Second, readiness.UnderWay, "AwaitingHub", time.Second},
		"one that it never does":  {hubError{forbidden}, time.Hour, readiness.Failed, "AwaitingHub", maxRetry},
		"another's release":       {helmrelease.Taken{}, 0, readiness.Failed, "OwnershipConflict", firstFailureRetry},
	} {
		now := start.Add(c.lasted)
		got := setback{}.after(c.err, "Given", 1, start).after(c.err, "Given", 1, now)
		if got.progress != c.want || got.cause.Reason != c.reason || got.recheckAt.Sub(now) != c.wait {
			t.Errorf("%s: %s, %s, again in %s", name, got.progress, got.cause.Reason, got.recheckAt.Sub(now))
		}
		if edited := got.after(context.DeadlineExceeded, "Given", 2, now); edited.progress != readiness.UnderWay {
			t.Errorf("%s: a new spec inherits the failure", name)
		}
	}
}
