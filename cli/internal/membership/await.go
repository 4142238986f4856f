package membership

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/cli/internal/screen"
)

const (
	firstPause = 50 * time.Millisecond
	lastPause  = time.Second
)

// await repeats a step until it names nothing that it is waiting for. If ctx
// ends first, the error says what that last was.
func await(ctx context.Context, step func(context.Context) (waitingFor string, err error)) error {
	last := "the hub"
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		waitingFor, err := step(ctx)
		switch {
		case err == nil && waitingFor == "":
			return nil
		case err == nil:
			last = waitingFor
		case ctx.Err() == nil && !apierrors.IsConflict(err):
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w while waiting for %s", context.Cause(ctx), last)
		case <-time.After(pause):
		}
	}
}

// some names the first few things that are waited for.
func some(things []string) string { return screen.Some(things, 3) }
