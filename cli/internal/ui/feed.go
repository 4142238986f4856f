package ui

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

const (
	pulsePeriod  = time.Second
	pulseTimeout = 4 * time.Second
	probePeriod  = 10 * time.Second
	// A watch that has failed starts again after minPause. While the hub refuses it, that doubles.
	minPause, maxPause = time.Second, 16 * time.Second
)

var errRolloutsFound = errors.New("the hub now has rollouts to show, so the fleet is being read again")

// feed holds the latest that is known of the fleet, for all pages.
type feed struct {
	mu     sync.Mutex
	latest edition
}

// edition is the fleet at one time.
type edition struct {
	number uint64
	// board is nil until the hub has answered. It is drawn up on first use, so that
	// nothing is judged while no page is open.
	board func() *board
	// heard is when the board was last known to be current.
	heard              time.Time
	watchErr, pulseErr error
	// replaced is closed once there is a later edition.
	replaced chan struct{}
}

// stale says why the board may be out of date, or is nil.
func (e edition) stale() error { return cmp.Or(e.pulseErr, e.watchErr) }

func newFeed() *feed { return &feed{latest: edition{replaced: make(chan struct{})}} }

func (f *feed) current() edition {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest
}

// after waits for an edition other than the numbered one, or until ctx ends.
func (f *feed) after(ctx context.Context, number uint64) edition {
	if e := f.current(); e.number == number {
		select {
		case <-e.replaced:
		case <-ctx.Done():
		}
	}
	return f.current()
}

func (f *feed) publish(change func(*edition)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.latest)
	close(f.latest.replaced)
	f.latest.number, f.latest.replaced = f.latest.number+1, make(chan struct{})
}

func (f *feed) put(s fleet.Snapshot) {
	f.publish(func(e *edition) {
		e.board, e.watchErr = sync.OnceValue(func() *board { return newBoard(s) }), nil
		if e.pulseErr == nil {
			e.heard = time.Now()
		}
	})
}

// watch starts afresh after a failure. That is back sooner than a watch's own backoff,
// and finds out again which optional kinds the user may read.
func (f *feed) watch(ctx context.Context, h *hub.Hub) {
	for pause, probed := minPause, time.Now(); ; {
		err := fleet.Follow(ctx, h, fleet.Scope{Versions: true}, func(s fleet.Snapshot, stale error) (bool, error) {
			if stale != nil {
				return false, stale
			}
			pause = minPause
			if f.put(s); len(s.Rollouts) == 0 && time.Since(probed) > probePeriod {
				if probed = time.Now(); hasRollouts(ctx, h) {
					return false, errRolloutsFound
				}
			}
			return false, nil
		})
		f.publish(func(e *edition) { e.watchErr = err })
		if !sleep(ctx, pause) {
			return
		}
		if !unreachable(err) {
			pause = min(2*pause, maxPause)
		}
	}
}

// hasRollouts finds those of a kind that was not served, or not allowed, when the watch began.
func hasRollouts(ctx context.Context, h *hub.Hub) bool {
	ctx, cancel := context.WithTimeout(ctx, pulseTimeout)
	defer cancel()
	list, err := h.Metadata.Resource(v1alpha1.AddOnRollouts).List(ctx, metav1.ListOptions{Limit: 1})
	return err == nil && len(list.Items) > 0
}

// takePulse notices what an open watch does not: a hub that has fallen silent, and a
// credential or right that has ended.
func (f *feed) takePulse(ctx context.Context, h *hub.Hub) {
	for sleep(ctx, pulsePeriod) {
		limited, cancel := context.WithTimeout(ctx, pulseTimeout)
		_, err := h.Clusters.List(limited, hub.Named("pulse")) // By name, it costs the hub one look-up.
		cancel()
		if err != nil || f.current().pulseErr != nil {
			f.publish(func(e *edition) { e.pulseErr = err })
		}
	}
}

func unreachable(err error) bool {
	_, failed := errors.AsType[*url.Error](err)
	return failed || errors.Is(err, context.DeadlineExceeded)
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
