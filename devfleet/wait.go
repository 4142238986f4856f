package devfleet

import (
	"context"
	"fmt"
	"time"

	"pennant.dev/pennant/devfleet/process"
)

// Until calls check until it returns nil. If ctx ends first, the error holds
// check's last complaint. The pause between calls grows with the wait, so a
// short wait is timed closely and a long one costs little.
func Until(ctx context.Context, check func(context.Context) error) error {
	start := time.Now()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check that was cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		waited := time.Since(start)
		select {
		case <-ctx.Done():
			return fmt.Errorf("after %s: %w (%w)", waited.Round(time.Millisecond), last, context.Cause(ctx))
		case <-time.After(min(5*time.Millisecond+waited/8, 250*time.Millisecond)):
		}
	}
}

// awaitReady waits for a process to pass a check, and gives up at once if the
// process ends.
func awaitReady(ctx context.Context, p *process.Process, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err := Until(ctx, func(ctx context.Context) error {
		if !p.Running() {
			return nil
		}
		return check(ctx)
	})
	if err != nil {
		return err
	}
	return p.Check()
}
