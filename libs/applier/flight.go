package applier

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/applier/internal/drift"
	"pennant.dev/pennant/libs/applier/internal/object"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/telemetry"
)

const (
	// requestTimeout is a little over the longest that an admission webhook may take.
	requestTimeout = 35 * time.Second

	// A pass waits this long for an object. Each time that is not enough, it
	// waits half as long for the next, so that it cannot hold a worker for long.
	firstPatience, leastPatience = time.Second, 125 * time.Millisecond

	// A request that hangs takes a seat in the API server, so those that nobody
	// waits for are bounded: of one set, of one set's objects that were slow
	// before, and of all sets.
	maxUnawaited, maxUnawaitedAgain, maxUnawaitedInAll = 32, 2, 96
)

// flight is the requests for one object. It shares nothing with the pass that
// started it, and whichever pass finds it done takes its landing.
type flight struct {
	done    chan struct{}
	landing landing
	// abandoned says that no pass waits for it.
	abandoned atomic.Bool
}

// landing is the outcome of a flight, which either applied or removed an object.
type landing struct {
	began, ended time.Time
	err          error

	why      drift.Reason
	inputs   drift.Digest
	manifest [32]byte
	applied  *object.Result
	removed  object.Removed
}

func (f *flight) landed() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// flights runs the flights of all sets.
type flights struct {
	ctx      context.Context
	onLanded func(key string, cause telemetry.Cause)

	mu sync.Mutex
	// last is the latest flight for each object, and underWay counts each set's.
	last     map[manifest.ID]*flight
	underWay map[string]int
	total    int
}

func newFlights(ctx context.Context, onLanded func(string, telemetry.Cause)) *flights {
	return &flights{ctx: ctx, onLanded: onLanded, last: map[manifest.ID]*flight{}, underWay: map[string]int{}}
}

// start runs fly once the object's earlier flights are done, so that sets which
// share an object do not overtake each other. It outlives ctx, and keeps its values.
func (fs *flights) start(ctx context.Context, key objectKey, fly func(context.Context) landing) *flight {
	f := &flight{done: make(chan struct{})}
	fs.mu.Lock()
	before := fs.last[key.id]
	fs.last[key.id] = f
	fs.underWay[key.set]++
	fs.total++
	fs.mu.Unlock()

	go func() {
		if before != nil {
			<-before.done
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		defer context.AfterFunc(fs.ctx, cancel)()
		began := time.Now()
		f.landing = safely(ctx, fly)
		f.landing.began, f.landing.ended = began, time.Now()
		fs.finish(key, f)
	}()
	return f
}

func (fs *flights) finish(key objectKey, f *flight) {
	fs.mu.Lock()
	if fs.last[key.id] == f {
		delete(fs.last, key.id)
	}
	if fs.underWay[key.set]--; fs.underWay[key.set] == 0 {
		delete(fs.underWay, key.set)
	}
	fs.total--
	fs.mu.Unlock()
	close(f.done)
	if f.abandoned.Load() {
		fs.onLanded(key.set, telemetry.Because("a slow request ended"))
	}
}

// haveRoom reports whether a set may start a flight that it will not wait for.
func (fs *flights) haveRoom(set string, again bool) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if again {
		return fs.underWay[set] < maxUnawaitedAgain
	}
	return fs.underWay[set] < maxUnawaited && fs.total < maxUnawaitedInAll
}

// pacer is how long one pass waits for its flights.
type pacer struct {
	*Applier
	overruns int
	// slow are the resources of which an object has been slow in this pass.
	slow map[schema.GroupResource]bool
	// deferred says that a flight had to be put off.
	deferred bool
}

func (a *Applier) newPacer() *pacer { return &pacer{Applier: a, slow: map[schema.GroupResource]bool{}} }

// collect takes the landing of an earlier pass's flight. Busy says that it is still under way.
func (p *pacer) collect(key objectKey) (landed *landing, busy bool) {
	p.memory.update(key, func(known *recollection) {
		if f := known.flight; f != nil && f.landed() {
			landed, known.flight = &f.landing, nil
			known.slow = landed.ended.Sub(landed.began) > firstPatience
		}
		busy = known.flight != nil
	})
	return landed, busy
}

// fly starts a flight, and returns its landing if that comes soon enough. It does
// not wait at all for what is likely to be slow.
func (p *pacer) fly(ctx context.Context, key objectKey, fly func(context.Context) landing) *landing {
	resource, again := schema.GroupResource{Group: key.id.Group, Resource: key.id.Resource}, p.memory.recall(key).slow
	awaited := !again && !p.slow[resource]
	if !awaited && !p.flights.haveRoom(key.set, again) {
		p.deferred = true
		return nil
	}
	f := p.flights.start(ctx, key, fly)
	p.memory.update(key, func(known *recollection) { known.flight = f })
	if awaited {
		select {
		case <-f.done:
		case <-time.After(max(firstPatience>>p.overruns, leastPatience)):
			p.overruns, p.slow[resource] = p.overruns+1, true
		}
	}
	f.abandoned.Store(!f.landed())
	landed, _ := p.collect(key)
	return landed
}

// recheckAt returns when to start the flights that were put off.
func (p *pacer) recheckAt() time.Time {
	if !p.deferred {
		return time.Time{}
	}
	return time.Now().Add(firstPatience)
}

// safely turns a panic into an error, as the queue does for a reconcile.
func safely(ctx context.Context, fly func(context.Context) landing) (landed landing) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.ErrorContext(ctx, "a write panicked", "panic", cause, "stack", string(debug.Stack()))
			landed = landing{err: errPanicked}
		}
	}()
	return fly(ctx)
}

var errPanicked = errors.New("an internal error stopped a write: see the agent's log")
