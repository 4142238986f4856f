package queue

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/libs/telemetry"
)

func TestAddFirstPassesTheBacklogOnce(t *testing.T) {
	var order []string
	runBench(t, Controller[string]{Reconcile: func(_ context.Context, key string) (Result, error) {
		if key[0] == '-' {
			time.Sleep(time.Hour)
		} else {
			order = append(order, key)
			time.Sleep(time.Second)
		}
		return Done, nil
	}}, func(b *bench) {
		each := func(add func(string, telemetry.Cause), keys ...string) {
			for _, key := range keys {
				add(key, telemetry.Because("test"))
				synctest.Wait()
			}
		}
		each(b.queue.Add, "-1", "-2", "-3") // They leave one worker.
		each(b.queue.Add, "running", "a", "waiting")
		each(b.queue.AddFirst, "waiting", "new", "running")
		time.Sleep(time.Minute)
		each(b.queue.Add, "b", "c", "new")
		time.Sleep(time.Hour)
		b.stop()
		if diff := cmp.Diff([]string{"running", "waiting", "new", "running", "a", "b", "c", "new"}, order); diff != "" {
			b.Error(diff)
		}
	})
}
