package queue

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/libs/telemetry"
)

func TestSlowLanesLeaveWorkersToOthers(t *testing.T) {
	var quickAt time.Time
	runBench(t, Controller[string]{
		Lane:       func(key string) string { return key[:1] },
		MinWorkers: 8,
		Reconcile: func(_ context.Context, key string) (Result, error) {
			if key == "quick" {
				quickAt = time.Now()
			} else {
				time.Sleep(20 * time.Second)
			}
			return Done, nil
		},
	}, func(b *bench) {
		for _, lane := range []string{"a", "b", "c"} {
			for i := range 20 {
				b.queue.Add(fmt.Sprint(lane, i), telemetry.Because("test"))
			}
			synctest.Wait()
		}
		for range 4 {
			time.Sleep(7 * time.Second)
			b.queue.Add("quick", telemetry.Because("test"))
			if synctest.Wait(); !quickAt.Equal(time.Now()) {
				b.Errorf("at %s, the quick key waits for the slow lanes", time.Since(b.start))
			}
		}
		time.Sleep(time.Hour)
		b.stop()
		if len(b.calls) != 64 {
			b.Errorf("%d of 64 keys were reconciled", len(b.calls))
		}
	})
}

func TestAnUnfinishedReconcileKeepsTheBackoff(t *testing.T) {
	var current *bench
	handOn := true
	runBench(t, Controller[string]{Reconcile: func(context.Context, string) (Result, error) {
		if handOn = !handOn; handOn {
			current.queue.Add("k", telemetry.Because("the other queue is done"))
			return Done.Unfinished(), nil
		}
		return Done, errors.New("refused")
	}}, func(b *bench) {
		current = b
		b.queue.Add("k", telemetry.Because("test"))
		time.Sleep(75 * time.Millisecond)
		b.stop()
		const ms = time.Millisecond
		if diff := cmp.Diff([]time.Duration{0, 10 * ms, 10 * ms, 30 * ms, 30 * ms, 70 * ms, 70 * ms}, b.calls); diff != "" {
			b.Error(diff)
		}
	})
}
