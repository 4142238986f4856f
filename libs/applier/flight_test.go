package applier

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/telemetry"
)

func TestRequestsThatHangHoldNoPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wakes, hanging atomic.Int32
		a := &Applier{memory: newMemory(), flights: newFlights(t.Context(), func(string, telemetry.Cause) { wakes.Add(1) })}
		ids := []manifest.ID{{Resource: "secrets", Name: "free"}}
		for i := range 100 {
			ids = append(ids, manifest.ID{Resource: "configmaps", Name: fmt.Sprint(i)})
		}
		a.memory.begin(Set{Key: "set"}, ids, nil, time.Now())
		hang := func(ctx context.Context) landing {
			hanging.Add(1)
			defer hanging.Add(-1)
			<-ctx.Done()
			return landing{err: ctx.Err()}
		}
		pass := func(ids []manifest.ID, wantWait time.Duration, wantHanging int32) *pacer {
			t.Helper()
			p, began := a.newPacer(), time.Now()
			for _, id := range ids {
				if _, busy := p.collect(objectKey{"set", id}); !busy {
					p.fly(t.Context(), objectKey{"set", id}, hang)
				}
			}
			if synctest.Wait(); time.Since(began) != wantWait || hanging.Load() != wantHanging || p.recheckAt().IsZero() {
				t.Fatalf("the pass took %s and left %d requests hanging", time.Since(began), hanging.Load())
			}
			return p
		}

		p := pass(ids[1:], firstPatience, maxUnawaited)
		if p.fly(t.Context(), objectKey{"set", ids[0]}, func(context.Context) landing { return landing{} }) == nil {
			t.Error("an object of another kind was not waited for")
		}
		time.Sleep(requestTimeout)
		if synctest.Wait(); wakes.Load() != maxUnawaited {
			t.Errorf("the owner heard of %d landings", wakes.Load())
		}
		pass(ids[1:1+maxUnawaited], 0, maxUnawaitedAgain)
		time.Sleep(requestTimeout)
	})
}
