package leader

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const withdrawalPause = time.Second

// WithdrawalOptions configure a Withdrawal.
type WithdrawalOptions struct {
	// Routes are tried in order. There must be at least one.
	Routes []Route
	Target Target
	// Spare lists the announces in use. Two addresses may lead to one cluster.
	Spare []types.UID
	// Guard is asked before each call, and fails while this replica must not write.
	Guard func() error
	// OnChange hears when the outcome changes.
	OnChange func()
}

// Withdrawal deletes one announce, and keeps trying until it has or is stopped.
type Withdrawal struct {
	task
	options WithdrawalOptions

	mu   sync.Mutex
	gone bool
	err  error
}

// Withdraw starts to delete an announce, once previous (which may be nil) has ended.
func Withdraw(ctx context.Context, previous Task, options WithdrawalOptions) *Withdrawal {
	w := &Withdrawal{options: options}
	w.start(ctx, previous, w.run)
	return w
}

// Routes returns the routes that the Withdrawal was started with.
func (w *Withdrawal) Routes() []Route { return w.options.Routes }

// Outcome reports whether the announce is gone and, if not, the latest error.
func (w *Withdrawal) Outcome() (gone bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.gone, w.err
}

func (w *Withdrawal) run(ctx context.Context) {
	for {
		err := w.tryRoutes(ctx)
		if ctx.Err() != nil {
			return
		}
		if !errors.Is(err, errNotOwner) {
			w.publish(err)
		}
		if err == nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(withdrawalPause):
		}
	}
}

func (w *Withdrawal) publish(err error) {
	w.mu.Lock()
	changed := err == nil || w.err == nil || err.Error() != w.err.Error()
	w.gone, w.err = err == nil, err
	w.mu.Unlock()
	if changed {
		w.options.OnChange()
	}
}

// tryRoutes returns the first route's error if none works.
func (w *Withdrawal) tryRoutes(ctx context.Context) error {
	var first error
	for _, route := range w.options.Routes {
		err := w.try(ctx, route)
		if err == nil {
			return nil
		}
		if first == nil {
			first = err
		}
	}
	return first
}

func (w *Withdrawal) try(ctx context.Context, route Route) error {
	client := newClient(route, w.options.Target, w.options.Guard)
	defer client.close()
	announce, err := client.get(ctx)
	if err == nil {
		// A leader's own finalizer may hold the announce; that wait is not ours.
		if announce.DeletionTimestamp != nil || !w.options.Target.owns(announce) || slices.Contains(w.options.Spare, announce.UID) {
			return nil
		}
		err = client.delete(ctx, announce)
	}
	if refusedAs(err, metav1.StatusReasonNotFound) {
		return nil
	}
	return err
}
