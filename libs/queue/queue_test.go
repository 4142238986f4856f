package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
)

var (
	alone   = shard.View{Self: "me", Members: []string{"me"}, Active: true}
	overdue = shard.View{Self: "me", Members: []string{"me"}}
	ousted  = shard.View{Self: "me", Members: []string{"other"}, Active: true}
)

// bench runs a queue with the one key "k" on a virtual clock.
type bench struct {
	*testing.T
	queue *Queue[string]
	stop  func()
	start time.Time

	mu       sync.Mutex
	view     shard.View
	onChange func(before, after shard.View)
	calls    []time.Duration
}

func runBench(t *testing.T, controller Controller[string], story func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{T: t, view: alone, start: time.Now()}
		reconcile := controller.Reconcile
		controller.Name, controller.Keys = t.Name(), func() []string { return []string{"k"} }
		controller.Reconcile = func(ctx context.Context, key string) (Result, error) {
			b.mu.Lock()
			b.calls = append(b.calls, time.Since(b.start))
			b.mu.Unlock()
			if reconcile == nil {
				return Done, nil
			}
			return reconcile(ctx, key)
		}
		b.queue = New(controller, b)
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { b.queue.Run(ctx, 4) })
		b.stop = func() { cancel(); running.Wait() }
		defer b.stop()
		story(b)
	})
}

func (b *bench) View() shard.View {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.view
}

func (b *bench) OnChange(handle func(before, after shard.View)) { b.onChange = handle }

func (b *bench) become(view shard.View) {
	before := b.View()
	b.mu.Lock()
	b.view = view
	b.mu.Unlock()
	b.onChange(before, view)
	synctest.Wait()
}

func (b *bench) add() {
	b.queue.Add("k", telemetry.Because("test"))
	synctest.Wait()
}

// expectCallsAt lets an hour pass, and checks when the key was reconciled.
func (b *bench) expectCallsAt(want ...time.Duration) {
	b.Helper()
	time.Sleep(time.Hour)
	b.mu.Lock()
	defer b.mu.Unlock()
	if diff := cmp.Diff(want, b.calls); diff != "" {
		b.Errorf("reconciles (-want +got):\n%s", diff)
	}
}

// inTurn plays one step for each reconcile, and then succeeds.
func inTurn(steps ...func(context.Context) (Result, error)) func(context.Context, string) (Result, error) {
	return func(ctx context.Context, _ string) (Result, error) {
		if len(steps) == 0 {
			return Done, nil
		}
		step := steps[0]
		steps = steps[1:]
		return step(ctx)
	}
}

func fail(context.Context) (Result, error) { return Done, errors.New("no") }

func hang(ctx context.Context) (Result, error) {
	<-ctx.Done()
	return Done, ctx.Err()
}

func takeASecond(context.Context) (Result, error) {
	time.Sleep(time.Second)
	return Done, nil
}

const ms = time.Millisecond

func TestErrorsBackOffUpToALimit(t *testing.T) {
	steps := slices.Repeat([]func(context.Context) (Result, error){fail}, 4)
	runBench(t, Controller[string]{Reconcile: inTurn(steps...), MaxBackoff: 30 * ms}, func(b *bench) {
		b.add()
		b.expectCallsAt(0, 10*ms, 30*ms, 60*ms, 90*ms)
	})
}

func TestAKeyKnowsHowLongItHasBeenTried(t *testing.T) {
	var queue *Queue[string]
	var got []time.Duration
	play := inTurn(fail, fail, takeASecond)
	reconcile := func(ctx context.Context, key string) (Result, error) {
		defer func() { got = append(got, queue.TryingFor(key)) }()
		return play(ctx, key)
	}
	runBench(t, Controller[string]{Reconcile: reconcile}, func(b *bench) {
		queue = b.queue
		b.add()
		time.Sleep(time.Minute)
		b.add()
	})
	if want := []time.Duration{0, 10 * ms, 1030 * ms, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAPanicIsRetried(t *testing.T) {
	explode := func(context.Context) (Result, error) { panic("bad object") }
	runBench(t, Controller[string]{Reconcile: inTurn(explode)}, func(b *bench) {
		b.add()
		b.expectCallsAt(0, 10*ms)
	})
}

func TestAResultSetsATimer(t *testing.T) {
	later := func(context.Context) (Result, error) { return After(time.Minute), nil }
	runBench(t, Controller[string]{Reconcile: inTurn(later)}, func(b *bench) {
		b.add()
		b.expectCallsAt(0, time.Minute)
	})
}

func TestAHungReconcileMeetsItsDeadline(t *testing.T) {
	runBench(t, Controller[string]{Reconcile: inTurn(hang), Timeout: time.Second}, func(b *bench) {
		b.add()
		b.expectCallsAt(0, time.Second+10*ms)
	})
}

func TestEventsMergeWhileAKeyIsBusy(t *testing.T) {
	runBench(t, Controller[string]{Reconcile: inTurn(takeASecond)}, func(b *bench) {
		for range 100 {
			b.add()
		}
		b.expectCallsAt(0, time.Second)
		if len(b.queue.causes) != 0 {
			b.Errorf("causes are left behind: %v", b.queue.causes)
		}
	})
}

func TestShutdownDrainsForABoundedTime(t *testing.T) {
	for want, step := range map[time.Duration]func(context.Context) (Result, error){time.Second: takeASecond, drainTimeout: hang} {
		runBench(t, Controller[string]{Reconcile: inTurn(step)}, func(b *bench) {
			b.add()
			b.add()
			b.stop()
			if took := time.Since(b.start); took != want {
				b.Errorf("shutdown took %v, want %v", took, want)
			}
			b.expectCallsAt(0)
		})
	}
}

func TestALostKeyIsForgottenAndAGainedOneReconciled(t *testing.T) {
	forgotten := make(chan string, 8)
	runBench(t, Controller[string]{Forget: func(key string) { forgotten <- key }}, func(b *bench) {
		b.become(ousted)
		if len(forgotten) != 1 {
			b.Errorf("the key was forgotten %d times", len(forgotten))
		}
		b.add()
		time.Sleep(time.Second)
		b.become(alone)
		b.expectCallsAt(time.Second)
	})
}

func TestAKeyLostInFlightCannotBeWritten(t *testing.T) {
	checked := make(chan error, 1)
	write := func(ctx context.Context) (Result, error) {
		time.Sleep(time.Second)
		checked <- shard.Check(ctx)
		return Done, nil
	}
	runBench(t, Controller[string]{Reconcile: inTurn(write)}, func(b *bench) {
		b.add()
		b.become(overdue)
		b.expectCallsAt(0)
		if err := <-checked; !errors.Is(err, shard.ErrNotOwner) {
			b.Errorf("Check = %v", err)
		}
	})
}

func TestCarryOnOutlastsTheLease(t *testing.T) {
	runBench(t, Controller[string]{CarryOn: true}, func(b *bench) {
		b.become(overdue)
		b.add()
		b.become(ousted)
		b.add()
		b.expectCallsAt(0)
	})
}
